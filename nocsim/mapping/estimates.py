"""Counts a placement's traffic, work and memory, without simulating it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nocsim.base.errors import InputError
from nocsim.gnn import Step, build_step, layer_costs, load_workload
from nocsim.mapping.problem import MappingProblem
from nocsim.mapping.run_mapper import as_placement
from nocsim.trace.tables import NO_GROUP, Messages
from nocsim.wafer import Wafer


@dataclass(frozen=True, eq=False)
class Estimate:
    """What a placement costs in one step, as a mean over the problem's profiling batches.

    The traffic is that of the exchange: the rows that layers send, without the all-reduce.
    """

    byte_hops: float
    """Bytes times the links that they cross."""
    link_cycles: float
    """How long the busiest link needs to carry its flits."""
    busiest_link: tuple[int, int] | None
    """The routers at its start and its end, or None if no link carries anything."""
    port_cycles: float
    """How long the busiest tile's ports need to send its flits, or to receive them."""
    busiest_port: tuple[int, str] | None
    """The tile, and "injection" or "ejection"."""
    compute_cycles: float
    """The longest that any tile computes, without the all-reduce and the update."""
    imbalance: float
    """`compute_cycles` divided by the mean over the tiles. It is 1 when all work equally long."""
    memory_bytes: float
    """The most that any tile needs, weights included."""
    memory_share: float
    """What the fullest tile needs, divided by what it has. Above 1 the placement does not fit."""
    traffic_bytes: np.ndarray = field(repr=False)
    """What each tile sends to each other, as [source tile, destination tile]."""


def estimate(placement: Any, problem: MappingProblem) -> Estimate:
    """Return the traffic, balance and memory of a `Placement`, or of an array of tiles."""
    if not isinstance(problem, MappingProblem):
        raise InputError(
            f"estimate's second argument must be a MappingProblem, not {type(problem).__name__}; "
            "write estimate(placement, MappingProblem.of(graph, wafer))"
        )
    placement = problem.with_cache(as_placement(placement, problem, "the placement"))
    wafer, network, batches = problem.wafer, problem.wafer.network, problem.profiling_batches
    layers = layer_costs(problem.graph, problem.workload)
    one_step = load_workload(problem.workload, {"training.steps": 1})
    steps = (build_step(batch, placement, wafer, layers, one_step) for batch in batches)
    counts = zip(*(_count(step, wafer) for step in steps), strict=True)
    byte_hops, size, links, ports, work = (np.mean(amounts, axis=0) for amounts in counts)
    links, ports = links * network.link_cycles_per_flit, ports / wafer.ports_per_tile
    side, port_tile = divmod(int(ports.argmax()), wafer.n_tiles)
    link = links.argmax() if links.any() else None
    memory = problem.memory(placement)
    return Estimate(
        byte_hops=float(byte_hops),
        link_cycles=float(links.max(initial=0)),
        busiest_link=None
        if link is None
        else (int(network.link_src[link]), int(network.link_dst[link])),
        port_cycles=float(ports.max()),
        busiest_port=(port_tile, ("injection", "ejection")[side]) if ports.any() else None,
        compute_cycles=float(work.max()),
        imbalance=float(work.max() / work[wafer.live_tiles].mean()) if work.any() else 1.0,
        memory_bytes=float(memory.total_bytes.max()),
        memory_share=memory.share,
        traffic_bytes=size,
    )


def _count(step: Step, wafer: Wafer) -> tuple[Any, ...]:
    """Return a step's byte-hops, bytes between tiles, flits on links and ports, and work."""
    n, messages = wafer.n_tiles, step.exchange_trace.messages
    size = np.bincount(messages.src * n + messages.dst, messages.bytes, n * n).reshape(n, n)
    return step.byte_hops, size, *_flits_on_links_and_ports(messages, wafer), step.compute_cycles


def _flits_on_links_and_ports(messages: Messages, wafer: Wafer) -> tuple[np.ndarray, np.ndarray]:
    """Return the flits by link, and by [injection or ejection, tile].

    A multicast is injected once, a sum is ejected once, and each crosses a link of its tree once.
    """
    src, dst, flits = messages.src, messages.dst, -(-messages.bytes // wafer.router.flit_bytes)
    is_plain = (messages.multicast == NO_GROUP) & (messages.sum == NO_GROUP)
    links, ports = wafer.link_loads_between(src, dst, flits * is_plain), []
    for group, links_of, root in (
        (messages.multicast, wafer.multicast_links, src),
        (messages.sum, wafer.sum_links, dst),
    ):
        rows, at_root = np.flatnonzero(group != NO_GROUP), flits * (group == NO_GROUP)
        if len(rows):
            _, first, tree = np.unique(group[rows], return_index=True, return_inverse=True)
            at_root[rows[first]] = flits[rows[first]]
            links += flits[rows[first]] @ links_of(tree, src[rows], dst[rows])
        ports.append(np.bincount(root, at_root, wafer.n_tiles))
    return links, np.array(ports)
