"""Running a sweep: reuse the points (runs) that its store has, and send the others to Dask."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nocsim.base.errors import InputError, NocsimError, NotApplicableError
from nocsim.base.parallel import check_jobs
from nocsim.base.progress import progress
from nocsim.base.settings import Settings
from nocsim.engine.simulation import check_engine
from nocsim.graphs import Graph, load_graph
from nocsim.study.compare_mappers import check_baseline
from nocsim.study.inputs import note_one_way_graphs
from nocsim.study.results import Comparison
from nocsim.study.runs import Run, Skipped
from nocsim.study.sweeps.cluster import connect, require_dask
from nocsim.study.sweeps.dispatch import LoadedPoint, Outcome, dispatch
from nocsim.study.sweeps.points import Point, list_points, with_absolute_files
from nocsim.study.sweeps.spec import read_sweep, source_name
from nocsim.study.sweeps.store import Store
from nocsim.wafer import Wafer, build_wafer

if TYPE_CHECKING:
    from distributed import Client

_DEFAULT_STORES = Path("nocsim-sweeps")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Sweep(Comparison):
    """A sweep's points. `done`, `reused` and `failed` add up to their number."""

    store: Path
    done: int
    """Points that were run now."""
    reused: int

    @property
    def failed(self) -> int:
        """Points with no result. `skipped` has the reasons, and the next sweep tries them again."""
        return len(self.skipped)


def default_store(source: str | Path | Mapping[str, Any]) -> Path:
    return _DEFAULT_STORES / Path(source_name(source)).stem


def sweep(
    source: str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    *,
    scheduler: "str | Client | None" = None,
    jobs: int | None = None,
    workload: str | Path | None = None,
    settings: Settings | None = None,
    seed: int | None = None,
    engine: str | None = None,
) -> Sweep:
    """Run each point of a sweep file, or of a dict with its keys, that the store `out` lacks.

    `scheduler` is a Dask scheduler's address or a Dask client. Without one, `jobs` local workers
    start, by default one for each core. `workload`, `settings` and `seed` override the file.
    """
    check_engine(engine)
    check_jobs(jobs)
    workload, settings = with_absolute_files(workload, settings)
    overrides = {k: v for k, v in {"seeds": seed, "workload": workload}.items() if v is not None}
    spec, fixed = read_sweep(source, overrides, settings)
    with _naming(source):
        check_baseline(spec.baseline, spec.mappers)
        points = list_points(spec, fixed, Path(source_name(source)).parent)
    store = Store(default_store(source) if out is None else out)
    store.check()

    outcomes: dict[Point, Run | Skipped] = {**_stored_runs(points, store)}
    todo = [point for point in points if point not in outcomes]
    if todo:
        require_dask()
    with _naming(source):
        loaded, unbuilt = _load(todo)
    # Nothing is written until the graphs have loaded and the cluster has answered.
    with connect(scheduler, jobs, len(loaded)) if loaded else nullcontext() as client:
        store.register([point.entry for point in points])
        note_one_way_graphs(
            dataclasses.replace(graph, name=point.graph.located)
            for graph, point in {each.graph: each.point for each in loaded}.items()
        )
        for point in {each.point.training_key: each.point for each in loaded}.values():
            point.workload.training.warn_of_unused_settings()
        finishing = dispatch(client, loaded, store, engine) if loaded else ()
        with progress("sweeping", len(todo)) as advance:
            for point, outcome in chain(unbuilt, finishing):
                outcomes[point] = _record(point, outcome, store)
                advance(1)
    runs = tuple(run for point in points if isinstance(run := outcomes[point], Run))
    skipped = tuple(case for point in points if isinstance(case := outcomes[point], Skipped))
    done, reused = len(todo) - len(skipped), len(points) - len(todo)
    return Sweep(runs, skipped, spec.baseline or "", store=store.folder, done=done, reused=reused)


@contextmanager
def _naming(source: str | Path | Mapping[str, Any]) -> Iterator[None]:
    """Put the sweep file's name in front of any message about bad input."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source_name(source)}: {error}") from error


def _stored_runs(points: Sequence[Point], store: Store) -> dict[Point, Run]:
    runs = {}
    with progress("reading the store", len(points)) as advance:
        for point in points:
            if run := store.find_run(point.entry.key):
                runs[point] = dataclasses.replace(run, **point.entry.case())
            advance(1)
    return runs


def _load(todo: Sequence[Point]) -> tuple[list[LoadedPoint], list[tuple[Point, Outcome]]]:
    """Load the points' inputs. Return the points that are ready, and those whose wafer was refused.

    A graph that cannot be read stops the sweep. A wafer does not, since it may fail only at some
    settings or seeds.
    """
    graphs: dict[tuple[str, int | None], Graph] = {}
    wafers: dict[str, Wafer | InputError] = {}
    loaded: list[LoadedPoint] = []
    unbuilt: list[tuple[Point, Outcome]] = []
    with progress("loading", len(todo)) as advance:
        for point in todo:
            graph = _graph_of(point, graphs)
            if point.wafer_key not in wafers:
                wafers[point.wafer_key] = _build(point)
            wafer = wafers[point.wafer_key]
            if isinstance(wafer, Wafer):
                loaded.append(LoadedPoint(point, graph, wafer, point.placement_key(wafer)))
            else:
                unbuilt.append((point, wafer))
            advance(1)
    return loaded, unbuilt


def _graph_of(point: Point, known: dict[tuple[str, int | None], Graph]) -> Graph:
    """Load a point's graph, or find it in `known`. Only generated graphs differ by seed."""
    key, seed = point.graph_key, point.entry.seed
    graph = known.get((key, None)) or known.get((key, seed))
    if graph is None:
        graph = load_graph(point.graph.located, point.workload.graph, seed=seed)
        point.graph.check_unchanged()
        graph = dataclasses.replace(graph, name=point.entry.graph)
        known[key, seed if graph.synthetic else None] = graph
    return graph


def _build(point: Point) -> Wafer | InputError:
    try:
        wafer = build_wafer(point.wafer.located, point.wafer_settings, seed=point.entry.seed)
        point.wafer.check_unchanged()
    except InputError as error:
        return error
    return wafer


def _record(point: Point, outcome: Outcome, store: Store) -> Run | Skipped:
    """Store a point's run, or the reason that it has none."""
    if isinstance(outcome, Run):
        # The point names files without their folders. Only the run knows the graph's real widths,
        # and what the planner chose.
        found_out = {"graph.features", "graph.classes", *point.entry.before_planning}
        given = {key: value for key, value in point.settings.items() if key not in found_out}
        run = dataclasses.replace(outcome, settings={**outcome.settings, **given})
        store.add_run(point.entry.key, run)
        return run
    kind = "" if isinstance(outcome, NocsimError) else f"{type(outcome).__name__}: "
    failed = not isinstance(outcome, NotApplicableError)
    case = Skipped(**point.entry.case(), reason=f"{kind}{outcome}", failed=failed)
    store.add_failure(point.entry.key, case)
    return case
