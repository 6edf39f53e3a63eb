"""The busiest link, port or tile, or the longest dependency chain at zero load."""

from dataclasses import dataclass

import numpy as np

from nocsim.engine.bounds.kernels import add_forced_flits, longest_chain
from nocsim.engine.shared.channels import (
    Channels,
    channels_of,
    count_flits,
)
from nocsim.engine.shared.dependencies import index_dependencies
from nocsim.trace import Trace
from nocsim.wafer import Wafer

_ROWS_PER_CALL = 2**20  # Keeps each kernel call short enough for Ctrl-C.


@dataclass(frozen=True)
class Bound:
    """A lower bound on a trace's cycles: the largest of four."""

    cycles: int
    limit: str
    """Which of them is largest: link, injection, ejection, tile or chain."""
    where: str
    """The same in words, with the link or tile named."""
    link_cycles: int
    port_cycles: int
    tile_cycles: int
    chain_cycles: int


def bound_of(trace: Trace, wafer: Wafer) -> Bound:
    """Return the bound of a trace that has been checked."""
    channels, messages, tasks = channels_of(wafer), trace.messages, trace.tasks
    flits = count_flits(messages.bytes, wafer)
    link_flits = _forced_link_flits(trace, wafer, channels, flits)
    loads = {
        # The last flit's own wait on a narrow link does not hold up the link.
        "link": np.maximum((link_flits - 1) * channels.cycles_per_flit[channels.links] + 1, 0),
        "injection": _sum_by(messages.src, flits, wafer.n_tiles),
        "ejection": _sum_by(messages.dst, flits, wafer.n_tiles),
        "tile": _sum_by(tasks.tile, tasks.cycles, wafer.n_tiles),
    }
    cycles = {"chain": _chain_cycles(trace, wafer, channels, flits)}
    cycles |= {name: int(load.max(initial=0)) for name, load in loads.items()}
    limit = max(cycles, key=cycles.__getitem__)
    return Bound(
        cycles=cycles[limit],
        limit=limit,
        where=_describe(limit, loads, channels),
        link_cycles=cycles["link"],
        port_cycles=max(cycles["injection"], cycles["ejection"]),
        tile_cycles=cycles["tile"],
        chain_cycles=cycles["chain"],
    )


def _describe(limit: str, loads: dict[str, np.ndarray], channels: Channels) -> str:
    if limit == "chain":
        return "the longest chain of dependencies"
    busiest = int(loads[limit].argmax())
    if limit == "tile":
        return f"compute on tile {busiest}"
    first = {"link": channels.links, "injection": channels.injections}.get(
        limit, channels.ejections
    )
    return channels.describe(first.start + busiest)


def _sum_by(groups: np.ndarray, values: np.ndarray, n_groups: int) -> np.ndarray:
    sums = np.zeros(n_groups, np.int64)
    np.add.at(sums, groups, values)
    return sums


def _forced_link_flits(
    trace: Trace, wafer: Wafer, channels: Channels, flits: np.ndarray
) -> np.ndarray:
    table = wafer.routes
    first_option = np.minimum(table.rule_start[:-1], len(table.option_port) - 1)
    # A rule may offer one way in several options, as an escape and an adaptive VC do.
    ways = table.option_port.astype(np.int64) << 32 | table.option_state
    one_way = np.minimum.reduceat(ways, first_option) == np.maximum.reduceat(ways, first_option)
    only_port = np.where(one_way, table.option_port[first_option], np.int32(-1))
    link_flits = np.zeros(channels.n_links, np.int64)
    for start in range(0, len(flits), _ROWS_PER_CALL):
        rows = slice(start, start + _ROWS_PER_CALL)
        add_forced_flits(
            link_flits,
            start,
            wafer.network.tile_router[trace.messages.src[rows]],
            trace.messages.dst[rows],
            flits[rows],
            wafer.router.packet_flits,
            table.rule_of,
            only_port,
            table.option_state[first_option],
            channels.leaving,
            channels.dst_router,
            np.zeros(table.first_states, np.int64),
        )
    return link_flits


def zero_load_cycles(
    wafer: Wafer, channels: Channels, src: np.ndarray, dst: np.ndarray, flits: np.ndarray
) -> np.ndarray:
    """Return the least latency of each message, were its best route empty and its buffers deep."""
    hop_cycles = wafer.timing.head_cycles + channels.flit_cycles
    on_links = wafer.route_costs_between(src, dst, hop_cycles[channels.links], best=True)
    at_ends = channels.flit_cycles[channels.injections][src] + hop_cycles[channels.ejections][dst]
    return np.where(flits > 0, on_links.astype(np.int64) + at_ends + flits - 1, 1)


def _chain_cycles(trace: Trace, wafer: Wafer, channels: Channels, flits: np.ndarray) -> int:
    messages, n_tasks = trace.messages, len(trace.tasks)
    latency = zero_load_cycles(wafer, channels, messages.src, messages.dst, flits)
    scratch = np.zeros(n_tasks, np.int64), np.empty(n_tasks, np.int64)
    dependencies = index_dependencies(trace)
    return longest_chain(
        trace.tasks.cycles, *dependencies, messages.cycle, latency, messages.feeds, *scratch
    )
