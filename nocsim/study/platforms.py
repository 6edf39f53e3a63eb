"""`compare_platforms`: one workload on a simulated wafer and on modelled CPUs, GPUs and FPGAs."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from nocsim.base.errors import InputError, NotApplicableError, suggest
from nocsim.base.progress import progress
from nocsim.base.settings import Settings, parse_spec, split_settings
from nocsim.engine.simulation import check_engine
from nocsim.gnn import TrafficProfile, Workload, load_workload
from nocsim.mapping import check_mapper, mapper_name, place
from nocsim.platforms import Platform, PlatformComparison, load_cpu, load_fpga, load_gpu
from nocsim.platforms.cpu import model_cpu
from nocsim.platforms.devices import (
    DEFAULT_CPU,
    DEFAULT_FPGA,
    DEFAULT_GPU,
    CpuFile,
    Design,
    FpgaFile,
    Gpu,
    GpuFile,
)
from nocsim.platforms.framework import model_framework
from nocsim.platforms.gpu import model_gpu, model_split
from nocsim.platforms.host import DoesNotFitError, Host, check_workers
from nocsim.platforms.hpgnn.platform import model_fpga
from nocsim.platforms.hpgnn.search import check_room
from nocsim.platforms.multi_gpu import gpus_as_wafer, model_gpus
from nocsim.platforms.results import FRAMEWORK, KINDS, Kind, Method, marked_ideal
from nocsim.platforms.settings import SystemSpec
from nocsim.platforms.wafer import HOSTED, WaferSteps, model_wafer
from nocsim.platforms.work import TrainingJob
from nocsim.study.inputs import DEFAULT_MAPPER, DEFAULT_WAFER, chosen_mapper, is_plan, settings_of
from nocsim.study.measurement import gather_run, measure
from nocsim.study.notes import IDEALISED_NOTE
from nocsim.study.planning.search import place_or_plan
from nocsim.study.runs import Case
from nocsim.study.training import Training
from nocsim.wafer import Wafer, WaferSpec, build_wafer, idle_watts

_GPU_DATAFLOWS = ("pull", "push", "cover", "row-column")
# What each of a GPU's rows changes in the settings of `[offload]`.
_GPU_CHOICES: dict[str, dict[str, Any]] = {
    "": {},
    "+degree-cache": {"cache": "degree"},
    "+chance-cache": {"cache": "chance"},
    "+device-sampling": {"sampling": "device"},
    "+resident": {"cache": "chance", "cache_share": 1.0},
}


@dataclass(frozen=True)
class _Row:
    """A row of the comparison, with the function that works it out when given its name."""

    name: str
    kind: Kind
    model: Callable[[str], Platform]
    method: Method = "modelled"


def compare_platforms(
    graph: Any,
    workload: Any = None,
    *,
    cpu: Any = DEFAULT_CPU,
    gpu: Any = DEFAULT_GPU,
    fpga: Any = DEFAULT_FPGA,
    wafer: Any = DEFAULT_WAFER,
    mapper: Any = DEFAULT_MAPPER,
    gpu_mapper: Any = DEFAULT_MAPPER,
    only: str | Sequence[str] | None = None,
    settings: Settings | None = None,
    seed: int = 0,
    batches: Iterable[Any] | None = None,
    engine: str | None = None,
) -> PlatformComparison:
    """Put the same minibatches and model on a CPU, GPUs, an FPGA and a wafer.

    `cpu` is also the host of all the others. `gpu`, `fpga` and `wafer` may each be a list.
    `mapper` places the graph on the wafer, as in `run`, and `gpu_mapper` on several GPUs.
    `batches` are used in place of sampled ones. A `cpu` that was calibrated with a framework gets
    a second row.
    """
    kinds = _chosen_kinds(only)
    for_workload, for_wafer, for_system, for_cpu, for_gpu, for_fpga = split_settings(
        settings, Workload, WaferSpec, SystemSpec, CpuFile, GpuFile, FpgaFile
    )
    workload = load_workload(workload, for_workload)
    system = parse_spec(SystemSpec, {}, "settings", for_system)
    cpu = load_cpu(cpu, for_cpu)
    check_workers(cpu, system)
    gpus = [load_gpu(each, for_gpu) for each in _listed(gpu)]
    boards = [load_fpga(each, for_fpga) for each in _listed(fpga)]
    for board in boards:
        check_room(board.fpga, board.design or Design(m=1, n=1))
    check_engine(engine)
    mapper = chosen_mapper(mapper, workload)
    if not is_plan(mapper):
        check_mapper(mapper)
    check_mapper(gpu_mapper)
    workload.training.warn_of_unused_settings()
    wafers = [build_wafer(each, for_wafer, seed=seed) for each in _listed(wafer)]

    job = TrainingJob.load(graph, _without_strategy(workload), seed, batches)
    host = Host(cpu, job, system)
    rows = [_Row(f"cpu:{cpu.name}", "cpu", partial(model_cpu, host=host))]
    if cpu.framework is not None:
        with_pyg = partial(model_framework, host=host, framework=cpu.framework)
        rows.append(_Row(f"cpu:{cpu.name}+pyg", "cpu", with_pyg, FRAMEWORK))
    for name, each in _named("gpu", gpus, [each.name for each in gpus]):
        rows += _gpu_rows(name, host, each, gpu_mapper)
    for name, each in _named("fpga", boards, [each.fpga.name for each in boards]):
        model = partial(model_fpga, host=host, fpga=each.fpga, design=each.design)
        rows.append(_Row(name, "fpga", model))
    for name, each in _named("wafer", wafers, [each.name for each in wafers]):
        rows += _wafer_rows(name, host, workload, each, mapper, engine)

    return PlatformComparison(
        graph=job.graph.name,
        platforms=marked_ideal(_evaluate([row for row in rows if row.kind in kinds])),
        vertices_per_step=job.vertices_per_step,
        steps_per_epoch=job.steps_per_epoch,
        grams_per_kwh=system.carbon.grams_per_kwh,
        seed=seed,
        assumed_widths=job.graph.assumed_widths,
        synthetic=job.graph.synthetic,
        settings={
            **workload.model_dump(mode="json"),
            **system.model_dump(),
            "cpu": cpu.model_dump(),
            "gpus": [each.model_dump() for each in gpus],
            "boards": [each.model_dump() for each in boards],
            "wafers": [settings_of(each.spec) for each in wafers],
        },
    )


def _chosen_kinds(only: str | Sequence[str] | None) -> list[str]:
    if only is None:
        return list(KINDS)
    given = only if isinstance(only, list | tuple | set) else str(only).split(",")
    kinds = [str(kind).strip().lower() for kind in given]
    for kind in kinds or [""]:
        if kind not in KINDS:
            raise InputError(f"no kind of platform '{kind}'; {suggest(kind, KINDS)}")
    return kinds


def _listed(sources: Any) -> list[Any]:
    return list(sources) if isinstance(sources, list | tuple) else [sources]


def _named(kind: Kind, devices: Sequence[Any], names: Sequence[str]) -> Iterator[tuple[str, Any]]:
    """Yield each device under a name such as `gpu:a100`, numbered if it is repeated."""
    seen: Counter[str] = Counter()
    for name, device in zip(names, devices, strict=True):
        seen[name] += 1
        yield f"{kind}:{name}" + (f"#{seen[name]}" if seen[name] > 1 else ""), device


def _evaluate(rows: Sequence[_Row]) -> tuple[Platform, ...]:
    if not rows:
        raise InputError("no platform is left to compare; give a device of a kind that is chosen")
    platforms = []
    with progress("platforms", len(rows)) as advance:
        for row in rows:
            try:
                platforms.append(row.model(row.name))
            except (DoesNotFitError, NotApplicableError) as refusal:
                names: dict[str, Any] = {"name": row.name, "kind": row.kind, "method": row.method}
                platforms.append(Platform(**names, fits=False, note=str(refusal)))
            advance(1)
    return tuple(platforms)


def _gpu_rows(name: str, host: Host, gpu: Gpu, mapper: Any) -> Iterator[_Row]:
    offload, job = host.system.offload, host.job

    def several(name: str) -> Platform:
        gpus = gpus_as_wafer(gpu, offload, job)
        _require_total_room(job.profile, gpus, "the GPUs")
        placement = place(mapper, job.graph, gpus, job.workload, seed=job.seed, profile=job.profile)
        return model_gpus(name, host, gpu, offload, gpus, placement)

    for suffix, changes in _GPU_CHOICES.items():
        choice = offload.model_copy(update=changes)
        yield _Row(name + suffix, "gpu", partial(model_gpu, host=host, gpu=gpu, offload=choice))
    yield _Row(f"{name}+split", "gpu", partial(model_split, host=host, gpu=gpu, offload=offload))
    if offload.gpus > 1:
        yield _Row(f"{name}+x{offload.gpus}", "gpu", several)


def _wafer_rows(
    name: str, host: Host, workload: Workload, wafer: Wafer, mapper: Any, engine: str | None
) -> Iterator[_Row]:
    steps = cache(partial(_simulate, host, workload, wafer, mapper, engine))

    def model(name: str, hosted: bool) -> Platform:
        platform = model_wafer(name, host, steps(), hosted=hosted)
        return replace(platform, note=IDEALISED_NOTE) if steps().details["idealised"] else platform

    yield _Row(f"{name}+host", "wafer", partial(model, hosted=True), HOSTED)
    yield _Row(name, "wafer", partial(model, hosted=False), "simulated")


def _simulate(
    host: Host, workload: Workload, wafer: Wafer, mapper: Any, engine: str | None
) -> WaferSteps:
    """Place the graph on the wafer and simulate its steps, or raise `DoesNotFitError`."""
    job = host.job
    training = Training(job.graph, workload, job.seed, job.batches)
    if not is_plan(mapper):  # The planner may find a strategy that needs less memory.
        problem = training.problem(wafer)
        _require_total_room(problem.profile, problem.wafer, "the tiles")
    mapped = place_or_plan(training, mapper, wafer)
    training = training.with_settings(mapped.planned)
    if mapped.memory.share > 1:
        tile = mapped.memory.fullest_tile
        _require_room(f"tile {tile}", mapped.memory.total_bytes[tile], wafer.memory_bytes[tile])
    batches = [
        measure(training, batch, mapped.placement, wafer, engine)
        for batch in range(len(job.batches))
    ]
    case = Case(graph=job.graph.name, wafer=wafer.name, mapper=mapper_name(mapper))
    mapped.warn_of_memory(case)
    result = gather_run(case, training, wafer, mapped, batches)

    # The other platforms' figures are for one batch, and a step may accumulate several.
    n_batches, live = workload.training.batches_per_step, wafer.live_tiles
    events = {part: j / n_batches for part, j in result.joules_by_part.items() if part != "idle"}
    step_to_step_cycles = result.by_batch.get("period_cycles", result.by_batch["step_cycles"])
    dense_tflops = float(wafer.dense_flops_per_cycle[live].sum()) * wafer.clock_ghz / 1e3
    stated_watts = idle_watts(wafer)
    return WaferSteps(
        seconds=[result.seconds(cycles) / n_batches for cycles in step_to_step_cycles],
        event_joules=sum(events.values()),
        idle_watts=stated_watts or host.system.wafer_system.idle_watts_per_tflops * dense_tflops,
        details={
            "value_bytes": job.workload.model.value_bytes,
            "mapper": mapper_name(mapper),
            "dataflow": result.dataflow,
            "idealised": result.idealised,
            "memory_share": result.memory_share,
            "step_cycles": result.step_cycles,
            "period_cycles": result.period_cycles,
            "exchange_cycles": result.exchange_cycles,
            "joules_by_part": events,
        },
    )


def _without_strategy(workload: Workload) -> Workload:
    """Return the workload without the choices that only a wafer has, such as a feature split."""
    kept = workload.training.model_dump(include={"batches", "inference", "update_flops"})
    if workload.training.dataflow in _GPU_DATAFLOWS:
        kept["dataflow"] = workload.training.dataflow
    return workload.model_copy(update={"training": type(workload.training)(**kept)})


def _require_total_room(profile: TrafficProfile, wafer: Wafer, where: str) -> None:
    live = wafer.live_tiles
    needed = profile.memory_bytes.sum() + profile.weight_bytes * len(live)
    _require_room(where, needed, wafer.memory_bytes[live].sum())


def _require_room(where: str, needed: float, room: float) -> None:
    if needed > room:
        raise DoesNotFitError(
            f"does not fit: features, edges, activations and weights need {needed / 2**20:,.4g} "
            f"MiB on {where}, where there are {room / 2**20:,.4g} MiB"
        )
