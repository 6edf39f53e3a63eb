"""The proof that a route table delivers every packet.

Walking the table shows that every pair of endpoints is joined and that no route loops. What is
left is deadlock: no cycle of channels may wait for each other (Dally and Seitz). A channel here is
a link and a class of VCs that every rule treats alike.

Adaptive routing may have such cycles among its *atomic* VCs, which hold one packet at a time. It
must then meet Duato's condition, which has two parts. Every rule offers an escape on the other VCs.
And the escapes form no cycle, even if a packet makes adaptive hops between one escape and the next.
"""

import numpy as np
from scipy.sparse import coo_array, csr_array, diags_array
from scipy.sparse.csgraph import breadth_first_order, connected_components

from nocsim.base.progress import progress
from nocsim.wafer.network import Network
from nocsim.wafer.routing.rules import RoutingError, vc_range
from nocsim.wafer.routing.steps import find_indirect_dependencies, record_dependencies
from nocsim.wafer.routing.walk import Walk
from nocsim.wafer.table import RouteTable

_CHANNELS_NAMED = 40


def prove(network: Network, table: RouteTable, vcs: int) -> np.ndarray:
    """Return how many VCs the routes use on each link, or raise `RoutingError` if unsafe."""
    classes, waits_for, _ = _acyclic_dependencies(network, table, vcs)
    return waits_for.any(axis=2) @ np.array([mask.bit_count() for mask in classes])


def rank_channels(network: Network, table: RouteTable, vcs: int) -> np.ndarray:
    """Return int64[link, VC], such that a packet only ever waits for a higher rank than it holds.

    Under Duato's condition this is true of the escapes alone.
    """
    classes, _, graph = _acyclic_dependencies(network, table, vcs)
    class_of_vc = (np.array(classes)[:, None] >> np.arange(vcs) & 1).argmax(axis=0)
    return _depths(graph).reshape(network.n_links, len(classes))[:, class_of_vc]


def _acyclic_dependencies(
    network: Network, table: RouteTable, vcs: int
) -> tuple[list[int], np.ndarray, csr_array]:
    """Return the VC classes, the result of `_record_waits`, and the channels' dependency graph.

    Raise `RoutingError` if that graph has a cycle.
    """
    walk = Walk(network, table, network.endpoints)
    classes = _vc_classes(table, vcs)
    in_class = table.option_vcs[:, None] & np.array(classes) != 0
    option_classes = (in_class @ (1 << np.arange(len(classes)))).astype(np.uint32)
    waits_for = _record_waits(walk, option_classes, len(classes))
    graph = _direct_dependencies(walk, waits_for)
    cycle = _find_cycle(graph)
    if cycle and table.atomic_vcs and _always_offers_escape(table):
        is_escape = np.array(classes) & table.atomic_vcs == 0
        graph = _escape_dependencies(walk, graph, option_classes, is_escape)
        cycle = _find_cycle(graph)
    if cycle:
        raise RoutingError(_describe_cycle(network, classes, cycle))
    return classes, waits_for, graph


def _always_offers_escape(table: RouteTable) -> bool:
    offered = np.bitwise_or.reduceat(table.option_vcs, table.rule_start[1:-1])
    return bool((offered & ~table.atomic_vcs).all())


def _escape_dependencies(
    walk: Walk, direct: csr_array, option_classes: np.ndarray, is_escape: np.ndarray
) -> csr_array:
    """Return a graph of which escape waits for which, directly or after adaptive hops.

    The whole graph is too dense to list on a large wafer, so this is only enough of it to show
    whether it has a cycle. The channels are ordered by the dependencies known so far. Those that
    break the order are added, and this repeats until none do.
    """
    n_links, n_classes = walk.network.n_links, len(is_escape)
    keep = diags_array(np.tile(is_escape, n_links).astype(np.float64))
    graph = (keep @ direct @ keep).tocsr()
    graph.eliminate_zeros()
    option_escapes = option_classes & np.uint32(is_escape @ (1 << np.arange(n_classes)))
    option_adapts = option_escapes != option_classes
    scratch = np.empty(walk.n_nodes, np.int64)
    while not _find_cycle(graph):
        depth = np.append(_depths(graph), graph.shape[0])
        wanted = np.full((n_links, n_classes), graph.shape[0], np.int64)
        for steps in walk.blocks():
            find_indirect_dependencies(steps, option_escapes, option_adapts, depth, scratch, wanted)
        held = np.flatnonzero(depth[wanted.ravel()] <= depth[:-1])
        if len(held) == 0:
            break
        ends = (held, wanted.ravel()[held])
        graph = graph + coo_array((np.ones(len(held)), ends), shape=graph.shape)
    return graph


def _depths(graph: csr_array) -> np.ndarray:
    """Return the length of the longest path to each channel of a graph without cycles."""
    depth = np.zeros(graph.shape[0], np.int64)
    unmet = np.bincount(graph.indices, minlength=len(depth))
    level = np.flatnonzero(unmet == 0)
    while len(level):
        following, counts = np.unique(graph[level].indices, return_counts=True)
        unmet[following] -= counts
        depth[following] = depth[level[0]] + 1
        level = following[unmet[following] == 0]
    return depth


def _vc_classes(table: RouteTable, vcs: int) -> list[int]:
    """Return the masks of the fewest classes from which every option's VCs can be made."""
    classes = [vc_range(0, vcs)]
    for mask in {*table.option_vcs.tolist(), table.atomic_vcs}:
        classes = [part for whole in classes for part in (whole & mask, whole & ~mask) if part]
    return sorted(classes)


def _record_waits(walk: Walk, option_classes: np.ndarray, n_classes: int) -> np.ndarray:
    """Return, by [link, class held, next port], the mask of classes that a packet may want."""
    network, wiring = walk.network, walk.wiring
    waits_for = np.zeros((network.n_links, n_classes, wiring.link_at.shape[1]), np.uint32)
    with progress("proving the routes", len(wiring.sources)) as advance:
        for steps in walk.blocks():
            rules = walk.rules_towards(steps.tiles)
            record_dependencies(wiring, rules, steps, option_classes, waits_for)
            advance(len(steps.tiles))
    return waits_for


def _direct_dependencies(walk: Walk, waits_for: np.ndarray) -> csr_array:
    """Return the graph of which channel may wait for which, numbered link * classes + class."""
    network, wiring, n_classes = walk.network, walk.wiring, waits_for.shape[1]
    link, held, port = np.nonzero(waits_for)
    next_link = wiring.link_at[network.link_dst[link], port]
    wanted = waits_for[link, held, port][:, None] >> np.arange(n_classes, dtype=np.uint32) & 1
    row, next_class = np.nonzero(wanted * (next_link >= 0)[:, None])  # A tile never blocks.
    ends = (link[row] * n_classes + held[row], next_link[row] * n_classes + next_class)
    return coo_array((np.ones(len(row)), ends), shape=(network.n_links * n_classes,) * 2).tocsr()


def _find_cycle(graph: csr_array) -> list[int]:
    """Return the shortest cycle through the first channel that is on any, or an empty list."""
    if graph.nnz == 0:
        return []
    _, component = connected_components(graph, connection="strong")
    on_cycle = np.flatnonzero((np.bincount(component)[component] > 1) | (graph.diagonal() > 0))
    if len(on_cycle) == 0:
        return []
    first = int(on_cycle[0])
    order, parent = breadth_first_order(graph, first)
    cycle = [int(order[np.isin(order, graph[:, [first]].nonzero()[0])][0])]
    while cycle[-1] != first:
        cycle.append(int(parent[cycle[-1]]))
    return cycle[::-1]


def _describe_cycle(network: Network, classes: list[int], cycle: list[int]) -> str:
    def name(channel: int) -> str:
        link, vc_class = divmod(channel, len(classes))
        mask = classes[vc_class]
        vcs = ",".join(str(vc) for vc in range(mask.bit_length()) if mask >> vc & 1)
        return f"{network.link_src[link]}->{network.link_dst[link]} (VC {vcs})"

    named = [name(channel) for channel in cycle[:_CHANNELS_NAMED]]
    named += ["..."] * (len(cycle) > _CHANNELS_NAMED)
    return (
        f"it can deadlock, as these {len(cycle)} channels wait for each other in a cycle: "
        f"{', '.join(named)}; raise router.vcs so that it has classes of VCs to break the cycle "
        "with, or set router.routing to 'auto'"
    )
