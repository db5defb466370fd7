from dataclasses import dataclass
from pathlib import Path

import pytest

from chrysaor.task.faults import describe
from chrysaor.task.values import pack

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Frozen:
    n: int


def described(action):
    with pytest.raises(Exception) as caught:
        action()
    return describe(caught.value, HERE)


@pytest.mark.parametrize(
    "action",
    [lambda: pack([(object(),)]), lambda: setattr(Frozen(1), "n", 2), lambda: Path(1)],
    ids=["compiled code", "generated code", "the standard library"],
)
def test_the_vote_names_the_jobs_own_line(action):
    fault, _ = described(action)
    assert fault.code == f"test_faults.py:{action.__code__.co_firstlineno}"


def test_an_error_while_packing_shows_no_frame_of_ours_or_of_msgpack():
    with pytest.raises(Exception, match="object") as caught:
        pack([(object(),)])
    error = caught.value.with_traceback(caught.value.__traceback__.tb_next)  # Without this test's.
    fault, text = describe(error, HERE)
    assert (fault.what, fault.code, text.count("\n")) == ("PairError", "", 1)
