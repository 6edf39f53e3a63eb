"""JSON: node-link data (NetworkX, D3, GraphSAGE), pairs, columns, or neighbours by vertex."""

import json
from typing import Any

from nocsim.base.errors import InputError
from nocsim.graphs.build import from_named_edges
from nocsim.graphs.formats.declared import Listing
from nocsim.graphs.graph import Graph
from nocsim.io import SOURCE_NAMES, TARGET_NAMES, Text, find_columns, order_ids

_MOST_COLUMNS = 32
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
        return _from_object(text, data)
    if not isinstance(data, list):
        raise InputError(f"{text.name}: this JSON is no graph; {_FORMS}")
    return _from_list(text, data)


def _from_object(text: Text, data: dict[str, Any]) -> Graph:
    directed = bool(data.get("directed"))
    if isinstance(data.get("elements"), dict):  # Cytoscape's.
        data = {key: _payloads(data["elements"].get(key)) for key in ("nodes", "edges")}
    nodes, edges = data.get("nodes"), data.get("edges", data.get("links"))
    if _are_lists(nodes, data.get("adjacency")) and _are_lists(*data["adjacency"]):
        if len(data["nodes"]) != len(data["adjacency"]):
            raise InputError(f"{text.name}: 'adjacency' is not one list a node; save it again")
        lists = zip(data["nodes"], data["adjacency"], strict=True)
        edges = [[_node_id(node), _node_id(other)] for node, others in lists for other in others]
    if isinstance(edges, list):
        has_nodes = isinstance(nodes, list)
        return (
            _node_link(text, data["nodes"], edges, directed)
            if has_nodes
            else _from_list(text, edges)
        )
    if isinstance(rows := data.get("edge_index"), list) and len(rows) == 2 and _are_lists(*rows):
        return _from_columns(text, *rows)
    if _are_lists(data.get("columns"), data.get("data")) and _are_lists(*data["data"]):
        columns = zip(*data["data"], strict=False)  # pandas' orient="split".
        names = list(map(str, data["columns"]))
        if not _end_columns(names):
            return _from_list(text, data["data"])
        data = dict(zip(names, map(list, columns), strict=False))
    if "nodes" in data or not all(isinstance(others, list | dict) for others in data.values()):
        raise InputError(f"{text.name}: this JSON is no graph; {_FORMS}")
    return _from_lists_by_key(text, data)


def _from_lists_by_key(text: Text, data: dict[str, Any]) -> Graph:
    """Read lists by key: each vertex's neighbours, or a table's source and target columns."""
    values = [list(v.values()) if isinstance(v, dict) else v for v in data.values()]
    if len(data) <= _MOST_COLUMNS and (ends := _end_columns(list(data))):
        columns = [values[end] for end in ends]
        ids = set(map(_id, columns[0] + columns[1]))
        if None not in ids and ids.isdisjoint(data):
            return _from_columns(text, *columns)
    for (key, others), held in zip(data.items(), values, strict=True):
        # A neighbour's attributes are an object; anything else may be a table or weights.
        is_nested = isinstance(others, dict)
        if any(isinstance(v, dict) != is_nested or isinstance(v, list) for v in held):
            raise InputError(f"{text.name}: {key!r:.40} does not list ids; {_FORMS}")
    if 1 < len(data) < 4 and len(set(map(len, values))) == 1 and any(map(_is_column, values)):
        raise InputError(f"{text.name}: this may be a table; call two columns source and target")
    pairs = [(vertex, other) for vertex, others in data.items() for other in others]
    return _from_pairs(text, pairs, list(data))


def _is_column(values: list[Any]) -> bool:
    """Whether a long list repeats an id, as a table's column does but neighbours do not."""
    ids = [name for name in map(_id, values) if name is not None]
    return len(ids) > max(3, len(set(ids)))


def _end_columns(names: list[str]) -> tuple[int, ...]:
    found = find_columns(names, {"source": SOURCE_NAMES, "target": TARGET_NAMES})
    return tuple(found.values()) if len(found) == 2 else ()


def _from_list(text: Text, rows: list[Any]) -> Graph:
    is_flat = _are_lists(*rows) and not any(isinstance(v, list) for row in rows[:3] for v in row)
    if is_flat and len(rows) == 2 and len(rows[0]) > 3:
        return _from_columns(text, *rows)
    if is_flat and len(rows) in (2, 3) and all(len(row) == 3 for row in rows):
        is_matrix = len(rows) == 3 and all(row[i] == 0 for i, row in enumerate(rows))
        if is_matrix or (len(rows) == 2 and all(type(row[2]) is int for row in rows)):
            other = "a matrix" if is_matrix else "an edge_index"
            raise InputError(f"{text.name}: may be weighted edges or {other}; {_FORMS}")
    return _from_pairs(text, list(map(_ends, rows)), [])


def _from_columns(text: Text, sources: list[Any], targets: list[Any]) -> Graph:
    if len(sources) != len(targets):
        fault = f"{len(sources):,} sources for {len(targets):,} targets"
        raise InputError(f"{text.name}: {fault}; give as many of each")
    return _from_pairs(text, list(zip(sources, targets, strict=True)), [])


def _are_lists(*values: Any) -> bool:
    return all(isinstance(value, list) for value in values)


def _payloads(elements: Any) -> list[Any] | None:
    if not isinstance(elements, list):
        return None
    return [part.get("data") if isinstance(part, dict) else None for part in elements]


def _node_id(node: Any) -> Any:
    return node.get("id") if isinstance(node, dict) else node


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
