"""No run may take with it something that the user did not ask to lose."""

import pytest

from chrysaor import ChrysaorError, Job

USES_LIB = """
    from chrysaor import Job
    from lib.split import split

    job = Job(split, files=["tables/codes.txt"])
"""
CLOUD = "[clouds.a]\nstore = '{0}/stores/a'\nreplicas = {{ data = '{0}/data' }}\n"


@pytest.mark.parametrize("out", ["lib", "tables", "data", "data/old", "stores", "stores/a/staged"])
def test_overwriting_spares_the_job_the_replicas_and_the_stores(cli, out):
    names = "lib/__init__.py", "tables/codes.txt", "data/old/in.txt", "stores/a/staged/blob"
    kept = [cli.folder / cli.write(name, "# kept\n") for name in names]
    cli.write("lib/split.py", "def split(line): yield line, 1\n")
    clouds = "--clouds", cli.write("clouds.toml", CLOUD.format(cli.folder)), "-t", 0
    job = cli.write("job.py", USES_LIB)
    ran = cli.run(job, "replicas:data", *clouds, "--overwrite", out=out, status=2)
    assert "cannot be the output" in ran.stderr
    assert [path.read_text() for path in kept] == ["# kept\n"] * len(kept)


def test_a_result_does_not_follow_its_name_to_newer_data(tmp_path):
    (text := tmp_path / "in.txt").write_text("line\n")
    options = {"output": "dataset:reused", "overwrite": True, "replication": "none"}
    old = Job(lambda line: [(line, "old")]).run(text, **options)
    new = Job(lambda line: [(line, "new")]).run(text, **options)
    with pytest.raises(ChrysaorError, match="replaced or deleted"):
        list(old)
    with pytest.raises(ChrysaorError, match="replaced or deleted"):
        Job(lambda key, value: None).run(old, replication="none")
    old.delete()
    assert list(new) == [("line", "new")]
