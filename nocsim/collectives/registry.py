"""From an algorithm's name, or a user's function, to a schedule."""

from collections.abc import Sequence
from dataclasses import replace

from nocsim.base.errors import InputError
from nocsim.base.plugins import Plugin, call_plugin, load_plugin, plugin_name
from nocsim.collectives.algorithms import ALGORITHMS
from nocsim.collectives.auto import fastest_algorithm
from nocsim.collectives.check import checked_transfers
from nocsim.collectives.job import CollectiveJob
from nocsim.collectives.kinds import schedule_of_kind
from nocsim.collectives.schedule import Schedule, Transfers

AUTO = "auto"
ALGORITHM_NAMES = (*ALGORITHMS, AUTO)


def check_algorithm(algorithm: Plugin) -> None:
    """Refuse what is neither a built-in algorithm's name nor a plug-in that can be loaded."""
    if not isinstance(algorithm, str) and not callable(algorithm):
        raise InputError(f"{algorithm!r:.60} is not a collective; give its name or a function")
    if algorithm not in ALGORITHM_NAMES:
        load_plugin("collective", algorithm, ALGORITHM_NAMES)


def resolve_auto(algorithm: Plugin, jobs: Sequence[CollectiveJob]) -> Plugin:
    """Return the algorithm itself or, for "auto", the fastest one for jobs that run together."""
    return fastest_algorithm(jobs) if algorithm == AUTO else algorithm


def make_schedule(algorithm: Plugin, job: CollectiveJob) -> Schedule:
    """Return the schedule that a built-in algorithm, or a user's function, gives a job."""
    if isinstance(algorithm, str) and algorithm in ALGORITHMS:
        return schedule_of_kind(job, ALGORITHMS[algorithm](job))
    function = load_plugin("collective", algorithm, ALGORITHM_NAMES)
    label = f"collective {plugin_name(algorithm)}"
    own_job = replace(job, wafer=job.wafer.copy(), tiles=job.tiles.copy())

    answer = call_plugin(label, function, own_job)
    parts = [answer] if isinstance(answer, Transfers) else answer
    if not isinstance(parts, list | tuple) or not all(isinstance(p, Transfers) for p in parts):
        raise InputError(
            f"{label} returned {answer!r:.60}; return Transfers.of(...), or a list of them"
        )
    return Schedule([checked_transfers(job, Transfers.join(parts), label)], job.tiles)
