"""A sweep's points, and the hashes that they and their placements are stored under."""

import functools
import hashlib
import json
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from nocsim import graphs, mapping, wafer
from nocsim.base.errors import InputError
from nocsim.base.plugins import split_reference
from nocsim.base.settings import Settings
from nocsim.base.version import MODEL_VERSION
from nocsim.gnn import Workload
from nocsim.io import MANIFEST
from nocsim.study.inputs import dotted_settings, settings_of, split_workload
from nocsim.study.sweeps.spec import SweepSpec
from nocsim.study.sweeps.store import Entry
from nocsim.wafer import Wafer

MAX_POINTS = 100_000

# Mappers see these only through the routes, so points that differ in no others share a placement.
_UNSEEN_BY_MAPPERS = (
    "router.vcs", "router.buffer_flits", "router.credit_cycles", "tile.clock_ghz", "energy.",
    "training.batches",
)  # fmt: skip
_FILE_SETTINGS = ("topology.file", "topology.function", "router.routing", "graph.train_vertices")


@dataclass(frozen=True)
class Source:
    """A graph, wafer or mapper, as it will be loaded."""

    located: str
    """Its name, with any file in it made absolute."""
    files: tuple[Path, ...]
    digest: str

    def check_unchanged(self) -> None:
        """What a file gives after an edit must not be stored under its old hash."""
        if _source_digest(map(_file_digest, self.files)) != self.digest:
            raise InputError(f"{self.located} changed while the sweep ran; run it again")


@dataclass(frozen=True, eq=False)
class Point:
    entry: Entry
    graph: Source
    wafer: Source
    mapper: Source
    workload: Workload
    wafer_settings: Settings
    settings: Mapping[str, Any]
    """All of them, with files named without their folders."""

    @property
    def graph_key(self) -> str:
        return _hash(self.graph.located, settings_of(self.workload.graph))

    @property
    def training_key(self) -> str:
        return _hash(self.graph.located, settings_of(self.workload), self.entry.seed)

    @property
    def wafer_key(self) -> str:
        return _hash(self.wafer.located, self.wafer_settings, self.entry.seed)

    def placement_key(self, built: Wafer) -> str:
        # Routing time counts in a wafer's geometry only beside links of different speeds.
        network = built.network
        speeds = network.link_latency_cycles, network.link_cycles_per_flit
        is_uniform = all(len(np.unique(speed)) < 2 for speed in speeds)
        unseen = _UNSEEN_BY_MAPPERS + ("router.routing_cycles",) * is_uniform
        seen = {key: value for key, value in self.settings.items() if not key.startswith(unseen)}
        names = self.entry.graph, self.entry.wafer, self.entry.mapper, self.entry.seed
        return _hash(names, self.entry.contents, seen, _routes_digest(built))


def list_points(spec: SweepSpec, fixed: Settings, folder: Path) -> list[Point]:
    """Check all that can be checked without building or loading, and list the points in order."""
    lists = [list(dict.fromkeys(names)) for names in (spec.graphs, spec.wafers, spec.mappers)]
    seeds = list(dict.fromkeys(spec.seeds))
    count = len(seeds) * math.prod(map(len, lists)) * math.prod(map(len, spec.vary.values()))
    if count > MAX_POINTS:
        raise InputError(f"{count:,} points are over the limit of {MAX_POINTS:,}; split the sweep")
    graph_names, wafer_names, mapper_names = lists
    sources = _Sources(folder)
    mappers = {name: sources.mapper(name) for name in mapper_names}
    workload_source = spec.workload and sources.locate(spec.workload)
    variations = []
    for values in product(*spec.vary.values()):
        varied = dict(zip(spec.vary, values, strict=True))
        settings = {key: sources.setting(key, value) for key, value in {**fixed, **varied}.items()}
        variations.append((varied, *split_workload(workload_source, settings)))

    points: dict[str, Point] = {}  # Two values can mean the same, as 2 and 2.0 do.
    for g, w, (varied, workload, for_wafer) in product(graph_names, wafer_names, variations):
        graph_source, wafer_source = sources.graph(g, workload), sources.wafer(w, for_wafer)
        wafer_spec = wafer.read_wafer_spec(wafer_source.located, for_wafer)
        settings = _without_folders(settings_of(wafer_spec, workload))
        shown = {key: settings.get(key, value) for key, value in varied.items()}
        for m, seed in product(mappers, seeds):
            inputs = {"graph": graph_source, "wafer": wafer_source, "mapper": mappers[m]}
            contents = {role: source.digest for role, source in inputs.items()}
            key = _hash((g, w, m, seed), contents, settings)
            entry = Entry(
                graph=g, wafer=w, mapper=m, seed=seed, varied=shown, key=key, contents=contents
            )
            points[key] = Point(
                entry, **inputs, workload=workload, wafer_settings=for_wafer, settings=settings
            )
    return list(points.values())


def anchored(workload: Any, settings: Settings | None) -> tuple[Any, dict[str, Any]]:
    """Make absolute the files that the caller names: those are in the working folder first."""
    here = _Sources(Path())
    if isinstance(workload, str | Path):
        workload = here.locate(str(workload))
    return workload, {k: here.setting(k, v) for k, v in dotted_settings(settings).items()}


class _Sources:
    """Finds files, first beside the sweep file, and reads each only once."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file_digest = functools.cache(_file_digest)

    def locate(self, name: str, may_be_folder: bool = False) -> str:
        """A folder named like a preset or a recipe must not hide it, nor a store a data set."""
        reference = split_reference(name)
        file, function = (reference[0], f":{reference[1]}") if reference else (Path(name), "")
        for path in (self._folder / file, file):
            if not name or not os.path.exists(path):  # noqa: PTH110 (pathlib raises on a long name)
                continue
            if not path.is_dir() or (may_be_folder and not (path / MANIFEST).exists()):
                return f"{path.resolve()}{function}"
        return name

    def setting(self, key: str, value: Any) -> Any:
        return self.locate(value) if key in _FILE_SETTINGS and isinstance(value, str) else value

    def graph(self, name: str, workload: Workload) -> Source:
        located = self.locate(name, may_be_folder=True)
        return self._source(located, graphs.input_files(located, workload.graph))

    def wafer(self, name: str, settings: Settings) -> Source:
        located = self.locate(name)
        return self._source(located, wafer.input_files(located, settings))

    def mapper(self, name: str) -> Source:
        located = name if name in mapping.MAPPERS else self.locate(name)
        mapping.check_mapper(located)
        return self._source(located, mapping.input_files(located))

    def _source(self, located: str, files: Iterable[Path]) -> Source:
        files = tuple(files)
        return Source(located, files, _source_digest(map(self._file_digest, files)))


def _file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None


def _source_digest(file_digests: Iterable[str]) -> str:
    return _hash(list(file_digests))


def _without_folders(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Files count by their contents, so a study can move to another folder with its store."""
    return {k: Path(v).name if k in _FILE_SETTINGS else v for k, v in settings.items()}


def _routes_digest(built: Wafer) -> str:
    routes = built.routes
    digest = hashlib.sha256(repr((routes.rule_of.shape, routes.first_states)).encode())
    vc_class = np.unique(routes.option_vcs, return_inverse=True)[1]
    options = routes.option_port, routes.option_state, vc_class
    for array in routes.rule_of, routes.rule_start, *options:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _hash(*parts: Any) -> str:
    text = json.dumps([MODEL_VERSION, *parts], sort_keys=True, default=repr)
    return hashlib.sha256(text.encode()).hexdigest()[:32]
