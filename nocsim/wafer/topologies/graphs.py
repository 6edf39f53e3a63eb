"""A user's topology, as a NetworkX graph whose nodes are routers."""

import difflib
import math
import numbers
import re
import sys
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from nocsim.base.errors import InputError, warn
from nocsim.base.plugins import load_function, split_reference
from nocsim.base.settings import Real, Spec, Whole, parse_spec
from nocsim.wafer.hardware import LINK_KEYS, TILE_KEYS
from nocsim.wafer.limits import MAX_LINKS, check_counts
from nocsim.wafer.network import MAX_PORTS
from nocsim.wafer.spec import CyclesPerFlit, Latency, MemoryMib, Price, Speed
from nocsim.wafer.topologies.positions import lay_out
from nocsim.wafer.topology import Topology, ports_by_neighbour

# Other names that people give these attributes.
_LINK_ALIASES = {"latency": "latency_cycles", "delay": "latency_cycles", "class": "link_class"}
_SPEED_NAMES = ("weight", "bandwidth", "width", "capacity", "memory", "speed")


class _Router(Spec):
    tiles: Annotated[Whole, Field(ge=0, le=MAX_PORTS)] = 1
    x: Real | None = None
    y: Real | None = None
    dense_flops_per_cycle: Speed | None = None
    sparse_flops_per_cycle: Speed | None = None
    memory_mib: MemoryMib | None = None
    memory_bytes_per_cycle: Speed | None = None


class _Link(Spec):
    latency_cycles: Latency | None = None
    cycles_per_flit: CyclesPerFlit | None = None
    pj_per_bit: Price | None = None
    link_class: str | None = None


def is_networkx(source: Any) -> bool:
    networkx = sys.modules.get("networkx")  # Nobody has one of its graphs unless it is loaded.
    return networkx is not None and isinstance(source, networkx.Graph)


def call_topology_function(reference: str, arguments: Mapping[str, Any]) -> Any:
    place = split_reference(reference)
    if place is None:
        raise InputError(f"topology.function = '{reference}': write it as file.py:function")
    function = load_function(*place)
    try:
        graph = function(**arguments)
    except Exception as error:
        raise InputError(f"{reference} raised {type(error).__name__}: {error}") from error
    if not is_networkx(graph):
        raise InputError(f"{reference} returned a {type(graph).__name__}; return a NetworkX graph")
    return graph


def graph_topology(graph: Any, source: str) -> Topology:
    """Return the topology of a NetworkX graph, in which an undirected edge is a link each way.

    docs/wafers.md lists the attributes that are read.
    """
    check_counts(len(graph), 0, source)
    if graph.number_of_edges() > MAX_LINKS:
        raise InputError(f"{source}: more than {MAX_LINKS:,} links, which is the limit; use fewer")
    labels = _in_id_order(list(graph))
    routers = [_read_router(graph, label, source) for label in labels]
    tiles = np.array([router.tiles for router in routers], np.int64)
    if tiles.sum() == 0:
        raise InputError(f"{source}: the topology has no tiles; add routers that have some")
    check_counts(len(labels), int(tiles.sum()), source)
    tile_router = np.repeat(np.arange(len(labels)), tiles)
    src, dst, links = _read_links(graph, labels, source)
    _warn_of_unread_attributes(graph, source)
    ports = ports_by_neighbour(len(labels), src, dst, tile_router)
    names = np.array([link.link_class or "" for link in links], object)
    return Topology(
        router_xy=_positions(routers, src, dst),
        tile_router=tile_router,
        tile_port=ports["tile_port"],
        link_src=src,
        link_src_port=ports["link_src_port"],
        link_dst=dst,
        link_dst_port=ports["link_dst_port"],
        link_classes={name: names == name for name in sorted(set(names) - {""})},
        link_values={key: _column(links, key) for key in LINK_KEYS},
        tile_values={key: _column(routers, key)[tile_router] for key in TILE_KEYS},
    )


def checked_link(attributes: Mapping[str, Any], where: str) -> _Link:
    return parse_spec(_Link, _known(attributes, _Link), where)


def _field_name(key: Any) -> str:
    name = str(key).strip().lower().replace(" ", "_")
    return _LINK_ALIASES.get(name, name)


def _warn_of_unread_attributes(graph: Any, source: str) -> None:
    """Warn of an ignored attribute that looks misspelt, or seems to be meant as a speed."""
    edges = (attributes for *_, attributes in graph.edges(data=True))
    for noun, spec, items in ("router", _Router, graph.nodes.values()), ("link", _Link, edges):
        fields = list(spec.model_fields)
        for key in dict.fromkeys(key for attributes in items for key in attributes):
            name = _field_name(key)
            seems_meant = name in _SPEED_NAMES or difflib.get_close_matches(name, fields, 1, 0.7)
            if name not in fields and seems_meant:
                warn(
                    f"{source}: attribute '{key}' is ignored; "
                    f"a {noun}'s attributes are {', '.join(fields)}"
                )


def _in_id_order(labels: list[Any]) -> list[Any]:
    """Sort the routers' names if they are all whole numbers, and otherwise keep their order."""
    if all(re.fullmatch(r"-?[0-9]{1,18}", str(label)) for label in labels):
        return sorted(labels, key=lambda label: int(str(label)))
    return labels


def _read_router(graph: Any, label: Any, source: str) -> _Router:
    attributes = {**graph.graph.get("node_default", {}), **graph.nodes[label]}
    place = attributes.get("pos", label)
    if _is_point(place):
        attributes = {"x": place[0], "y": place[1], **attributes}
    return parse_spec(_Router, _known(attributes, _Router), f"{source}: router {label}")


def _is_point(value: Any) -> bool:
    is_pair = isinstance(value, tuple | list | np.ndarray) and len(value) == 2
    return is_pair and all(isinstance(number, numbers.Real) for number in value)


def _read_links(
    graph: Any, labels: list[Any], source: str
) -> tuple[np.ndarray, np.ndarray, list[_Link]]:
    id_of = {label: index for index, label in enumerate(labels)}
    rows, loops = [], []
    for src, dst, own in graph.edges(data=True):
        if src == dst:
            loops.append(src)
            continue
        attributes = {**graph.graph.get("edge_default", {}), **own}
        link = checked_link(attributes, f"{source}: link from {src} to {dst}")
        rows.append((id_of[src], id_of[dst], link))
        if not graph.is_directed():
            rows.append((id_of[dst], id_of[src], link))
    if loops:
        warn(
            f"{source}: left out {len(loops)} link(s) from a router to itself, first at {loops[0]}"
        )
    rows.sort(key=lambda row: row[:2])
    ends = np.array([row[:2] for row in rows], np.int64).reshape(-1, 2)
    return ends[:, 0], ends[:, 1], [row[2] for row in rows]


def _known(attributes: Mapping[Any, Any], spec: type[Spec]) -> dict[str, Any]:
    """Keep the attributes that nocsim reads. Those that pandas left empty are NaN."""
    return {
        name: value.item() if isinstance(value, np.generic) else value
        for key, value in attributes.items()
        if (name := _field_name(key)) in spec.model_fields
        and not (isinstance(value, float) and math.isnan(value))
    }


def _column(specs: Iterable[Spec], key: str) -> np.ndarray:
    return np.array([getattr(spec, key) for spec in specs], np.float64)  # None becomes NaN.


def _positions(routers: list[_Router], src: np.ndarray, dst: np.ndarray) -> np.ndarray:
    xy = np.column_stack([_column(routers, "x"), _column(routers, "y")])
    if np.isnan(xy).any() or len(np.unique(xy, axis=0)) < len(xy):
        return lay_out(len(routers), src, dst)
    return xy
