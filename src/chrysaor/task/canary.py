"""A fixed task whose bytes show whether a worker would agree with the proxy about real ones."""

import json
import platform
import random
import sys
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import partial
from importlib import import_module

import chrysaor
from chrysaor import agg
from chrysaor.task import aggregation, shuffle
from chrysaor.task.collect import collect
from chrysaor.task.pairs import concat
from chrysaor.task.spec import Output
from chrysaor.task.workspace import Workspace


def run_canary(workspace: Workspace) -> Output:
    """Also prints the versions in use, and fails if a package of the job cannot be imported."""
    modules = [chrysaor, *map(import_module, ("polars", *workspace.site.packages))]
    versions = {module.__name__: str(getattr(module, "__version__", "")) for module in modules}
    print(json.dumps({"python": platform.python_version(), **versions}), file=sys.stderr)

    words = [(word, 1) for word in {f"wörd {n * n}" for n in range(50)}]
    reals = [((n % 7, "x"), random.gauss() * 10**n) for n in range(30)]
    others = [
        (1.5, Decimal("2.50")),
        (date(2017, 5, 14), [2**70, b"\0", {"at": datetime.fromtimestamp(0)}]),
        (None, datetime.fromtimestamp(0, UTC)),
    ]
    words_run, reals_run, others_run = (concat(list(collect([p]))) for p in (words, reals, others))
    total = partial(aggregation.fold, agg.sum)
    runs = [*aggregation.fold_runs(total, [words_run]), *aggregation.fold_runs(total, [reals_run])]
    runs.append(others_run)
    return shuffle.write_partitions(runs, shuffle.by_hash(workspace.task.partitions), workspace)
