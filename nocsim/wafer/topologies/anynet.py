"""BookSim's anynet files: each line names a router or node, and then what it is attached to."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

import networkx as nx
import numpy as np

from nocsim.base.errors import InputError
from nocsim.io import Text
from nocsim.wafer.timing import TILE_LATENCY_CYCLES
from nocsim.wafer.topologies.graphs import checked_link, graph_topology
from nocsim.wafer.topology import Topology, rank_within

_EXAMPLE = "router 0 node 0 router 1 5"


class _Element(NamedTuple):
    kind: str  # "router" or "node"
    id: int
    latency_cycles: int | None = None


def is_anynet(text: Text) -> bool:
    """Say whether this is an anynet file, and not an edge list with names like "router 0"."""
    joined = rb"(?im)^\W*(router\W+\d+\W.*\bnode|node\W+\d+\W.*\brouter)\W+\d"
    only_routers = rb"(?im)^[ \t]*router[ \t]+\d+[ \t]+router[ \t]+\d"
    return bool(re.search(joined, text.data) or re.search(only_routers, text.data))


def read_anynet(text: Text) -> Topology:
    """Read a topology whose tiles are the file's nodes.

    A latency between routers is for one direction, and one between a node and its router is for
    both. A link without a latency has the default.
    """
    graph = nx.DiGraph()
    router_of: dict[int, int] = {}
    latency_of: dict[int, int] = {}
    for line, (first, *attached) in _lines(text):
        graph.add_nodes_from(each.id for each in (first, *attached) if each.kind == "router")
        for other in attached:
            if first.kind == other.kind == "router":
                _join(graph, first, other, f"{text.name}, line {line}")
            else:
                _attach(router_of, latency_of, first, other, text, line)
    _refuse_gaps(text, "router", graph)
    _refuse_gaps(text, "node", router_of)
    tile_router = np.array([router_of[tile] for tile in range(len(router_of))], np.int64)
    counts = np.bincount(tile_router, minlength=len(graph))
    nx.set_node_attributes(graph, dict(enumerate(counts.tolist())), "tiles")
    topology = graph_topology(graph, text.name)
    # A graph's tiles are numbered router by router, but here they have numbers of their own.
    place = np.argsort(np.argsort(tile_router, kind="stable"))
    latency = [latency_of.get(tile, TILE_LATENCY_CYCLES) for tile in range(len(router_of))]
    return replace(
        topology,
        tile_router=tile_router,
        tile_port=topology.tile_port[place],
        tile_values={**topology.tile_values, "latency_cycles": np.array(latency, np.int64)},
    )


def with_booksims_ports(topology: Topology) -> Topology:
    """Number each router's ports as BookSim does, tiles first. Arbiters start at port 0."""
    n_tiles_at = np.bincount(topology.tile_router, minlength=topology.n_routers)
    return replace(
        topology,
        tile_port=rank_within(topology.tile_router, topology.tile_router),
        link_src_port=topology.link_src_port + n_tiles_at[topology.link_src],
        link_dst_port=topology.link_dst_port + n_tiles_at[topology.link_dst],
    )


def _lines(text: Text) -> Iterator[tuple[int, list[_Element]]]:
    for line, content in enumerate(text.data.decode().split("\n"), start=1):
        words = re.findall(r'[^\s,;"]+', re.sub(r"(#|//).*", "", content).lower())
        elements: list[_Element] = []
        while words:
            kind, *numbers = words[:3]
            numbers = numbers[: 2 if elements and numbers and _is_whole(numbers[-1]) else 1]
            if kind not in ("router", "node") or not numbers or not _is_whole(numbers[0]):
                raise text.error(
                    line,
                    f"'{' '.join(words[:2]):.60}' is not 'router' or 'node' and a whole number; "
                    f"write lines like '{_EXAMPLE}'",
                )
            elements.append(_Element(kind, *map(int, numbers)))
            del words[: 1 + len(numbers)]
        if elements:
            yield line, elements


def _is_whole(word: str) -> bool:
    return bool(re.fullmatch(r"[0-9]{1,18}", word))


def _join(graph: nx.DiGraph, first: _Element, other: _Element, where: str) -> None:
    checked_link({"latency_cycles": other.latency_cycles}, where)
    graph.add_edge(first.id, other.id, latency_cycles=other.latency_cycles)
    graph.add_edge(other.id, first.id)


def _attach(
    router_of: dict[int, int],
    latency_of: dict[int, int],
    first: _Element,
    other: _Element,
    text: Text,
    line: int,
) -> None:
    if first.kind == other.kind:
        raise text.error(line, f"node {first.id} is attached to a node; attach it to a router")
    router, node = (first, other) if first.kind == "router" else (other, first)
    if router_of.setdefault(node.id, router.id) != router.id:
        raise text.error(line, f"node {node.id} is on router {router_of[node.id]} too; keep one")
    if other.latency_cycles is not None:
        checked_link({"latency_cycles": other.latency_cycles}, f"{text.name}, line {line}")
        latency_of[node.id] = other.latency_cycles


def _refuse_gaps(text: Text, kind: str, ids: Collection[int]) -> None:
    missing = next((number for number in range(len(ids)) if number not in ids), None)
    if missing is not None:
        raise InputError(
            f"{text.name}: there is a {kind} {max(ids)} but no {kind} {missing}; "
            "number them from 0 without gaps"
        )
