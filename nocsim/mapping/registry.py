"""Finds a mapper from a name, an entry point, a file or a function."""

import functools
import importlib
import inspect
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nocsim.base.errors import InputError
from nocsim.base.plugins import (
    call_plugin,
    installed_plugins,
    load_plugin,
    plugin_files,
    plugin_name,
    split_reference,
)
from nocsim.gnn import Placement, read_placement
from nocsim.mapping.problem import Mapper, MappingProblem, private_copy

# For each name: the module in `mappers/`, the function in it, and the mapper's own dataflow.
_BUILT_IN = {
    "mini-cut": ("baselines", "map_mini_cut", "pull"),
    "scalagraph": ("baselines", "map_scalagraph", "row-column"),
    "chunk-v": ("baselines", "map_chunk_v", "pull"),
    "chunk-e": ("baselines", "map_chunk_e", "pull"),
    "aster": ("aster", "map_aster", "pull"),
    "congestion": ("congestion", "map_congestion", "cover"),
    "random": ("baselines", "map_random", "pull"),
    "scotch": ("external", "map_scotch", "pull"),
    "mt-kahypar": ("external", "map_mtkahypar", "pull"),
}
_OTHER_SPELLINGS = {"mtkahypar": "mt-kahypar"}

MAPPERS = tuple(_BUILT_IN)
DEFAULT_MAPPERS = ("mini-cut", "scalagraph", "chunk-v", "chunk-e", "aster", "congestion")


class LoadedMapper(NamedTuple):
    """A mapper that is ready to call with a problem, and the dataflow that it uses by default."""

    function: Mapper
    dataflow: str = "pull"


def mapper_name(mapper: Any) -> str:
    """Return what tables call a mapper: text as it was given, or a function's name."""
    if isinstance(mapper, str | os.PathLike):
        return str(os.fspath(mapper))
    return plugin_name(mapper) if callable(mapper) else "placement"


def check_mapper(mapper: Any) -> None:
    """Refuse a mapper that cannot be loaded. Call this before long work."""
    load_mapper(mapper)


def input_files(mapper: Any) -> list[Path]:
    """Return the user's files that a mapper's answer depends on."""
    if not isinstance(mapper, str | os.PathLike) or _built_in_name(mapper):
        return []
    text = mapper_name(mapper)
    return [Path(text)] if _names_placement_file(mapper) else plugin_files("mapper", text)


def load_mapper(mapper: Any) -> LoadedMapper:
    """Load a mapper that is given in any of the forms that `place` takes."""
    if name := _built_in_name(mapper):
        module, function, dataflow = _BUILT_IN[name]
        functions = importlib.import_module(f"nocsim.mapping.mappers.{module}")
        return LoadedMapper(getattr(functions, function), dataflow)
    if isinstance(mapper, str | os.PathLike):
        return _load_text(mapper)
    if callable(mapper):
        return _wrap_plugin(mapper, mapper_name(mapper))
    if isinstance(mapper, Placement | Sequence) or hasattr(mapper, "__array__"):
        return LoadedMapper(lambda _problem: mapper)
    raise InputError(
        f"a mapper is a name, a function, a file or an array of tiles, not {type(mapper).__name__}"
    )


def _built_in_name(mapper: Any) -> str | None:
    name = _OTHER_SPELLINGS.get(mapper, mapper) if isinstance(mapper, str) else None
    return name if name in _BUILT_IN else None


def _load_text(mapper: str | os.PathLike[str]) -> LoadedMapper:
    """Load a placement file, `file.py:function`, or the name of an entry point."""
    text = mapper_name(mapper)
    if _names_placement_file(mapper):
        if not os.path.isfile(text):  # noqa: PTH113 (pathlib raises on a name that is too long)
            raise InputError(f"mapper {text}: no such placement file; check the path")
        return LoadedMapper(functools.partial(_read_placement, text))
    if text.lower() == "metis" and text not in installed_plugins("mapper"):
        raise InputError(f"no mapper '{text}'; METIS is called mini-cut")
    return _wrap_plugin(load_plugin("mapper", text, _BUILT_IN), text)


def _names_placement_file(mapper: str | os.PathLike[str]) -> bool:
    """Return whether the text is a path, and is neither Python code nor an entry point's name."""
    text = mapper_name(mapper)
    if split_reference(text) or text.endswith(".py"):
        return False
    if not isinstance(mapper, str):
        return True
    looks_like_path = bool(Path(text).suffix) or len(Path(text).parts) > 1
    is_path = looks_like_path or os.path.isfile(text)  # noqa: PTH113
    return is_path and text not in installed_plugins("mapper")


def _read_placement(path: str, problem: MappingProblem) -> Placement:
    """Read a placement file. A tile that is only idle is refused later, with the true reason."""
    return read_placement(path, problem.graph, problem.wafer.network.tile_is_endpoint)


def _wrap_plugin(function: Mapper, name: str) -> LoadedMapper:
    """Wrap a user's mapper, so that it gets a copy of the problem and its errors name it."""
    wants_rng = _wants_rng(function, name)

    def call(problem: MappingProblem) -> Any:
        problem = private_copy(problem)
        keywords = {"rng": problem.rng} if wants_rng else {}
        return call_plugin(f"mapper {name}", function, problem, **keywords)

    return LoadedMapper(call)


def _wants_rng(function: Mapper, name: str) -> bool:
    """Return whether a mapper takes the keyword `rng`. Refuse one with other arguments."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return False
    keywords = {"rng": np.random.default_rng(0)} if "rng" in signature.parameters else {}
    try:
        signature.bind(None, **keywords)
    except TypeError:
        raise InputError(
            f"mapper {name} takes {signature}; it must take (problem) or (problem, *, rng)"
        ) from None
    return bool(keywords)
