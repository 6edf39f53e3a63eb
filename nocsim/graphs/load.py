"""One way in for every kind of graph."""

import dataclasses
import os
from pathlib import Path
from typing import Any

from scipy import sparse

from nocsim.base.errors import InputError
from nocsim.graphs.build import from_matrix
from nocsim.graphs.generators import GENERATORS, generate, parse_parameters
from nocsim.graphs.graph import Graph
from nocsim.graphs.spec import DEFAULT_CLASSES, DEFAULT_FEATURES, GraphSpec


def load_graph(source: Any, spec: GraphSpec | None = None, *, seed: int = 0) -> Graph:
    """Return the graph that a path, data-set name, generator or object stands for."""
    spec = spec or GraphSpec()
    if isinstance(source, Graph):
        graph = source
    elif isinstance(source, str | os.PathLike):
        text = os.fspath(source)
        kind, _, parameters = text.partition(":")
        if kind in GENERATORS:
            graph = generate(text, kind, parse_parameters(text, parameters), seed)
        elif Path(text).is_file():
            graph = from_matrix(text, sparse.load_npz(text), [])
        else:
            raise InputError(f"{text}: no such file; check the path")
        graph = dataclasses.replace(graph, name=text)
    else:
        graph = from_matrix("graph", source, [])
    return dataclasses.replace(
        graph,
        in_edges=graph.undirected if spec.undirected else graph.in_edges,
        features=spec.features or graph.features or DEFAULT_FEATURES,
        classes=spec.classes or graph.classes or DEFAULT_CLASSES,
    )


def input_files(source: Any, spec: GraphSpec | None = None) -> list[Path]:
    """Return the user's files that `load_graph` would read."""
    return [Path(source)] if isinstance(source, str | Path) and Path(source).is_file() else []
