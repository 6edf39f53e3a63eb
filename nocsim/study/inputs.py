"""Reading the arguments of a study: its graphs, wafers and mappers by name, and its settings."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from numbers import Number
from typing import Any

from nocsim.base.errors import InputError
from nocsim.base.progress import note
from nocsim.base.settings import Settings, Spec, split_settings
from nocsim.gnn import Workload, load_workload
from nocsim.graphs import Graph, split_widths
from nocsim.wafer import WaferSpec

DEFAULT_WAFER = "mesh:8x8"
PLAN = "plan"
"""In place of a mapper, this has the planner choose the mapper and the strategy."""


class _Unchosen(str):
    """A default that can be told from the same text given by the user."""


DEFAULT_MAPPER: str = _Unchosen("aster")


def chosen_mapper(mapper: Any, workload: Workload) -> Any:
    """Return the mapper that was given, or else the workload's, or else the default."""
    if mapper is None or mapper is DEFAULT_MAPPER:
        return workload.training.mapper or str(DEFAULT_MAPPER)
    return mapper


def is_plan(mapper: Any) -> bool:
    return isinstance(mapper, str) and mapper == PLAN


def name_of(source: Any, unnamed: str) -> str:
    """Return what tables call an input: the text that was given, or the object's `name`."""
    if isinstance(source, str | os.PathLike):
        return str(os.fspath(source))
    name = getattr(source, "name", None)
    return name if name and isinstance(name, str) else unnamed


def by_name(given: Any, role: str, name: Callable[[Any], str]) -> dict[str, Any]:
    """Return one input, a list of them or a dict of them, by name.

    Text that is given twice counts once. Objects that share a name are numbered.
    """
    if not _holds_inputs(given):
        given = [given]
    if not given:
        raise InputError(f"the list of {role}s is empty; give at least one")
    if isinstance(given, Mapping):
        return dict(given)
    named: dict[str, Any] = {}
    for source in given:
        label, count = name(source), 1
        while label in named and not (_is_text(source) and _is_text(named[label])):
            count += 1
            label = f"{name(source)} {count}"
        named[label] = source
    return named


def graphs_by_name(given: Any) -> dict[str, Any]:
    """Do as `by_name`, but take a list of edges for one graph."""
    is_edges = isinstance(given, list | tuple) and bool(given) and _is_vector(given[0])
    return by_name([given] if is_edges else given, "graph", lambda graph: name_of(graph, "graph"))


def note_one_way_graphs(graphs: Iterable[Graph]) -> None:
    """Tell the user of each graph file in which no edge has its reverse.

    Such a file is most often an undirected graph. Call this after all checks of the input, so that
    an error is the only message that the user sees.
    """
    for name, graph in {graph.name: graph for graph in graphs}.items():
        is_file = os.path.isfile(split_widths(name)[0])  # noqa: PTH113 (Path raises on long names)
        if is_file and 0 < graph.undirected.nnz == 2 * graph.n_edges:
            note(f"{name} is read as directed; --set graph.undirected=true adds the reverse edges")


def _holds_inputs(given: Any) -> bool:
    """Whether a list or dict holds several inputs. It may be one, such as a list of tiles."""
    if isinstance(given, Mapping):
        return all(isinstance(key, str) and key != "edge_index" for key in given)
    return isinstance(given, list | tuple) and not (given and isinstance(given[0], Number))


def _is_text(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _is_vector(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return not value or isinstance(value[0], Number | str)
    return getattr(value, "ndim", None) == 1


def split_workload(workload: Any, settings: Settings | None) -> tuple[Workload, dict[str, Any]]:
    """Return the workload with its settings applied, and the settings that are the wafer's."""
    for_wafer, for_workload = split_settings(dotted_settings(settings), WaferSpec, Workload)
    return load_workload(workload, for_workload), for_wafer


def dotted_settings(settings: Settings | None) -> dict[str, Any]:
    if not isinstance(settings, Mapping | None):
        raise InputError("settings must be a dict, such as {'router.vcs': 2}")
    return dict(dotted(settings or {}))


def dotted(sections: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the values of nested tables under keys such as `router.vcs`."""
    for key, value in sections.items():
        if isinstance(value, Mapping):
            yield from dotted(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def settings_of(*specs: Spec, defaults: bool = True) -> dict[str, Any]:
    """Return the settings that have a value by dotted key, with or without those at `defaults`."""
    dumps = (
        spec.model_dump(
            mode="json", exclude_none=True, exclude_defaults=not defaults, fallback=repr
        )
        for spec in specs
    )
    return {key: value for dump in dumps for key, value in dotted(dump)}
