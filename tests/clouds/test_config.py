"""clouds.toml: what it refuses, and where its secrets may go."""

import json

import pytest

from chrysaor.errors import UsageError
from chrysaor.proxy.clouds_file import read_clouds
from chrysaor.ui.cli import main

SECRET = "hunter2-hunter2"
BROKER = "amqps://proxy:${PASSWORD}@localhost"

SNOOP = """
    import os
    from chrysaor import Job, param

    def look(line):
        with open(f"{param('folder')}/{os.environ['CHRYSAOR_CLOUD']}.env", "w") as file:
            file.write(repr(os.environ))
        print("its own secret is", os.environ.get(f"SECRET_{os.environ['CHRYSAOR_CLOUD']}"))
        yield line, 1

    job = Job(mapper=look)
"""


@pytest.fixture
def toml(tmp_path, monkeypatch):
    """Each argument is the body of one cloud's table, with `;` between its lines."""
    monkeypatch.setenv("PASSWORD", SECRET)

    def write(*tables):
        text = "".join(f"[clouds.{n}]\n{table}\n" for n, table in zip("abc", tables, strict=False))
        (tmp_path / "clouds.toml").write_text(text.replace("; ", "\n"))
        return tmp_path / "clouds.toml"

    return write


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ('lnik = "ssh a"', "no setting clouds.a.lnik; did you mean link?"),
        ("[cloud.b]", "no setting cloud; did you mean clouds?"),
        ('engine = "hadop"', "did you mean hadoop?"),
        ('engine = "${PASSWORD}"', "no engine is called ***"),
        ('engine = "dask"', "needs a store that all of its workers can reach"),
        ('patience = "${PASSWORD}"', "`clouds.a.patience`"),
        ('key = "abc"', "`clouds.a.key`"),
        ("link = ssh a", "line 2"),
        ('link = ""', "clouds.a.link must be a command"),
        ('link = "ssh://a"', "clouds.a.link must be a command"),
        ('link = "amqps://proxy:${PASSWORD}/x@localhost/a"', "percent-encoded"),
        ('link = "ssh ${NO_SUCH_VARIABLE}"', "NO_SUCH_VARIABLE, which is not set"),
        ('link = "ssh a"; store = "store"', "clouds.a.store is a folder in that cloud"),
        ('link = "ssh a"; replicas.logs = "logs"', "clouds.a.replicas.logs is a folder in that"),
        ('[clouds."../b"]', "a cloud's name has only letters"),
    ],
)
def test_a_mistake_gets_one_line_without_the_secret(toml, capsys, table, complaint):
    assert main(["doctor", "--clouds", str(toml(table))]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert "clouds.toml: " in line and complaint in line and SECRET not in line


@pytest.mark.parametrize(
    ("one", "other", "shared"),
    [
        ('link = "ssh x chrysaor agent"', 'link = "ssh  x chrysaor agent"', "login"),
        (f'link = "{BROKER}/a"', 'link = "amqp://other:word@localhost:5672/%61"', "broker vhost"),
        ('store = "one"', 'store = "./one/inside"', "store"),
        ('link = "ssh x"; store = "s3://b/p"', 'link = "ssh y"; store = "s3a://b/p/"', "store"),
        ('store = "webhdfs://n:9870/p"', 'link = "ssh y"; store = "webhdfs://n:9870/p"', "store"),
        (f'key = "{"ab" * 32}"', f'key = "{"ab" * 32}"', "key"),
    ],
)
def test_clouds_that_are_not_independent_are_refused(toml, one, other, shared):
    with pytest.raises(UsageError, match=f"clouds a and b share a {shared},"):
        read_clouds(toml(one, other))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ('link = "ssh x"; store = "/data"', 'link = "ssh y"; store = "/data"'),
        (f'link = "{BROKER}/a"', f'link = "{BROKER}/b"'),
        ('store = "s3://b/p"', 'store = "gs://b/p"'),
        ('store = "s3://b/p"', 'store = "s3://b/p"; store_options.endpoint = "https://localhost"'),
        ('store = "one"', 'store = "one-more"'),
    ],
)
def test_the_same_name_in_two_places_is_no_sharing(toml, one, other):
    assert [cloud.name for cloud in read_clouds(toml(one, other))] == ["a", "b"]


def test_folders_on_this_machine_are_relative_to_the_file(toml, tmp_path):
    [cloud] = read_clouds(toml('store = "store"; replicas.logs = "../logs"'))
    assert cloud.config.store == str(tmp_path / "store")
    assert cloud.config.replicas == {"logs": str(tmp_path.parent / "logs")}


def test_a_cloud_never_sees_anothers_secret_and_its_own_is_never_logged(cli, clouds):
    secrets = {f"SECRET_{name}": f"{SECRET}-{name}" for name in "abc"}
    for name in "abc":
        clouds.set(name, store_options={"aws_secret_access_key": f"${{SECRET_{name}}}"})
    job = cli.write("snoop.py", SNOOP), cli.write("in.txt", "x\n")
    ran = cli.run(*job, "--clouds", clouds.path, "--param", f"folder={cli.folder}", env=secrets)
    assert "its own secret is ***" in ran.stderr
    assert SECRET not in ran.stderr + json.dumps(ran.report)
    for name in "ab":
        seen = (cli.folder / f"{name}.env").read_text()
        assert [secret for secret in secrets.values() if secret in seen] == [f"{SECRET}-{name}"]
    kept = [*cli.home.rglob("*"), *(cli.folder / "out").iterdir()]
    assert not [file for file in kept if file.is_file() and SECRET.encode() in file.read_bytes()]


def test_a_cloud_without_the_label_is_never_contacted(cli, clouds):
    clouds.add("d")
    for name in "bcd":
        clouds.set(name, labels=["eu"])
    job = "wordcount", cli.write("in.txt", "x\n"), "--clouds", clouds.path
    assert "has 0" in cli.run(*job, "--only", "us", status=2).stderr
    assert sorted(cli.run(*job, "--only", "eu").report["clouds"]) == ["b", "c", "d"]
    assert not (clouds.folder / "a/home").exists()
