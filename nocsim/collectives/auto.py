"""Choosing the fastest built-in algorithm: estimate them all, and simulate those that are close."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from weakref import WeakKeyDictionary

from nocsim.base.errors import NotApplicableError
from nocsim.collectives.algorithms import ALGORITHMS
from nocsim.collectives.algorithms.in_network import missing_router_settings
from nocsim.collectives.estimate import Estimate, estimate_schedule
from nocsim.collectives.job import CollectiveJob
from nocsim.collectives.kinds import schedule_of_kind
from nocsim.collectives.schedule import Schedule
from nocsim.collectives.writer import trace_of
from nocsim.engine import simulate
from nocsim.wafer import RouteTable

# An algorithm is simulated if its hopeful estimate is within this factor of the best estimate.
_CLOSE_RATIO = 1.2
_MOST_SIMULATED_FLIT_HOPS = 2**24  # About a second. A longer run is simulated on a smaller buffer.
_MOST_SIMULATED_TILES = 4096  # On more tiles even a short run takes seconds, so estimates decide.
_MANY_TILES = 128  # With more, a message for each pair of tiles is too many.

# Wafers that share a route table differ only in which tiles are idle.
_choices: WeakKeyDictionary[RouteTable, dict[Hashable, str]] = WeakKeyDictionary()


def fastest_algorithm(jobs: Sequence[CollectiveJob]) -> str:
    """Return the name of the best algorithm for alike jobs that run side by side."""
    known = _choices.setdefault(jobs[0].wafer.routes, {})
    key = tuple(job.key for job in jobs)
    if key not in known:
        known[key] = _choose(jobs)
    return known[key]


def _choose(jobs: Sequence[CollectiveJob]) -> str:
    job = max(jobs, key=lambda job: job.n_tiles)
    estimates: dict[str, Estimate] = {}
    for name in applicable_algorithms(job):
        with suppress(NotApplicableError):
            estimates[name] = estimate_schedule(job, _schedule(name, job))
    if not estimates:
        return "direct"  # Which then says why it cannot be used either.
    best = min(estimates, key=lambda name: estimates[name].cycles)
    longest = _CLOSE_RATIO * estimates[best].cycles
    close = [name for name in estimates if estimates[name].hopeful_cycles <= longest]
    if len(close) == 1 or job.n_tiles * len(jobs) > _MOST_SIMULATED_TILES:
        return best
    return min(close, key=lambda name: _measured_cycles(name, jobs, job, estimates[name]))


def applicable_algorithms(job: CollectiveJob) -> list[str]:
    """Return the algorithms that the hardware allows, less those that are hopeless at this size."""
    is_large = job.n_tiles > _MANY_TILES
    left_out = {
        "multi-port": job.wafer.spec.tile.ports == 1,  # It would be the ring again.
        "in-network": job.kind == "all-to-all" or bool(missing_router_settings(job)),
        "direct": is_large and job.kind != "all-to-all",
    }
    if is_large and job.kind == "all-to-all":  # Nothing shrinks as it passes from tile to tile.
        left_out |= dict.fromkeys(["ring", "tree", "multi-port"], True)
    return [name for name in ALGORITHMS if not left_out.get(name)]


def _measured_cycles(
    name: str, jobs: Sequence[CollectiveJob], largest: CollectiveJob, estimate: Estimate
) -> float:
    """Simulate the jobs. If that would take long, simulate smaller ones and scale the time up."""
    shrink = int(estimate.flit_hops * len(jobs) // _MOST_SIMULATED_FLIT_HOPS) + 1
    small = [replace(job, size_bytes=-(-job.size_bytes // shrink)) for job in jobs]
    schedules = [_schedule(name, job) for job in small]
    cycles = simulate(trace_of(small, schedules), largest.wafer).cycles
    if shrink == 1:
        return cycles
    index = jobs.index(largest)
    return cycles * estimate.cycles / estimate_schedule(small[index], schedules[index]).cycles


def _schedule(name: str, job: CollectiveJob) -> Schedule:
    return schedule_of_kind(job, ALGORITHMS[name](job))
