"""`compare` and `run`: place graphs on wafers with mappers, and simulate their training steps."""

import dataclasses
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import product
from numbers import Integral
from typing import Any

from nocsim.base.errors import InputError, NotApplicableError, suggest
from nocsim.base.parallel import check_jobs, map_jobs
from nocsim.base.seeds import rng_for
from nocsim.base.settings import Settings
from nocsim.engine import Model
from nocsim.engine.jobs import jobs_that_fit
from nocsim.engine.simulation import check_engine
from nocsim.gnn import Workload
from nocsim.gnn.sampling.external import as_minibatches
from nocsim.graphs import DEFAULT_GRAPH, load_graph
from nocsim.mapping import DEFAULT_MAPPERS, MAPPERS, check_mapper, mapper_name
from nocsim.study.inputs import (
    DEFAULT_MAPPER,
    DEFAULT_WAFER,
    by_name,
    chosen_mapper,
    graphs_by_name,
    is_plan,
    name_of,
    note_one_way_graphs,
    split_workload,
)
from nocsim.study.measurement import BatchResult, gather_run, measure
from nocsim.study.planning.search import place_or_plan
from nocsim.study.results import Comparison
from nocsim.study.runs import Case, Run, Skipped
from nocsim.study.side_by_side import (
    calls_own_code,
    compiling_engine_meanwhile,
    placing_bytes,
    step_bytes,
)
from nocsim.study.training import TimedPlacement, Training
from nocsim.wafer import Wafer, build_wafer

DEMO_WAFERS = (DEFAULT_WAFER, "torus:8x8")
MAX_REPEATS = 1000
_SLOW_MAPPERS = "aster", "congestion"


@dataclass(frozen=True, eq=False)
class RunInputs:
    """Everything that one run needs, loaded and checked."""

    case: Case
    training: Training
    wafer: Wafer
    mapper: Any

    def place(self) -> TimedPlacement:
        """Run the mapper, and warn if its placement overflows a tile's memory."""
        mapped = place_or_plan(self.training, self.mapper, self.wafer)
        mapped.warn_of_memory(self.case)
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
    jobs: int | None = None,
    keep_results: bool = True,
    model: type[Model] | None = None,
) -> Comparison:
    """Place each graph on each wafer with each mapper, and time them all on the same batches.

    `graph`, `wafer` and `mappers` each take what `run` takes, a list of those, or a dict from
    names to those. With neither graph nor wafer, a generated graph goes on a mesh and a torus.
    A mapper that does not apply is listed in `skipped`.

    `repeats` runs it all for that many seeds, from `seed` up. Speed-ups are over `baseline`, by
    default mini-cut or else the first mapper. `keep_results=False` saves memory by dropping each
    run's `step` and `exchange`. `jobs` and `model` are as in `run`.
    """
    if wafer is None:
        wafer = DEMO_WAFERS if graph is None else DEFAULT_WAFER
    workload, wafer_settings = split_workload(workload, settings)
    if mappers is None:
        mappers = list(dict.fromkeys([*DEFAULT_MAPPERS, chosen_mapper(None, workload)]))
    named_mappers = _mappers_by_name(mappers)
    check_baseline(baseline, named_mappers)
    check_simulator(engine, model)
    check_jobs(jobs)
    todo = _load_inputs(
        graphs_by_name(DEFAULT_GRAPH if graph is None else graph),
        by_name(wafer, "wafer", lambda source: name_of(source, "wafer")),
        named_mappers,
        workload,
        wafer_settings,
        seeds=_seeds(seed, repeats),
        batches=batches,
        profile_batches=profile_batches,
    )
    runs, skipped = run_all(todo, engine, jobs, keep_results, model)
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
    jobs: int | None = None,
    model: type[Model] | None = None,
) -> Run:
    """Place a graph on a wafer, and simulate a training step for each batch.

    `graph` is a file, data-set name, generator, SciPy matrix, NetworkX graph, `edge_index` or PyG
    or DGL object. `wafer` is a short form, preset, file, NetworkX graph or `Wafer`. `mapper` is a
    name, function, `file.py:function`, placement file, `Placement` or array of tiles. `workload`
    is a file, recipe name or `Workload`, and `settings` a dict such as `{"router.vcs": 2}`.

    `batches` are timed in place of sampled ones. Mappers expect the traffic of the workload's
    sampler or, if given, of `profile_batches`, which should be others.

    `jobs` is how many threads work side by side. By default there is one for each core, as far as
    memory allows, but your own functions and models are called one at a time.

    `model` is your own subclass of `nocsim.engine.Model`, which the SimPy engine then simulates.
    """
    check_simulator(engine, model)
    check_jobs(jobs)
    inputs = load_run_inputs(
        graph, wafer, mapper, workload, settings, seed, batches, profile_batches
    )
    runs, _ = run_all([inputs], engine, jobs, keep_results=True, model=model)
    return runs[0]


def load_run_inputs(
    graph: Any,
    wafer: Any,
    mapper: Any,
    workload: Any = None,
    settings: Settings | None = None,
    seed: int = 0,
    batches: Iterable[Any] | None = None,
    profile_batches: Iterable[Any] | None = None,
) -> RunInputs:
    """Load and check the inputs of one run."""
    for role, given in ("graph", graph), ("wafer", wafer), ("mapper", mapper):
        if isinstance(given, list | tuple) and any(map(_is_name_or_function, given[:1])):
            raise InputError(f"a run takes one {role}, not a list; nocsim.compare takes several")
    graph = DEFAULT_GRAPH if graph is None else graph
    workload, wafer_settings = split_workload(workload, settings)
    mapper = chosen_mapper(mapper, workload)
    (inputs,) = _load_inputs(
        {name_of(graph, "graph"): graph},
        {name_of(wafer, "wafer"): wafer},
        {mapper_name(mapper): mapper},
        workload,
        wafer_settings,
        seeds=_seeds(seed, 1),
        batches=batches,
        profile_batches=profile_batches,
    )
    return inputs


def check_simulator(engine: str | None, model: Any) -> None:
    """Refuse an engine or a model that `simulate` would refuse, before any graph is placed."""
    check_engine(engine)
    if model is not None and not (isinstance(model, type) and issubclass(model, Model)):
        raise InputError(f"model is {model!r:.80}; give a subclass of nocsim.engine.Model")
    if model is not None and engine not in (None, "simpy"):
        raise InputError(f"a custom model needs the simpy engine, not '{engine}'")


def check_baseline(baseline: str | None, mappers: Iterable[str]) -> None:
    if baseline and baseline not in mappers:
        advice = suggest(str(baseline), mappers)
        raise InputError(f"baseline '{baseline}' is not one of the mappers; {advice}")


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
    """Split a list of mappers such as `a,b`, unless the comma is part of a file's name."""
    if os.path.isfile(text) or os.path.isfile(text.rpartition(":")[0]):  # noqa: PTH113
        return [text]
    return [name.strip() for name in text.split(",") if name.strip()]


def _load_inputs(
    graphs: Mapping[str, Any],
    wafers: Mapping[str, Any],
    mappers: Mapping[str, Any],
    workload: Workload,
    wafer_settings: Settings,
    seeds: Sequence[int],
    batches: Iterable[Any] | None,
    profile_batches: Iterable[Any] | None,
) -> list[RunInputs]:
    """Load the inputs of every combination of graph, wafer, mapper and seed.

    The quickest to load go first, so that bad input is refused before any long work.
    """
    for mapper in mappers.values():
        if not is_plan(mapper):
            check_mapper(mapper)
    workload.training.warn_of_unused_settings()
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
        RunInputs(
            Case(graph=g, wafer=w, mapper=m, seed=s), trainings[g, s], built[w, s], mappers[m]
        )
        for g, w, m, s in product(graphs, wafers, mappers, seeds)
    ]


def run_all(
    todo: Sequence[RunInputs],
    engine: str | None,
    jobs: int | None,
    keep_results: bool,
    model: type[Model] | None = None,
) -> tuple[tuple[Run, ...], tuple[Skipped, ...]]:
    """Place and simulate on up to `jobs` threads. Return the runs and the skipped cases."""
    n_batches = {inputs: len(inputs.training.batches) for inputs in todo}
    is_compiled = engine != "simpy" and model is None
    # The first run takes about as long to compile these mappers as to compile the engine.
    overlaps = is_compiled and jobs != 1 and any(_is_named(each, *_SLOW_MAPPERS) for each in todo)
    with compiling_engine_meanwhile() if overlaps else nullcontext():
        mapped, reasons = _place_all(todo, jobs)
    placed = [inputs for inputs in todo if inputs in mapped]
    if not placed:
        raise NotApplicableError("\n".join(dict.fromkeys(reasons[inputs] for inputs in todo)))
    for inputs in placed:
        mapped[inputs].warn_of_memory(inputs.case)
    trainings = {each: each.training.with_settings(mapped[each].planned) for each in placed}

    def measure_one(item: tuple[RunInputs, int]) -> BatchResult:
        inputs, batch = item
        training, placement = trainings[inputs], mapped[inputs].placement
        return measure(training, batch, placement, inputs.wafer, engine, keep_results, model)

    if is_compiled and not any(calls_own_code(x.training, mapped[x].placement) for x in placed):
        jobs = jobs or jobs_that_fit(max(step_bytes(trainings[x], x.wafer) for x in placed))
    steps = [(inputs, batch) for inputs in placed for batch in range(n_batches[inputs])]
    measured = dict(
        zip(steps, map_jobs(measure_one, steps, jobs or 1, "timing steps"), strict=True)
    )
    note_one_way_graphs(inputs.training.graph for inputs in placed)

    def gathered(inputs: RunInputs) -> Run:
        batches = [measured[inputs, batch] for batch in range(n_batches[inputs])]
        done = gather_run(inputs.case, inputs.training, inputs.wafer, mapped[inputs], batches)
        return dataclasses.replace(done, simpy_model=model.__name__) if model else done

    skipped = (
        Skipped(**inputs.case.case(), reason=reasons[inputs])
        for inputs in todo
        if inputs in reasons
    )
    return tuple(map(gathered, placed)), tuple(skipped)


def _place_all(
    todo: Sequence[RunInputs], jobs: int | None
) -> tuple[dict[RunInputs, TimedPlacement], dict[RunInputs, str]]:
    """Return the placements, and the reason for each mapper that does not apply."""
    mapped: dict[RunInputs, TimedPlacement] = {}
    reasons: dict[RunInputs, str] = {}

    def place_one(inputs: RunInputs) -> None:
        try:
            mapped[inputs] = place_or_plan(inputs.training, inputs.mapper, inputs.wafer)
        except NotApplicableError as error:
            reasons[inputs] = str(error)

    # A user's own mapper or file is the likeliest to be refused, so those go first. The slowest
    # of the others starts next, so that no core is left working alone at the end.
    ordered = sorted(todo, key=lambda x: (_is_named(x, *MAPPERS), not _is_named(x, "congestion")))
    if jobs is None:
        alone = [x for x in ordered if not _is_named(x, *MAPPERS) or calls_own_code(x.training)]
        map_jobs(place_one, alone, 1, "placing")
        ordered = [inputs for inputs in ordered if inputs not in alone]
        jobs = jobs_that_fit(max((placing_bytes(x.training, x.wafer) for x in ordered), default=0))
    map_jobs(place_one, ordered, jobs, "placing")
    return mapped, reasons


def _is_name_or_function(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) or callable(source)


def _is_named(inputs: RunInputs, *names: str) -> bool:
    return isinstance(inputs.mapper, str) and inputs.mapper in names
