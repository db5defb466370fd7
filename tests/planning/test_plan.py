import pytest
from pytest import approx

from chrysaor.launching import wait_for
from chrysaor.proxy import specimens
from chrysaor.proxy.inputs import LocalFiles, find_inputs
from chrysaor.proxy.options import Options
from chrysaor.proxy.python_jobs import from_file
from chrysaor.proxy.run import Run
from chrysaor.proxy.sampling import measure
from tests.harness import prose

TEXT = prose(20_000)

TWO_STEPS = """
    from chrysaor import Job, agg

    def words(line):
        return [(word, 1) for word in line.split()]

    def by_count(word, count):
        yield count, 1

    job = Job(mapper=words, reducer=agg.sum, output="csv").then(mapper=by_count, reducer=agg.sum)
"""


def test_a_plan_predicts_the_tasks_and_the_bytes_of_the_run(cli):
    arguments = ("sort", cli.write("in.txt", TEXT), "--split-size", "200kB", "--reducers", 3)
    plan = cli("plan", *arguments, "-o", "out", "--json").report
    assert not (cli.folder / "out").exists()
    assert "cost" not in str(plan) and not plan["stay_home"]
    assert [choice["clouds"] for choice in plan["choices"]] == [["a", "b"], ["a", "c"], ["b", "c"]]
    assert plan["unreplicated"]["executions"] * 2 == plan["executions"]
    assert 0 < plan["seconds"] < plan["choices"][0]["one_cloud_lost"]["seconds"]
    report = cli.run(*arguments).report
    assert plan["tasks"] == report["tasks"] == {"sample": 1, "map": 4, "reduce": 3}
    assert plan["bytes_moved"] == approx(report["bytes_moved"], rel=0.1)


def test_a_plan_runs_a_small_sample_here_and_prices_what_has_prices(cli, linked, contacted):
    job = f"""
        from chrysaor import Job

        class Tally:
            def __init__(self):
                self.file = open("{cli.folder}/seen", "ab", buffering=0)

            def __call__(self, line):
                self.file.write(b".")

        job = Job(mapper=Tally)
    """
    slow = 'slots = 4\nbandwidth = "80bit/s"\n'
    priced = slow + "prices = { gb_in = 1e6 }"
    clouds = linked(a=slow, b=priced, c=priced, d="")
    arguments = cli.write("job.py", job), cli.write("in.txt", TEXT), *clouds, "--prefer", "money"
    lines = cli("plan", *arguments).stdout.splitlines()
    assert 0 < (cli.folder / "seen").stat().st_size < 20_000 / 4
    assert contacted() == ""
    rows = {line[:5]: line.split() for line in lines if "no fault" in line}
    assert len(rows) == 6 and next(iter(rows)) == "b + c"
    assert float(rows["b + c"][9].replace(",", "")) == approx(2 * len(TEXT.encode()) / 1e3, 0.01)
    assert len(rows["b + a"]) == 9  # Its time and bytes, and no money.
    assert "A run starts in b + c, and then calls on d, a if need be." in lines
    assert any(line.startswith("Stay home: moving the data takes 2") for line in lines)
    assert "Cloud a states no prices." in lines


def test_replicas_are_sampled_in_an_eligible_cloud_that_answers(cli, linked, contacted):
    for number in range(4):
        cli.write(f"logs/{number}.txt", prose(500, number))
    has_logs = f'replicas.logs = "{cli.folder}/logs"\n'
    allowed = has_logs + 'labels = ["eu"]'
    clouds = linked(x=has_logs, b=allowed, c=allowed)
    with (cli.folder / "clouds.toml").open("a") as file:
        file.write(f'[clouds.a]\nlink = "false"\nslots = 99\n{allowed}')
    arguments = "replicas:logs", *clouds, "--only", "eu", "--split-size", "20kB", "--json"
    plan = cli("plan", "wordcount", *arguments).report
    assert contacted() == "b"
    assert plan["tasks"] == {"list": 1, "survey": 1, "map": 4, "reduce": 1}
    assert plan["home"] is None


def test_a_data_set_is_planned_where_it_is(cli):
    cli.run("wordcount", cli.write("in.txt", prose(100)), "--inject", "outage:a", out="dataset:d")
    job = cli.write("job.py", "from chrysaor import Job\njob = Job(mapper=lambda k, v: [(v, k)])")
    plan = cli("plan", job, "dataset:d", "--json").report
    assert plan["clouds"] == ["b", "c"] and plan["tasks"] == {"map": 1, "reduce": 0}


@pytest.mark.parametrize("text", ["", prose(200)], ids=["empty", "some"])
def test_every_phase_of_every_step_is_sampled(cli, text):
    options = Options()
    workload = from_file(str(cli.folder / cli.write("job.py", TWO_STEPS)), options)
    inputs = find_inputs({"": [str(cli.folder / cli.write("in.txt", text))]}, [""])
    work = wait_for(measure(Run(workload, inputs, options), ("part",)))
    assert [s.kind for s in work.stages] == ["map", "reduce", "map", "reduce", "shape", "write"]
    assert all(stage.tasks == 1 and stage.task_cpu_seconds > 0 for stage in work.stages)


def test_a_job_that_fails_on_the_sample_fails_the_plan(cli):
    job = cli.write("job.py", "from chrysaor import Job\njob = Job(mapper=lambda line: 1 / 0)")
    assert "ZeroDivisionError" in cli("plan", job, cli.write("in.txt", "x\n"), status=1).stderr


def test_a_large_input_is_sized_up_from_the_starts_of_its_files(cli, monkeypatch):
    monkeypatch.setattr(specimens, "_CUT_WHOLE", 0)
    monkeypatch.setattr(specimens, "_CUT_OTHERWISE", 60_000)
    for number in range(3):
        cli.write(f"in/{number}.txt", TEXT)
    options = Options(split_size=10_000)
    inputs = find_inputs({"": [str(cli.folder / "in")]}, [""])
    files = LocalFiles(inputs, from_file("wordcount", options), options)
    [specimen] = specimens.of_local_files(files)
    assert files.hashed < files.size / 20
    assert len({unit.pieces[0].file for unit in specimen.units}) == 3
    assert specimen.tasks == approx(len(files.cut()), rel=0.02)
    assert specimen.size == approx(files.size)
