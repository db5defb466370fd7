"""The clouds that a run may use: those in clouds.toml or embedded ones, less the ineligible."""

import string
from collections.abc import Iterable, Sequence

from chrysaor.cloud.engines.local import workers_that_fit
from chrysaor.errors import UsageError
from chrysaor.proxy.clouds_file import read_clouds
from chrysaor.proxy.config import Cloud, embedded
from chrysaor.proxy.options import Options
from chrysaor.text import counted, suggestion


def clouds_for(options: Options) -> list[Cloud]:
    if options.clouds is not None:
        return read_clouds(options.clouds)
    at_once = max(options.rules.f, options.rules.t) + 1
    workers = workers_that_fit(options.memory, min(at_once, 2 * options.t + 1))
    return [embedded(name, workers) for name in string.ascii_lowercase[: 2 * options.t + 1]]


def eligible(clouds: Sequence[Cloud], options: Options, replicas: Iterable[str]) -> list[Cloud]:
    """Those that may see the job and have its replicated input. No other is ever contacted."""
    labels, replicas = set(options.only), set(replicas)
    known = {name for cloud in clouds for name in cloud.config.replicas}
    for name in replicas - known if known else ():
        raise UsageError(f"no cloud has replicas.{name}; {suggestion(name, known)}")
    chosen = [
        cloud
        for cloud in clouds
        if labels <= set(cloud.config.labels) and replicas <= cloud.config.replicas.keys()
    ]
    if len(chosen) < (needed := 2 * options.rules.t + 1):
        wants = [f"the label {label}" for label in sorted(labels)]
        wants += [f"replicas.{name}" for name in sorted(replicas)]
        having = f" with {' and '.join(wants)}" if wants else ""
        raise UsageError(
            f"t={options.rules.t} needs {counted(needed, 'cloud')}{having}, and "
            f"{options.clouds or 'a run without --clouds'} has {len(chosen)}"
        )
    return chosen
