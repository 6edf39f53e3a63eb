"""Reading a sweep file, which lists the graphs, wafers, mappers, seeds and settings to combine."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, field_validator

from nocsim.base.errors import InputError, suggest
from nocsim.base.settings import Settings, Spec, Whole, parse_spec
from nocsim.gnn import Workload
from nocsim.graphs import DEFAULT_GRAPH
from nocsim.io import read_toml
from nocsim.mapping import DEFAULT_MAPPERS
from nocsim.study.inputs import DEFAULT_WAFER, dotted
from nocsim.wafer import WaferSpec

_SECTIONS = (*WaferSpec.model_fields, *Workload.model_fields)


def _as_list(value: Any) -> Any:
    """Let one value stand for a list of one, and a path for its text."""
    items = [value] if isinstance(value, str | int | Path) else value
    if not isinstance(items, list | tuple | range):
        return value
    return [str(item) if isinstance(item, Path) else item for item in items]


Names = Annotated[tuple[str, ...], BeforeValidator(_as_list), Field(min_length=1)]
Seeds = Annotated[
    tuple[Annotated[Whole, Field(ge=0)], ...], BeforeValidator(_as_list), Field(min_length=1)
]


class SweepSpec(Spec):
    graphs: Names = (DEFAULT_GRAPH,)
    wafers: Names = (DEFAULT_WAFER,)
    mappers: Names = DEFAULT_MAPPERS
    seeds: Seeds = (0,)
    workload: str | None = None
    baseline: str | None = None
    vary: dict[str, Annotated[tuple[Any, ...], Field(min_length=1)]] = Field(default_factory=dict)

    @field_validator("vary", mode="before")
    @classmethod
    def _flatten(cls, vary: Any) -> Any:
        """TOML reads a dotted key without quotes as a table within a table."""
        return dict(dotted(vary)) if isinstance(vary, Mapping) else vary

    @field_validator("workload", mode="before")
    @classmethod
    def _path_as_text(cls, workload: Any) -> Any:
        return str(workload) if isinstance(workload, Path) else workload


def read_sweep(
    source: str | Path | Mapping[str, Any], overrides: Mapping[str, Any], settings: Settings
) -> tuple[SweepSpec, dict[str, Any]]:
    """Return a sweep's lists, and the settings that all its points share.

    Those are the file's own sections, with `settings` laid over them. `overrides` replaces
    top-level keys of the file.
    """
    if not isinstance(source, str | os.PathLike | Mapping):
        raise InputError(f"a sweep is a TOML file or a dict of its keys, not {source!r:.80}")
    data = dict(source) if isinstance(source, Mapping) else read_toml(source)
    where = source_name(source)
    sections = {key: data.pop(key) for key in _SECTIONS if isinstance(data.get(key), Mapping)}
    for key in data:
        if key not in SweepSpec.model_fields:
            known = [*SweepSpec.model_fields, *(name for name in _SECTIONS if name != key)]
            raise InputError(f"{where}: {key}: unknown key; {suggest(str(key), known)}")
    spec = parse_spec(SweepSpec, {**data, **overrides}, where)
    fixed = dict(dotted(sections)) | dict(settings)
    for key in spec.vary.keys() & fixed.keys():
        raise InputError(f"{where}: {key} is both varied and set; remove one of the two")
    return spec, fixed


def source_name(source: str | Path | Mapping[str, Any]) -> str:
    return "sweep" if isinstance(source, Mapping) else str(source)
