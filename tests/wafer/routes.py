"""Following a route table in plain Python, as a check on the kernels."""

from dataclasses import replace

import networkx as nx
import numpy as np

from nocsim.trace import Messages, Trace
from nocsim.wafer.routing.choose import compile_routing


def options(wafer, tile, state, router):
    """Return (link, VCs, next state) for each option, or nothing at the tile's own router."""
    network, table = wafer.network, wafer.routes
    if router == network.tile_router[tile]:
        return []
    rule = int(table.rule_of[tile, state, router])
    found = []
    for option in range(table.rule_start[rule], table.rule_start[rule + 1]):
        leaves = (network.link_src == router) & (network.link_src_port == table.option_port[option])
        vcs = {vc for vc in range(32) if table.option_vcs[option] >> vc & 1}
        found.append((int(np.flatnonzero(leaves)[0]), vcs, int(table.option_state[option])))
    assert found
    return found


def routes(wafer, src, dst):
    """Return every route as (probability, [(link, VCs), ...])."""

    def onward(state, router):
        offered = options(wafer, dst, state, router)
        links = [link for link, _, _ in offered]
        return [
            (chance / len(set(links)) / links.count(link), [(link, vcs), *rest])
            for link, vcs, next_state in offered
            for chance, rest in onward(next_state, wafer.network.link_dst[link])
        ] or [(1.0, [])]

    first_states = wafer.routes.first_states
    return [
        (chance / first_states, hops)
        for state in range(first_states)
        for chance, hops in onward(state, wafer.network.tile_router[src])
    ]


def paths(wafer, src, dst):
    """Return the set of sequences of routers that a packet may visit after its first."""
    ends = wafer.network.link_dst
    return {tuple(int(ends[link]) for link, _ in hops) for _, hops in routes(wafer, src, dst)}


def router_graph(wafer):
    network = wafer.network
    graph = nx.MultiDiGraph(
        list(zip(network.link_src.tolist(), network.link_dst.tolist(), strict=True))
    )
    graph.add_nodes_from(range(network.n_routers))
    return graph


def latencies(wafer):
    network = wafer.network
    links = np.column_stack([network.link_src, network.link_dst, network.link_latency_cycles])
    return {(src, dst): cycles for src, dst, cycles in links.tolist()}


def unproved(wafer, routing, function=None):
    """Return the wafer with a table that the build might have refused."""
    table = compile_routing(routing, wafer.network, wafer._lattice, wafer.router, function)
    return replace(wafer, routes=table)


def all_to_all(wafer, flits):
    src, dst = (ends.ravel() for ends in np.meshgrid(wafer.live_tiles, wafer.live_tiles))
    return Trace(Messages.of(src, dst, flits * wafer.router.flit_bytes))
