"""Finds a mapper from a name, an entry point, a file or a function."""

import functools
import importlib
import inspect
import os
import signal
import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

import numpy as np

from nocsim.base.errors import InputError, NocsimError, NotApplicableError, suggest
from nocsim.base.plugins import load_function, split_reference
from nocsim.gnn import Placement, read_placement
from nocsim.mapping.problem import Mapper, MappingProblem, private_copy

ENTRY_POINT_GROUP = "nocsim.mappers"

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


@dataclass(frozen=True)
class LoadedMapper:
    """A mapper that is ready to call with a problem, and the dataflow that it uses by default."""

    function: Mapper
    dataflow: str = "pull"


def mapper_name(mapper: Any) -> str:
    """Return what tables call a mapper: text as it was given, or a function's name."""
    if isinstance(mapper, str | os.PathLike):
        return str(os.fspath(mapper))
    if isinstance(mapper, functools.partial) and not hasattr(mapper, "__name__"):
        return mapper_name(mapper.func)
    if callable(mapper):
        return str(getattr(mapper, "__name__", type(mapper).__name__))
    return "placement"


def check_mapper(mapper: Any) -> None:
    """Refuse a mapper that cannot be loaded. Call this before long work."""
    resolve(mapper)


def input_files(mapper: Any) -> list[Path]:
    """Return the user's files that a mapper's answer depends on."""
    if not isinstance(mapper, str | os.PathLike) or _built_in_name(mapper):
        return []
    text = mapper_name(mapper)
    if reference := split_reference(text):
        return [reference[0]]
    if isinstance(mapper, str) and text in _installed():
        source = inspect.getmodule(_load_entry_point(_installed()[text]))
        return [Path(source.__file__)] if source and source.__file__ else []
    return [Path(text)]


def resolve(mapper: Any) -> LoadedMapper:
    """Load a mapper that is given in any of the forms that `place` takes."""
    if name := _built_in_name(mapper):
        module, function, dataflow = _BUILT_IN[name]
        functions = importlib.import_module(f"nocsim.mapping.mappers.{module}")
        return LoadedMapper(getattr(functions, function), dataflow)
    if isinstance(mapper, str | os.PathLike):
        return _resolve_text(mapper_name(mapper), may_be_name=isinstance(mapper, str))
    if callable(mapper):
        return _plug_in(mapper, mapper_name(mapper))
    if isinstance(mapper, Placement | Sequence) or hasattr(mapper, "__array__"):
        return LoadedMapper(lambda _problem: mapper)
    raise InputError(
        f"a mapper is a name, a function, a file or an array of tiles, not {type(mapper).__name__}"
    )


def _built_in_name(mapper: Any) -> str | None:
    name = _OTHER_SPELLINGS.get(mapper, mapper) if isinstance(mapper, str) else None
    return name if name in _BUILT_IN else None


def _resolve_text(text: str, may_be_name: bool) -> LoadedMapper:
    if reference := split_reference(text):
        return _plug_in(load_function(*reference), text)
    installed = _installed()
    if may_be_name and text in installed:
        return _plug_in(_load_entry_point(installed[text]), text)
    if text.endswith(".py"):
        raise InputError(f"mapper {text}: name the function too, as in {text}:my_mapper")
    if os.path.isfile(text):  # noqa: PTH113 (pathlib raises on a name that is too long)
        return LoadedMapper(functools.partial(_read_placement, text))
    if not may_be_name or Path(text).suffix or len(Path(text).parts) > 1:
        raise InputError(f"mapper {text}: no such placement file; check the path")
    fix = suggest(text, [*_BUILT_IN, *installed])
    if text.lower() == "metis":
        fix = "METIS is called mini-cut"
    elif ":" in text:
        fix = f"for a function in a file, write {text.replace(':', '.py:', 1)}"
    raise InputError(f"no mapper '{text}'; {fix}")


def _read_placement(path: str, problem: MappingProblem) -> Placement:
    return read_placement(path, problem.graph, problem.wafer.network.tile_alive)


def _installed() -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=ENTRY_POINT_GROUP)}


def _load_entry_point(point: EntryPoint) -> Mapper:
    try:
        function: Mapper = point.load()
    except Exception as error:
        raise InputError(
            f"mapper {point.name}: loading {point.value} raised {type(error).__name__}: {error}"
        ) from error
    if not callable(function):
        raise InputError(f"mapper {point.name}: {point.value} is not a function")
    return function


def _plug_in(function: Mapper, name: str) -> LoadedMapper:
    """Wrap a user's mapper, so that it gets a copy of the problem and its errors name it."""
    wants_rng = _wants_rng(function, name)

    def call(problem: MappingProblem) -> Any:
        problem = private_copy(problem)
        try:
            return function(problem, **({"rng": problem.rng} if wants_rng else {}))
        except NocsimError as error:
            # A comparison names the mapper when it skips one.
            if not isinstance(error, NotApplicableError):
                error.args = (f"mapper {name}{_where(error)}: {error}",)
            raise
        except SystemExit as error:
            if error.code == 128 + signal.SIGTERM:  # Raised for that signal, not by the mapper.
                raise
            raise InputError(
                f"mapper {name} called exit({error.code!r}){_where(error)}; return the tiles"
            ) from error
        except Exception as error:
            raise InputError(
                f"mapper {name} raised {type(error).__name__}{_where(error)}: {error}"
            ) from error

    return LoadedMapper(call)


def _wants_rng(function: Mapper, name: str) -> bool:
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


def _where(error: BaseException) -> str:
    """Return the last line that ran in the user's own file, as text for a message."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    return f" at {own[-1].filename}, line {own[-1].lineno}" if own else ""
