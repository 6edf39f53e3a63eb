"""Mappers compared on the same batches, and the single run that is the smallest comparison."""

import dataclasses
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from numbers import Integral
from typing import Any

from nocsim.base.errors import InputError, NotApplicableError, suggest
from nocsim.base.parallel import check_jobs, map_jobs
from nocsim.base.seeds import rng_for
from nocsim.base.settings import Settings
from nocsim.engine.simulation import check_engine as check_engine
from nocsim.gnn import Workload
from nocsim.gnn.sampling.external import as_minibatches
from nocsim.graphs import DEFAULT_GRAPH, load_graph
from nocsim.mapping import DEFAULT_MAPPERS, MAPPERS, check_mapper, mapper_name
from nocsim.study.inputs import (
    DEFAULT_MAPPER,
    DEFAULT_WAFER,
    by_name,
    graphs_by_name,
    name_of,
    note_one_way_graphs,
    split_workload,
)
from nocsim.study.measurement import Measured, gather_run, measure
from nocsim.study.results import Comparison
from nocsim.study.runs import Case, Run, Skipped
from nocsim.study.training import Mapped, Training
from nocsim.wafer import Wafer, build_wafer

DEMO_WAFERS = (DEFAULT_WAFER, "torus:8x8")
MAX_REPEATS = 1000


@dataclass(frozen=True, eq=False)
class Job:
    """A case with its inputs loaded."""

    case: Case
    training: Training
    wafer: Wafer
    mapper: Any

    def place(self) -> Mapped:
        mapped = self.training.place(self.mapper, self.wafer)
        mapped.warn_of_overflow(self.case)
        return mapped


def compare(
    graph: Any = None,
    wafer: Any = None,
    mappers: Any = None,
    *,
    workload: Any = None,
    settings: Settings | None = None,
    seed: int = 0,
    repeats: int = 1,
    batches: Iterable[Any] | None = None,
    profile_batches: Iterable[Any] | None = None,
    baseline: str | None = None,
    engine: str | None = None,
    jobs: int = 1,
    keep_results: bool = True,
) -> Comparison:
    """Place each graph on each wafer with each mapper, and time them all on the same batches.

    `graph`, `wafer` and `mappers` each take what `run` takes, a list of those, or a dict from
    names to those. With neither graph nor wafer, a generated graph goes on a mesh and a torus.
    A mapper that does not apply is listed in `skipped`.

    `repeats` runs it all for that many seeds, from `seed` up. Speed-ups are over `baseline`, by
    default mini-cut or else the first mapper. `keep_results=False` saves memory by dropping each
    run's `step` and `exchange`.
    """
    if wafer is None:
        wafer = DEMO_WAFERS if graph is None else DEFAULT_WAFER
    named_mappers = _mappers_by_name(DEFAULT_MAPPERS if mappers is None else mappers)
    check_baseline(baseline, named_mappers)
    check_engine(engine)
    check_jobs(jobs)
    todo = _load_jobs(
        graphs_by_name(DEFAULT_GRAPH if graph is None else graph),
        by_name(wafer, "wafer", lambda source: name_of(source, "wafer")),
        named_mappers,
        *split_workload(workload, settings),
        seeds=_seeds(seed, repeats),
        batches=batches,
        profile_batches=profile_batches,
    )
    runs, skipped = _do_jobs(todo, engine, jobs, keep_results)
    return Comparison(runs, skipped, baseline or "")


def run(
    graph: Any = None,
    wafer: Any = DEFAULT_WAFER,
    mapper: Any = DEFAULT_MAPPER,
    *,
    workload: Any = None,
    settings: Settings | None = None,
    seed: int = 0,
    batches: Iterable[Any] | None = None,
    profile_batches: Iterable[Any] | None = None,
    engine: str | None = None,
    jobs: int = 1,
) -> Run:
    """Place a graph on a wafer, and simulate a training step for each batch.

    `graph` is a file, data-set name, generator, SciPy matrix, NetworkX graph, `edge_index` or PyG
    or DGL object. `wafer` is a short form, preset, file, NetworkX graph or `Wafer`. `mapper` is a
    name, function, `file.py:function`, placement file, `Placement` or array of tiles. `workload`
    is a file, recipe name or `Workload`, and `settings` a dict such as `{"router.vcs": 2}`.

    `batches` are timed in place of sampled ones, `jobs` of them side by side. Mappers expect the
    traffic of the workload's sampler or, if given, of `profile_batches`, which should be others.
    """
    check_engine(engine)
    check_jobs(jobs)
    job = load_job(graph, wafer, mapper, workload, settings, seed, batches, profile_batches)
    runs, _ = _do_jobs([job], engine, jobs, keep_results=True)
    return runs[0]


def load_job(
    graph: Any,
    wafer: Any,
    mapper: Any,
    workload: Any = None,
    settings: Settings | None = None,
    seed: int = 0,
    batches: Iterable[Any] | None = None,
    profile_batches: Iterable[Any] | None = None,
) -> Job:
    """Load and check the inputs of one run."""
    for role, given in ("graph", graph), ("wafer", wafer), ("mapper", mapper):
        if isinstance(given, list | tuple) and any(map(_is_name_or_function, given[:1])):
            raise InputError(f"a run takes one {role}, not a list; nocsim.compare takes several")
    graph = DEFAULT_GRAPH if graph is None else graph
    (job,) = _load_jobs(
        {name_of(graph, "graph"): graph},
        {name_of(wafer, "wafer"): wafer},
        {mapper_name(mapper): mapper},
        *split_workload(workload, settings),
        seeds=_seeds(seed, 1),
        batches=batches,
        profile_batches=profile_batches,
    )
    return job


def check_baseline(baseline: str | None, mappers: Iterable[str]) -> None:
    if baseline and baseline not in mappers:
        mend = suggest(str(baseline), mappers)
        raise InputError(f"baseline '{baseline}' is not one of the mappers; {mend}")


def _seeds(seed: int, repeats: int) -> range:
    rng_for(seed)  # It refuses a bad seed.
    if not isinstance(repeats, Integral) or not 1 <= repeats <= MAX_REPEATS:
        raise InputError(f"repeats must be a whole number from 1 to {MAX_REPEATS}, not {repeats!r}")
    return range(seed, seed + repeats)


def _mappers_by_name(mappers: Any) -> dict[str, Any]:
    if isinstance(mappers, str):
        mappers = split_mappers(mappers)
    return by_name(mappers, "mapper", mapper_name)


def split_mappers(text: str) -> list[str]:
    """Split `a,b`, unless the comma is part of a file's name."""
    if os.path.isfile(text) or os.path.isfile(text.rpartition(":")[0]):  # noqa: PTH113
        return [text]
    return [name.strip() for name in text.split(",") if name.strip()]


def _load_jobs(
    graphs: Mapping[str, Any],
    wafers: Mapping[str, Any],
    mappers: Mapping[str, Any],
    workload: Workload,
    wafer_settings: Settings,
    seeds: Sequence[int],
    batches: Iterable[Any] | None,
    profile_batches: Iterable[Any] | None,
) -> list[Job]:
    """Load every input, the quickest first, so that a bad one is refused before long work."""
    for mapper in mappers.values():
        check_mapper(mapper)
    if (batches is not None or profile_batches is not None) and len(graphs) > 1:
        raise InputError("batches belong to one graph; compare the graphs one at a time")
    built = {
        (name, seed): build_wafer(source, wafer_settings, seed=seed)
        for seed in seeds
        for name, source in wafers.items()
    }
    trainings = {}
    for name, source in graphs.items():
        graph = load_graph(source, workload.graph, seed=seeds[0])
        own = [
            None if given is None else as_minibatches(given, graph, workload)
            for given in (batches, profile_batches)
        ]
        for seed in seeds:
            if graph.synthetic and seed != seeds[0]:
                graph = load_graph(source, workload.graph, seed=seed)
            named = dataclasses.replace(graph, name=name)
            trainings[name, seed] = Training(named, workload, seed, *own)
    return [
        Job(Case(graph=g, wafer=w, mapper=m, seed=s), trainings[g, s], built[w, s], mappers[m])
        for g, w, m, s in product(graphs, wafers, mappers, seeds)
    ]


def _do_jobs(
    todo: Sequence[Job], engine: str | None, jobs: int, keep_results: bool
) -> tuple[tuple[Run, ...], tuple[Skipped, ...]]:
    n_batches = {job: len(job.training.batches) for job in todo}
    reasons: dict[Job, str] = {}
    mapped: dict[Job, Mapped] = {}
    measured: dict[tuple[Job, int], Measured] = {}

    def place_one(job: Job) -> None:
        try:
            mapped[job] = job.place()
        except NotApplicableError as error:
            reasons[job] = str(error)

    def measure_one(item: tuple[Job, int]) -> None:
        job, batch = item
        measured[item] = measure(
            job.training, batch, mapped[job].placement, job.wafer, engine, keep_results
        )

    # A user's own mapper or file is the likeliest to be refused, so those go first.
    map_jobs(place_one, sorted(todo, key=_is_built_in), jobs, "placing")
    placed = [job for job in todo if job in mapped]
    if not placed:
        raise NotApplicableError("\n".join(dict.fromkeys(reasons[job] for job in todo)))
    steps = [(job, batch) for job in placed for batch in range(n_batches[job])]
    map_jobs(measure_one, steps, jobs, "timing steps")
    note_one_way_graphs(job.training.graph for job in placed)

    def gathered(job: Job) -> Run:
        batches = [measured[job, batch] for batch in range(n_batches[job])]
        return gather_run(job.case, job.training, job.wafer, mapped[job], batches)

    skipped = (Skipped(**job.case.case(), reason=reasons[job]) for job in todo if job in reasons)
    return tuple(map(gathered, placed)), tuple(skipped)


def _is_name_or_function(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) or callable(source)


def _is_built_in(job: Job) -> bool:
    return isinstance(job.mapper, str) and job.mapper in MAPPERS
