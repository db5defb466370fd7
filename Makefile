# Every target does its own set-up, in .venv/ and .lab/.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
PYTEST := $(BIN)/python -m lab isolate --if-allowed $(BIN)/pytest -n auto --dist loadgroup

.PHONY: demo test test-clouds lint benchmark lab

demo: .venv/has-chrysaor
	$(BIN)/chrysaor demo

test: lab
	$(PYTEST)

test-clouds: lab
	$(PYTEST) tests/clouds

lint: .venv/has-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: lab
	$(BIN)/python -m lab isolate --if-allowed $(BIN)/python -m benchmark $(ARGS)

lab: .venv/has-tools
	$(BIN)/python -m compileall -q src
	$(BIN)/python -m lab install

.venv/has-chrysaor: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

.venv/has-tools: .venv/has-chrysaor
	$(INSTALL) --editable '.[dask,mrjob,objects,rabbitmq,spark]' --group dev
	touch $@
