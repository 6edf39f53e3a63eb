"""Listing a sweep's points. A point is one graph, wafer, mapper, seed and set of settings."""

import functools
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from nocsim import graphs, mapping, wafer
from nocsim.base.errors import InputError
from nocsim.base.plugins import plugin_files, split_reference
from nocsim.base.settings import Settings
from nocsim.base.version import MAPPER_VERSIONS
from nocsim.gnn import Workload
from nocsim.io import MANIFEST
from nocsim.study.inputs import PLAN, dotted_settings, settings_of, split_workload
from nocsim.study.planning.choices import fixed_names, open_settings
from nocsim.study.sweeps.keys import (
    file_digest,
    hashed_settings,
    key_of,
    routes_digest,
    seen_by_mappers,
)
from nocsim.study.sweeps.spec import SweepSpec
from nocsim.study.sweeps.store import IndexEntry
from nocsim.wafer import Wafer

MAX_POINTS = 100_000

# Settings that may name a file. The file counts by its contents, and not by its folder.
_PLUG_IN_SETTINGS = {"training.dataflow": "dataflow", "training.all_reduce": "collective"}
_FILE_SETTINGS = (
    "topology.file", "topology.function", "router.routing", "graph.train_vertices",
    "training.mapper", *_PLUG_IN_SETTINGS,
)  # fmt: skip


@dataclass(frozen=True)
class SweepInput:
    """A graph, wafer, mapper or plug-in of a sweep, and the files that it is read from."""

    located: str
    """Its name, with any file in it made absolute."""
    files: tuple[Path, ...]
    file_digests: tuple[str, ...]
    version: int = 1
    """A built-in mapper's version, which rises when its placements change."""

    @property
    def digest(self) -> str:
        later_version = [self.version] if self.version > 1 else []
        return key_of([*self.file_digests, *later_version])

    def check_unchanged(self) -> None:
        """Refuse files that were edited since they were hashed: the key would not match them."""
        if tuple(map(file_digest, self.files)) != self.file_digests:
            raise InputError(f"{self.located} changed while the sweep ran; run it again")


@dataclass(frozen=True, eq=False)
class Point:
    """One run that a sweep asks for, before its inputs are loaded."""

    entry: IndexEntry
    graph: SweepInput
    wafer: SweepInput
    mapper: SweepInput
    workload: Workload
    wafer_settings: Settings
    settings: Mapping[str, Any]
    """Every setting, with files named without their folders."""
    hashed_settings: Mapping[str, Any]
    """Those that enter its key."""

    @property
    def graph_key(self) -> str:
        return key_of(self.graph.located, settings_of(self.workload.graph))

    @property
    def training_key(self) -> str:
        fixed = sorted(fixed_names(self.workload))
        return key_of(self.graph.located, settings_of(self.workload), fixed, self.entry.seed)

    @property
    def wafer_key(self) -> str:
        return key_of(self.wafer.located, self.wafer_settings, self.entry.seed)

    def placement_key(self, built: Wafer) -> str:
        if self.entry.mapper == PLAN:  # A plan depends on every setting.
            return self.entry.key
        names = self.entry.graph, self.entry.wafer, self.entry.mapper, self.entry.seed
        seen = seen_by_mappers(self.hashed_settings, built)
        return key_of(names, self.entry.contents, seen, routes_digest(built))


def list_points(spec: SweepSpec, fixed: Settings, folder: Path) -> list[Point]:
    """List the points in order, and check all that can be checked without loading their inputs."""
    lists = [list(dict.fromkeys(names)) for names in (spec.graphs, spec.wafers, spec.mappers)]
    seeds = list(dict.fromkeys(spec.seeds))
    count = len(seeds) * math.prod(map(len, lists)) * math.prod(map(len, spec.vary.values()))
    if count > MAX_POINTS:
        raise InputError(f"{count:,} points are over the limit of {MAX_POINTS:,}; split the sweep")
    graph_names, wafer_names, mapper_names = lists
    finder = _FileFinder(folder)
    mappers = {name: finder.mapper(name) for name in mapper_names}
    workload_source = spec.workload and finder.locate(spec.workload)
    variations = []
    for values in product(*spec.vary.values()):
        varied = dict(zip(spec.vary, values, strict=True))
        settings = {key: finder.setting(key, value) for key, value in {**fixed, **varied}.items()}
        variations.append((varied, *split_workload(workload_source, settings)))
    if "mappers" not in spec.model_fields_set:  # As in `compare`, the workload's joins the usual.
        own = (workload.training.mapper for _, workload, _ in variations)
        mappers |= {name: finder.mapper(name) for name in dict.fromkeys(own) if name}

    points: dict[str, Point] = {}  # Two values can mean the same, as 2 and 2.0 do.
    for g, w, (varied, workload, for_wafer) in product(graph_names, wafer_names, variations):
        graph_input, wafer_input = finder.graph(g, workload), finder.wafer(w, for_wafer)
        specs = wafer.read_wafer_spec(wafer_input.located, for_wafer), workload
        settings = _without_folders(settings_of(*specs))
        hashed = _without_folders(hashed_settings(*specs))
        shown = {key: settings.get(key, value) for key, value in varied.items()}
        plug_ins = finder.plug_ins(workload)
        for m, seed in product(mappers, seeds):
            inputs = {"graph": graph_input, "wafer": wafer_input, "mapper": mappers[m]}
            contents = {role: each.digest for role, each in (inputs | plug_ins).items()}
            # The planner leaves alone a setting that was given, even at its default.
            fixed_for_plan = sorted(fixed_names(workload)) if m == PLAN else []
            key = key_of((g, w, m, seed), contents, hashed, *fixed_for_plan)
            left_open = open_settings(workload) if m == PLAN else []
            entry = IndexEntry(
                graph=g, wafer=w, mapper=m, seed=seed, varied=shown, key=key, contents=contents,
                before_planning={name: settings.get(name) for name in left_open},
            )  # fmt: skip
            points[key] = Point(
                entry, **inputs, workload=workload, wafer_settings=for_wafer, settings=settings,
                hashed_settings=hashed,
            )  # fmt: skip
    return list(points.values())


def with_absolute_files(workload: Any, settings: Settings | None) -> tuple[Any, dict[str, Any]]:
    """Find the files that the caller names in the working folder, and make their paths absolute."""
    here = _FileFinder(Path())
    if isinstance(workload, str | Path):
        workload = here.locate(str(workload))
    return workload, {k: here.setting(k, v) for k, v in dotted_settings(settings).items()}


class _FileFinder:
    """Finds files, first in `folder` and then in the working folder, and hashes each only once."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file_digest = functools.cache(file_digest)
        self._plugin_files = functools.cache(plugin_files)

    def locate(self, name: str, may_be_folder: bool = False) -> str:
        """Return the name with its file's absolute path, or as it is if there is no such file."""
        reference = split_reference(name)
        file, function = (reference[0], f":{reference[1]}") if reference else (Path(name), "")
        for path in (self._folder / file, file):
            if not name or not os.path.exists(path):  # noqa: PTH110 (pathlib raises on a long name)
                continue
            # A folder of results may be named after a preset, a recipe or a data set.
            if not path.is_dir() or (may_be_folder and not (path / MANIFEST).exists()):
                return f"{path.resolve()}{function}"
        return name

    def setting(self, key: str, value: Any) -> Any:
        if key not in _FILE_SETTINGS or not isinstance(value, str):
            return value
        is_name = key in _PLUG_IN_SETTINGS and not split_reference(value)
        is_name |= key == "training.mapper" and value in (*mapping.MAPPERS, PLAN)
        return value if is_name else self.locate(value)

    def graph(self, name: str, workload: Workload) -> SweepInput:
        located = self.locate(name, may_be_folder=True)
        if located == name:  # The file's name may be followed by the graph's own widths.
            file = graphs.split_widths(name)[0]
            located = self.locate(file, may_be_folder=True) + name.removeprefix(file)
        return self._input(located, graphs.input_files(located, workload.graph))

    def wafer(self, name: str, settings: Settings) -> SweepInput:
        located = self.locate(name)
        return self._input(located, wafer.input_files(located, settings))

    def mapper(self, name: str) -> SweepInput:
        if name == PLAN:
            return self._input(name, [], sum(MAPPER_VERSIONS.values()))
        located = name if name in mapping.MAPPERS else self.locate(name)
        mapping.check_mapper(located)
        return self._input(located, mapping.input_files(located), MAPPER_VERSIONS.get(name, 1))

    def plug_ins(self, workload: Workload) -> dict[str, SweepInput]:
        """Return the dataflow, all-reduce and `training.mapper` that are the user's, by name."""
        settings = settings_of(workload)
        files = {
            settings[key]: self._plugin_files(kind, settings[key])
            for key, kind in _PLUG_IN_SETTINGS.items()
            if key in settings
        }
        if mapper := workload.training.mapper:
            files[mapper] = mapping.input_files(mapper)
        return {Path(text).name: self._input(text, own) for text, own in files.items() if own}

    def _input(self, located: str, files: Iterable[Path], version: int = 1) -> SweepInput:
        files = tuple(files)
        return SweepInput(located, files, tuple(map(self._file_digest, files)), version)


def _without_folders(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Name files without their folders, so that a study can be moved together with its store."""
    return {k: Path(v).name if k in _FILE_SETTINGS else v for k, v in settings.items()}
