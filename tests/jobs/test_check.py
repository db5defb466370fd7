import pytest

JOB = """
    import os, random, time
    from chrysaor import Job, agg

    job = Job(lambda line: [(line, 1)], reducer=agg.sum).then(lambda key, n: [(key, {value})])
"""


def test_seeded_randomness_and_the_order_of_a_set_pass(cli):
    cli.write("job.py", JOB.format(value="[random.random(), *set('abcdefgh')]"))
    assert "gave the same bytes" in cli("check", "job.py", cli.write("in", "a\nb\n")).stdout


@pytest.mark.parametrize("value", ["time.time()", "os.environ['CHRYSAOR_CLOUD']"])
def test_what_differs_between_runs_or_clouds_is_found(cli, value):
    cli.write("job.py", JOB.format(value=f"{value} if key == 'b' else 0"))
    ran = cli("check", "job.py", cli.write("in", "a\nb\n"), status=3)
    assert "2.map-0" in ran.stderr
    assert "one run: 'b\\t" in ran.stderr
