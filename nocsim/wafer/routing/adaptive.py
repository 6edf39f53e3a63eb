"""Minimal adaptive routing: any shortest way on the upper VCs, or an escape on the lowest."""

import functools

import numpy as np
from scipy.sparse.csgraph import shortest_path

from nocsim.wafer.network import Network
from nocsim.wafer.routing.links import hop_graph
from nocsim.wafer.routing.rules import Option, TableBuilder, vc_range
from nocsim.wafer.table import RouteTable


def adaptive_table(
    network: Network, vcs: int, escape: RouteTable, escape_vcs: int, *, may_return: bool
) -> RouteTable:
    """Lay adaptive routes over `escape`, a safe table with one first state on `escape_vcs` VCs.

    With `may_return`, which suits an escape that is itself minimal and has no state, a packet
    chooses afresh at every router. Otherwise one that has escaped keeps to the escape.
    """
    adaptive_vcs = vc_range(escape_vcs, vcs)
    escaped = 0 if may_return else 1  # What the escape's own states are raised by.
    builder = TableBuilder(network, vcs, escaped + escape.rule_of.shape[1])

    @functools.cache
    def rule(port_mask: int, escape_rule: int) -> int:
        own = slice(escape.rule_start[escape_rule], escape.rule_start[escape_rule + 1])
        columns = (escape.option_port[own], escape.option_vcs[own], escape.option_state[own])
        options: list[Option] = [
            (int(port), int(mask), int(state) + escaped)
            for port, mask, state in zip(*columns, strict=True)
        ]
        ports = [port for port in range(port_mask.bit_length()) if port_mask >> port & 1]
        return builder.rule(options + [(port, adaptive_vcs, 0) for port in ports])

    n_escape_rules = len(escape.rule_start) - 1
    escape_only = np.array([rule(0, index) for index in range(n_escape_rules)], np.uint16)
    backwards = hop_graph(network).T.tocsr()
    for tile in network.endpoints.tolist():
        hops = shortest_path(backwards, unweighted=True, indices=network.tile_router[tile])
        masks, mask_of = np.unique(_nearer_ports(network, hops), return_inverse=True)
        pairs, pair_of = np.unique(
            mask_of * n_escape_rules + escape.rule_of[tile, 0], return_inverse=True
        )
        mask_index, escape_rule = np.divmod(pairs, n_escape_rules)
        free = np.array(list(map(rule, masks[mask_index].tolist(), escape_rule.tolist())))[pair_of]
        kept = [] if may_return else escape_only[escape.rule_of[tile]]
        builder.set_routes_to(tile, np.vstack([free, *kept]))
    return builder.finish(atomic_vcs=adaptive_vcs)


def _nearer_ports(network: Network, hops: np.ndarray) -> np.ndarray:
    """Return each router's mask of the ports that lead nearer to the destination."""
    nearer = hops[network.link_dst] < hops[network.link_src]
    masks = np.zeros(network.n_routers, np.uint64)
    bits = np.uint64(1) << network.link_src_port[nearer].astype(np.uint64)
    np.add.at(masks, network.link_src[nearer], bits)
    return masks
