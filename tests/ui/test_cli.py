"""What the command line does for every command."""

import os
import signal

import pytest

from chrysaor.ui.cli import main


@pytest.fixture
def unread():
    """A pipe whose reader has gone."""
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_listing_ends_silently_with_its_reader(cli, unread, unbuffered):
    env = {"PYTHONUNBUFFERED": unbuffered}
    assert cli("--help", stdout=unread, env=env, status=-signal.SIGPIPE).stderr == ""


def test_a_run_and_its_status_outlast_the_reader_of_its_progress(cli, unread):
    arguments = "wordcount", cli.write("in", "x x\n")
    options = {"stderr": unread, "env": {"PYTHONUNBUFFERED": ""}}
    cli.run(*arguments, "--inject", "lie:a", **options)
    assert cli.lines() == ["x\t2"]
    cli.run(*arguments, status=2, **options)


def test_a_name_that_the_terminal_lacks_letters_for_is_spelled_out(cli):
    cli.run("wordcount", cli.write("café", "x\n"))
    assert r"caf\xe9" in cli("verify", "out", env={"PYTHONIOENCODING": "ascii"}).stdout


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("run wordcount in -o out --overwite", "--overwite; did you mean --overwrite?"),
        ("run wordcount in --ouput=out", "--ouput; did you mean --output?"),
        ("streaming -input in -output out -maper cat", "-maper; did you mean -mapper?"),
        ("run wordcount in -o out -overwrite", "write --overwrite, with two dashes"),
        ("run wordcount in -f2", "required: -o/--output"),
        ("run wordcount in -o out --zebra", "unrecognized arguments: --zebra (see"),
        ("generate srot 1kB -o out", "maybe you meant 'sort'?"),
    ],
)
def test_a_mistyped_option_is_named(command, complaint, capsys):
    assert main(command.split()) == 2
    assert complaint in capsys.readouterr().err


def test_help_is_a_command_too(cli):
    assert cli("help").stdout.startswith("usage: chrysaor COMMAND")
    assert cli("help", "status").stdout.startswith("usage: chrysaor status")
