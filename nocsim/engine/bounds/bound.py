"""The bound: the work of the busiest link, port or tile, or the longest chain of dependencies."""

from dataclasses import dataclass

import numpy as np

from nocsim.engine.bounds.kernels import longest_chain
from nocsim.engine.bounds.link_loads import follow_messages
from nocsim.engine.bounds.zero_load import sum_cycles, zero_load_cycles
from nocsim.engine.shared.channels import Channels, count_flits
from nocsim.engine.shared.dependencies import index_dependencies
from nocsim.engine.shared.groups import GroupPlan
from nocsim.trace import Trace
from nocsim.trace.groups import dependencies_with_sums
from nocsim.wafer import Wafer


@dataclass(frozen=True)
class Bound:
    """A time that no run of a trace can beat. It is the largest of the four times below."""

    cycles: int
    limit: str
    """Which of them is largest: link, injection, ejection, tile or chain."""
    where: str
    """The same in words, with the link or tile named."""
    link_cycles: int
    """What the busiest link needs for the flits that have no other route."""
    port_cycles: int
    """What the busiest tile needs to inject its flits, or to eject them."""
    tile_cycles: int
    """What the busiest tile needs for its tasks."""
    chain_cycles: int
    """The longest chain of tasks and messages, if none of them ever waits."""


def bound_of(trace: Trace, wafer: Wafer, groups: GroupPlan) -> Bound:
    """Return the bound of a trace that has been checked."""
    channels, messages, tasks = groups.channels, trace.messages, trace.tasks
    flits = count_flits(messages.bytes, wafer)
    link_flits, route_cycles = follow_messages(messages, flits, wafer, groups)
    injected = _sum_by(messages.src, groups.sent_flits(flits), wafer.n_tiles)
    ejected = _sum_by(messages.dst, groups.received_flits(flits), wafer.n_tiles)
    processor, n_processors = tasks.number_processors(wafer.n_tiles)
    task_cycles = _sum_by(processor, tasks.cycles, n_processors).reshape(-1, wafer.n_tiles)
    busy_cycles = {
        # A narrow link stays busy after its last flit, but the run need not wait for that.
        "link": np.maximum((link_flits - 1) * channels.cycles_per_flit[channels.links] + 1, 0),
        "injection": channels.port_cycles(injected, channels.injections),
        "ejection": channels.port_cycles(ejected, channels.ejections),
        "tile": task_cycles.max(axis=0),
    }
    cycles = {"chain": _chain_cycles(trace, flits, route_cycles, wafer, groups)}
    cycles |= {name: int(each.max(initial=0)) for name, each in busy_cycles.items()}
    limit = max(cycles, key=cycles.__getitem__)
    return Bound(
        cycles=cycles[limit],
        limit=limit,
        where=_describe(limit, busy_cycles, channels, wafer),
        link_cycles=cycles["link"],
        port_cycles=max(cycles["injection"], cycles["ejection"]),
        tile_cycles=cycles["tile"],
        chain_cycles=cycles["chain"],
    )


def _describe(
    limit: str, busy_cycles: dict[str, np.ndarray], channels: Channels, wafer: Wafer
) -> str:
    if limit == "chain":
        return "the longest chain of dependencies"
    busiest = int(busy_cycles[limit].argmax())
    if limit == "link":
        return channels.describe(busiest)
    tile = busiest % (wafer.n_tiles // wafer._n_planes)
    return f"compute on tile {tile}" if limit == "tile" else f"{limit} port of tile {tile}"


def _sum_by(tile: np.ndarray, values: np.ndarray, n_tiles: int) -> np.ndarray:
    sums = np.zeros(n_tiles, np.int64)
    np.add.at(sums, tile, values)
    return sums


def _chain_cycles(
    trace: Trace, flits: np.ndarray, route_cycles: np.ndarray, wafer: Wafer, groups: GroupPlan
) -> int:
    messages, sums = trace.messages, groups.sums
    latency = zero_load_cycles(
        wafer, groups.channels, messages.src, messages.dst, flits, route_cycles
    )
    after, feeds = dependencies_with_sums(messages, len(trace.tasks), sums)
    task_cycles, earliest = trace.tasks.cycles, messages.cycle
    if len(sums.rows):  # The extra tasks and rows that stand for sums take no time.
        latency[sums.rows] = sum_cycles(messages, flits, wafer, groups)
        latency, earliest = (np.pad(column, (0, len(sums.rows))) for column in (latency, earliest))
        task_cycles = np.pad(task_cycles, (0, len(sums.first_row)))
    n_tasks = len(task_cycles)
    dependencies = index_dependencies(after, feeds, earliest, n_tasks)
    scratch = np.zeros(n_tasks, np.int64), np.empty(n_tasks, np.int64)
    return longest_chain(task_cycles, *dependencies, earliest, latency, feeds, *scratch)
