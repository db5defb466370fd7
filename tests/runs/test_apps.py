"""The bundled applications, on generated input, against answers worked out the plain way."""

from chrysaor.job.generator import generate


def generated(cli, app, size):
    cli("generate", app, size, "-o", "in.txt")
    return (cli.folder / "in.txt").read_text().splitlines()


def test_sort_gives_one_total_order_across_even_parts(cli):
    lines = generated(cli, "sort", "2MB")
    odd = ["", "", "\tx", "é", "a\tb", "a", "a b", "\U0001f600", "\uffff"]
    cli.write("odd.txt", "".join(f"{line}\n" for line in odd).encode())
    cli.run("sort", "in.txt", "odd.txt", "--split-size", "300kB", "--reducers", 4)
    assert cli.lines() == sorted(lines + odd, key=str.encode)
    assert all(350_000 < len(part) < 650_000 for part in cli.parts().values())


def test_webdatascan_keeps_every_500th_record_and_then_every_20th(cli):
    lines = [f"key {n * 7919 % 30_011}\tvalue {n}" for n in range(30_000)]
    cli.run("webdatascan", cli.write("in.txt", "\n".join(lines)))
    kept = sorted(lines[::500], key=lambda line: line.partition("\t")[0])
    assert cli.lines() == kept[::20]


def test_empty_input_gives_an_empty_part(cli):
    cli.run("sort", cli.write("in.txt", ""), "--reducers", 2)
    assert cli.parts() == {"part-00000": b"", "part-00001": b""}


def test_the_generator_makes_whole_lines_that_depend_on_the_seed_alone():
    first, again, other = (b"".join(generate("webdatascan", 500_000, seed)) for seed in (1, 1, 2))
    assert first == again != other
    assert len(first) >= 500_000 and first.endswith(b"\n")
    for key, value in (line.split(b"\t") for line in first.splitlines()):
        assert 5 <= len(key.split()) <= 10 and 100 <= len(value.split()) <= 10_000


def test_the_demo_catches_its_liar(cli):
    ran = cli("demo")
    assert "outvoted on map-3, reduce-1" in ran.stderr
    assert "counts equal those of collections.Counter" in ran.stdout
