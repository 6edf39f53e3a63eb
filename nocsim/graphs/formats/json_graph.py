"""JSON: node-link data (NetworkX, D3, GraphSAGE), a list of pairs, or neighbours by vertex."""

import json
from typing import Any

from nocsim.base.errors import InputError
from nocsim.base.tables import Text, order_ids
from nocsim.graphs.build import from_named_edges
from nocsim.graphs.formats.declared import Listing
from nocsim.graphs.graph import Graph

_FORMS = 'give {"nodes": [...], "edges": [...]}, a list of pairs, or lists of neighbours by vertex'


def read_json(text: Text) -> Graph:
    try:
        data = json.loads(text.data)
    except json.JSONDecodeError as error:
        raise text.error(
            error.lineno, f"not valid JSON ({error.msg}); it may be truncated"
        ) from None
    except (ValueError, RecursionError):
        raise InputError(
            f"{text.name}: JSON too deep or with too long a number; {_FORMS}"
        ) from None
    if isinstance(data, dict):
        edges = data.get("edges", data.get("links"))
        if isinstance(edges, list) and isinstance(data.get("nodes"), list):
            return _node_link(text, data["nodes"], edges, bool(data.get("directed")))
        if isinstance(edges, list):
            data = edges
        elif all(isinstance(others, list) for others in data.values()) and "nodes" not in data:
            pairs = [(vertex, other) for vertex, others in data.items() for other in others]
            return _from_pairs(text, pairs, list(data))
    if not isinstance(data, list):
        raise InputError(f"{text.name}: this JSON is no graph; {_FORMS}")
    return _from_pairs(text, list(map(_ends, data)), [])


def _node_link(text: Text, nodes: list[Any], edges: list[Any], directed: bool) -> Graph:
    listing = Listing(text.name, unit="entry")
    keys = [
        _id(node.get("id", node.get("name", place)) if isinstance(node, dict) else node)
        for place, node in enumerate(nodes)
    ]
    for place, key in enumerate(keys, 1):
        listing.add_vertex(place, key)
    pairs = list(map(_ends, edges))
    ends = [end for pair in pairs for end in pair]
    # D3 and NetworkX 1 name an edge's ends by their places in the list of nodes.
    by_place = not set(map(_id, ends)) <= set(keys) and all(
        type(end) is int and 0 <= end < len(keys) for end in ends
    )
    for place, pair in enumerate(pairs, 1):
        source, target = (keys[end] if by_place else _id(end) for end in pair)
        listing.add_edge(place, source, target)
    return listing.graph(["node-link JSON", *text.notes], directed)


def _from_pairs(text: Text, pairs: list[tuple[Any, Any]], vertices: list[str]) -> Graph:
    keys = [_id(end) for pair in pairs for end in pair]
    if None in keys:
        raise InputError(f"{text.name}: edge {keys.index(None) // 2 + 1} is not two ids; {_FORMS}")
    number, ids = order_ids([*vertices, *(key for key in keys if key is not None)])
    ends = number[len(vertices) :].reshape(-1, 2)
    return from_named_edges(text.name, ends, ids, ["JSON", *text.notes])


def _ends(edge: Any) -> tuple[Any, Any]:
    if isinstance(edge, dict):
        return edge.get("source", edge.get("from")), edge.get("target", edge.get("to"))
    is_pair = isinstance(edge, list) and len(edge) in (2, 3)
    return (edge[0], edge[1]) if is_pair else (None, None)


def _id(value: Any) -> str | None:
    if value is None or isinstance(value, dict):
        return None
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(tuple(value) if isinstance(value, list) else value)
