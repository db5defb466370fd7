"""Each drill, in each cloud, in map and in reduce, leaves the output as it is without one."""

import pytest


@pytest.mark.parametrize("phase", ["map", "reduce"])
@pytest.mark.parametrize("cloud", "abc")
@pytest.mark.parametrize("kind", ["flip", "lie", "swap", "outage", "stall", "garbage"])
def test_drill(cli, wordcount, clean, kind, cloud, phase):
    # A spare is given no task, so the file is turned until the victim is among the first two.
    names = "abc" if cloud != "c" else "cab"
    clouds = "".join(
        f"[clouds.{name}]\npatience = {1 if kind == 'stall' else 20}\n" for name in names
    )
    ran = wordcount(
        "--clouds", cli.write("clouds.toml", clouds), inject=[f"{kind}:{cloud}:{phase}"]
    )

    assert cli.parts() == clean[1]
    assert "never fired" not in ran.stderr
    clouds = ran.report["clouds"]
    victim = clouds.pop(cloud)
    assert not any(c["outvoted"] or c["outages"] or c["bad_copies"] for c in clouds.values())
    match kind:
        case "flip" | "lie":
            assert victim["outvoted"] and all(t.startswith(phase) for t in victim["outvoted_on"])
        case "outage" | "garbage":
            assert victim["outages"]
        case "stall":
            assert clouds[names[2]]["executions"] and not victim["outvoted"]
        case "swap" if phase == "map" or cloud == names[0]:  # Or nobody asked it for its bytes.
            assert victim["bad_copies"]
    assert not list(cli.home.glob("clouds/*/runs/*"))


def test_a_drill_that_never_fires_says_so(wordcount):
    ran = wordcount(inject=["lie:c", "flip:a:map-99"])
    assert "lie:c never fired" in ran.stderr and "flip:a:map-99 never fired" in ran.stderr
