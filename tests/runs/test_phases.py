"""How phases are laid out from the outputs of earlier ones."""

from chrysaor.proxy.options import Options
from chrysaor.proxy.phase import Phase, Verified
from chrysaor.proxy.steps import splits_of
from chrysaor.task.spec import Manifest, Output, Task


def finished(*outputs):
    results = {n: Verified(Manifest("", output), ()) for n, output in enumerate(outputs)}
    return Phase("map", [Task("map", number=n) for n in results], results=results)


def test_a_whole_jobs_replica_may_claim_an_output_of_no_size():
    sources = finished(Output("x", 1, 0), Output("y", 1, 40)).sources
    [split] = splits_of(sources, Options())
    assert list(split.outputs) == sources


def test_a_task_can_blame_only_the_outputs_that_it_reads():
    maps = finished(*(Output(digest, 2, 80) for digest in "xyx"))
    samples = finished(*(Output(digest, 1, 40) for digest in "st")).sources
    phase = Phase("reduce", [], reads={0: samples[:1], 1: samples[1:]}, shuffles=maps)
    assert phase.inputs_among(0, ["s", "t", "x", "z"]) == [samples[0], *maps.sources[::2]]
