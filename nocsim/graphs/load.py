"""Loading a graph from any kind of source."""

import dataclasses
import difflib
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from nocsim.base.errors import InputError
from nocsim.base.settings import parse_spec
from nocsim.graphs.datasets import DATASETS, STAND_IN, dataset_name, load_dataset, stand_in
from nocsim.graphs.formats import files_to_read, read_graph
from nocsim.graphs.generators import GENERATORS, generate, parse_parameters
from nocsim.graphs.graph import Graph
from nocsim.graphs.objects import from_object
from nocsim.graphs.spec import DEFAULT_CLASSES, DEFAULT_FEATURES, GraphSpec
from nocsim.graphs.training import read_train_vertices
from nocsim.io import MANIFEST

_ALL = "all"
# In a generator's name, a width may directly follow the colon.
_WIDTH_AT_END = re.compile(r"(?P<rest>.+)[,:] *(?P<key>features|classes) *=(?P<value>[^,/\\]*)")


def load_graph(
    source: Any, spec: GraphSpec | Mapping[str, Any] | None = None, *, seed: int = 0
) -> Graph:
    """Return the graph that a path, data-set name, generator or another library's object stands
    for, with `features` and `classes` filled in. A path that exists wins over a name.

    `spec` may be a dict of the `[graph]` keys, with or without `graph.` in front. Text may end in
    `,features=N` and `,classes=N`, which give this graph its own widths whatever `spec` says.
    """
    spec = _parse(spec)
    if isinstance(source, Graph):
        graph = source
    elif isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        text, widths = split_widths(name)
        parse_spec(GraphSpec, widths, name)
        graph = _from_text(text, spec, seed)
        graph = dataclasses.replace(graph, name=name, fixed_widths=tuple(widths), **widths)
    else:
        graph = from_object(source)
    if spec.vertices is not None:
        graph = _with_isolated(graph, spec.vertices)
    changes = widths_under(graph, spec)
    if spec.undirected and graph.is_directed:
        changes["in_edges"] = graph.undirected
        changes["notes"] = (*graph.notes, "reverse edges added, as graph.undirected is set")
    if spec.train_vertices == _ALL:
        changes["train_vertices"] = None
    elif spec.train_vertices is not None:
        changes["train_vertices"] = read_train_vertices(spec.train_vertices, graph)
    if all(getattr(graph, field) is value for field, value in changes.items()):
        return graph  # With what it has computed so far.
    return dataclasses.replace(graph, **changes)


def input_files(source: Any, spec: GraphSpec | None = None) -> list[Path]:
    """Return the user's files whose content decides what `load_graph` gives."""
    text = split_widths(os.fspath(source))[0] if isinstance(source, str | os.PathLike) else ""
    files = files_to_read(Path(text).expanduser()) if _exists(text) else []
    if spec is not None and spec.train_vertices not in (None, _ALL):
        files.append(Path(spec.train_vertices))
    return files


def split_widths(text: str) -> tuple[str, dict[str, Any]]:
    """Split `,features=N` and `,classes=N` off the end of a graph's name, unless it is a path."""
    widths: dict[str, Any] = {}
    while not _exists(text) and (match := _WIDTH_AT_END.fullmatch(text)):
        text, value = match["rest"], match["value"].strip()
        if match["key"] in widths:
            raise InputError(f"{text}: {match['key']} is given twice; keep one")
        widths[match["key"]] = int(value) if re.fullmatch("[0-9]{1,18}", value) else value
    return text, widths


def widths_under(graph: Graph, spec: GraphSpec) -> dict[str, Any]:
    """Return the graph's `features`, `classes` and `assumed_widths` under a spec."""
    widths: dict[str, Any] = {}
    assumed = {}
    for name, default in ("features", DEFAULT_FEATURES), ("classes", DEFAULT_CLASSES):
        own = getattr(graph, name)
        chosen = own if name in graph.fixed_widths else getattr(spec, name)
        widths[name] = chosen or own or default
        if not chosen and (not own or own == graph.assumed_widths.get(name)):
            assumed[name] = default
    if assumed != graph.assumed_widths:
        widths["assumed_widths"] = assumed
    return widths


def _parse(spec: GraphSpec | Mapping[str, Any] | None) -> GraphSpec:
    if spec is None or isinstance(spec, GraphSpec):
        return spec or GraphSpec()
    if not isinstance(spec, Mapping):
        raise InputError(f"spec must be a dict such as {{'undirected': True}}, not {spec!r:.80}")
    keys = {str(key).removeprefix("graph."): value for key, value in spec.items()}
    return parse_spec(GraphSpec, keys, "graph")


def _from_text(text: str, spec: GraphSpec, seed: int) -> Graph:
    if _exists(text):
        return read_graph(Path(text).expanduser(), spec)
    kind, _, parameters = text.partition(":")
    if kind.lower() in GENERATORS:
        return generate(text, kind.lower(), parse_parameters(text, parameters), seed)
    if kind.lower() == STAND_IN:
        return stand_in(text, parameters, seed)
    if name := dataset_name(text):
        return load_dataset(name)
    if "://" in text:
        raise InputError(
            f"{text}: nocsim fetches only named data sets; download it, and give its path"
        )
    names = [*GENERATORS, STAND_IN, *DATASETS]
    nearest = difflib.get_close_matches(kind.lower(), names, n=1)
    fix = f"check the path, or did you mean '{nearest[0]}'?" if nearest else "check the path"
    if not nearest and Path(text).name == text and not Path(text).suffix:
        fix += f", or choose from {', '.join(names)}"
    raise InputError(f"{text or repr(text)}: no such file, data set or generator; {fix}")


def _exists(text: str) -> bool:
    """Whether the text is a path to read. Results saved with `--out cora` do not hide cora."""
    path = os.path.expanduser(text)  # noqa: PTH111
    is_name = dataset_name(text) or text.partition(":")[0].lower() in (*GENERATORS, STAND_IN)
    # Unlike Path.exists, this also answers for text that is too long to be a path.
    return os.path.exists(path) and not (is_name and Path(path, MANIFEST).exists())  # noqa: PTH110


def _with_isolated(graph: Graph, n_vertices: int) -> Graph:
    ids = graph.vertex_ids
    if graph.ids is None and graph.n_vertices == n_vertices:
        return graph
    if ids.dtype.kind != "i" or ids.min() < 0 or ids.max() >= n_vertices:
        raise InputError(
            f"setting graph.vertices = {n_vertices}: the ids of {graph.name} run from {ids[0]} to "
            f"{ids[-1]}, not within 0 to {n_vertices - 1}; raise or remove the setting"
        )
    edges = graph.in_edges.tocoo()
    return dataclasses.replace(
        graph,
        in_edges=Graph.from_edges(ids[edges.col], ids[edges.row], n_vertices).in_edges,
        ids=None,
        train_vertices=None if graph.train_vertices is None else np.sort(ids[graph.train_vertices]),
        notes=(*graph.notes, f"vertices are 0 to {n_vertices - 1}, as graph.vertices is set"),
    )
