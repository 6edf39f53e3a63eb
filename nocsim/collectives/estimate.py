"""A quick estimate of a schedule's time, with no simulation."""

from typing import NamedTuple

import numpy as np

from nocsim.base.arrays import pair_keys
from nocsim.collectives.job import CollectiveJob
from nocsim.collectives.schedule import Schedule, Transfers
from nocsim.wafer import Wafer

_TASK_CYCLES = 1  # The shortest task that adds anything.


class Estimate(NamedTuple):
    cycles: float
    """The time if each step waited for its latency and then for its busiest link or port."""
    hopeful_cycles: float
    """The time if, within each round, the latencies and the loads hid each other."""
    flit_hops: float
    """The flits times the routers that they cross, which is what a simulation's time grows with."""


def estimate_schedule(job: CollectiveJob, schedule: Schedule) -> Estimate:
    """Estimate from the busiest link or port of each step, and the longest chain of latencies."""
    wafer, cycles, hopeful_cycles, flit_hops = job.wafer, 0.0, 0.0, 0.0
    for transfers in schedule.rounds:
        messages = _merge_rows(transfers, wafer)
        latency_cycles, load_cycles = _latency_cycles(messages, wafer), 0.0
        for rows in messages.by_step():
            links, sent, received = _flits_carried(messages.take(rows), wafer)
            busiest_link = (links * wafer.network.link_cycles_per_flit).max(initial=0)
            busiest_port = max(sent.max(), received.max()) / wafer.ports_per_tile
            load_cycles += max(busiest_link, busiest_port)
            flit_hops += links.sum() + received.sum()
        cycles += latency_cycles + load_cycles
        hopeful_cycles += max(latency_cycles, load_cycles)
    return Estimate(cycles, hopeful_cycles, flit_hops)


def _flits_carried(step: Transfers, wafer: Wafer) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the flits on each link, those that each tile sends, and those that it receives."""
    flits, group = -(-step.bytes // wafer.router.flit_bytes), step.router_groups(wafer.router)
    is_plain = group < 0
    links = wafer.link_loads_between(step.src[is_plain], step.dst[is_plain], flits[is_plain])
    for adds, tree_links in ((True, wafer.sum_links), (False, wafer.multicast_links)):
        rows = np.flatnonzero(~is_plain & (step.adds == adds))
        if len(rows):
            _, first, tree = np.unique(group[rows], return_index=True, return_inverse=True)
            links += flits[rows[first]] @ tree_links(tree, step.src[rows], step.dst[rows])
    # A multicast is sent once, and a sum is received once.
    once = flits / np.where(is_plain, 1, np.bincount(group + 1)[group + 1])
    sent = np.bincount(step.src, np.where(step.adds, flits, once))
    return links, sent, np.bincount(step.dst, np.where(step.adds, once, flits))


def _merge_rows(transfers: Transfers, wafer: Wafer) -> Transfers:
    """Return one row for each message, with its size but not its true place in the buffer."""
    transfers = transfers.take(transfers.bytes > 0)
    keys = pair_keys(transfers.step, transfers.stream, int(transfers.stream.max(initial=0)) + 1)
    keys = pair_keys(pair_keys(keys, transfers.src, wafer.n_tiles), transfers.dst, wafer.n_tiles)
    _, first, message = np.unique(keys, return_index=True, return_inverse=True)
    messages = transfers.take(first)
    messages.stop[:] = messages.start + np.bincount(message, transfers.bytes, len(first))
    return messages


def _latency_cycles(messages: Transfers, wafer: Wafer) -> float:
    """Return the time of the longest chain of messages, if each were one flit and never waited."""
    hop_cycles = wafer.timing.hop_cycles(wafer.network.link_latency_cycles)
    latency = wafer.route_costs_between(messages.src, messages.dst, hop_cycles)
    latency += wafer.timing.end_cycles + _TASK_CYCLES
    # A sum may meet others at every hop, and each time it leaves the router and enters it again.
    sums = messages.adds & (messages.router_groups(wafer.router) >= 0)
    merges = wafer.hops_between(messages.src[sums], messages.dst[sums])
    latency[sums] += merges * wafer.timing.end_cycles
    ready = np.zeros((wafer.n_tiles, int(messages.stream.max(initial=0)) + 1))
    for rows in messages.by_step():
        src, dst, stream = messages.src[rows], messages.dst[rows], messages.stream[rows]
        np.maximum.at(ready, (dst, stream), ready[src, stream] + latency[rows])
    return float(ready.max())
