"""Several GPUs as a platform. A mapper gives each vertex to a GPU, as it would to a tile."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from nocsim.gnn import Block, ExchangePlan, LayerCost, Minibatch, Placement, plan_exchange
from nocsim.platforms.devices import Attached, Gpu
from nocsim.platforms.gpu import GPU_UNIT
from nocsim.platforms.host import (
    TRAIN,
    Host,
    StageCosts,
    require_memory,
    sampling_cost,
    transfer_cost,
)
from nocsim.platforms.results import Platform
from nocsim.platforms.roofline import Cost, Roofline, step_phases, total
from nocsim.platforms.settings import OffloadSpec
from nocsim.platforms.work import BatchWork, LayerWork, TrainingJob
from nocsim.wafer import Wafer, build_wafer
from nocsim.wafer.limits import MAX_FLIT_BYTES


def peer_link(gpu: Gpu, offload: OffloadSpec) -> Attached:
    """Return the link between GPUs: NVLink if they have it and it is chosen, or else PCIe."""
    link = Attached(**gpu.model_dump(include=set(Attached.model_fields)))
    if offload.peer_link == "pcie" or not gpu.nvlink_gb_per_second:
        return link
    return link.model_copy(update={"link_gb_per_second": gpu.nvlink_gb_per_second})


def gpus_as_wafer(gpu: Gpu, offload: OffloadSpec, job: TrainingJob) -> Wafer:
    """Describe the GPUs to a mapper, as fully connected tiles with a cycle of one nanosecond."""
    roofline, link = Roofline.of(gpu, job), peer_link(gpu, offload)
    bytes_per_cycle = round(link.link_gb_per_second * link.link_efficiency)
    settings = {
        "router.flit_bytes": min(max(1, bytes_per_cycle), MAX_FLIT_BYTES),
        "tile.dense_flops_per_cycle": np.clip(roofline.arithmetic("dense")[0] / 1e9, 1, 1e15),
        "tile.sparse_flops_per_cycle": np.clip(roofline.arithmetic("aggregate")[0] / 1e9, 1, 1e15),
        "tile.memory_mib": min(1e9 * gpu.memory_gb / 2**20, 2**32),
    }
    return build_wafer(f"flatfly:{offload.gpus}", settings)


def model_gpus(
    name: str, host: Host, gpu: Gpu, offload: OffloadSpec, gpus: Wafer, placement: Placement
) -> Platform:
    """Model GPUs that each keep their own vertices' features, and all wait after every layer."""
    job, roofline = host.job, Roofline.of(gpu, host.job)
    host.require_graph(roofline.value_bytes)
    link = peer_link(gpu, offload)
    steps = [_share_out(job, batch, roofline, link, gpus, placement) for batch in job.batches]
    samples_on_gpu = offload.sampling == "device" and not job.is_full_batch
    needed = _fullest_bytes(job, steps, placement, roofline.value_bytes)
    needed += job.structure_bytes * samples_on_gpu
    require_memory(gpu, needed, "the fullest GPU's features, activations and weights")

    costs = [total([step.compute, step.exchange, step.all_reduce]) for step in steps]
    stage_costs = [StageCosts(TRAIN, costs, unit=GPU_UNIT)]
    if samples_on_gpu:
        drawn = [sampling_cost(gpu, batch.n_sampled_edges) for batch in job.batches]
        shared = [Cost(seconds / offload.gpus, joules) for seconds, joules in drawn]
        stage_costs.insert(0, StageCosts("sample", shared, unit=GPU_UNIT))
    elif not job.is_full_batch:
        sent = [[transfer_cost(gpu, work.structure_bytes) for work in s.works] for s in steps]
        stage_costs[:0] = host.sampling(), StageCosts("transfer", list(map(_side_by_side, sent)))

    load_seconds = np.sum([step.load_seconds for step in steps], axis=0)
    details = {
        "value_bytes": roofline.value_bytes,
        "working_bytes": needed,
        "dataflow": placement.dataflow_name,
        "peer_gb_per_second": link.link_gb_per_second,
        "load_shares": (load_seconds / (load_seconds.sum() or 1)).tolist(),
        "compute_seconds": fmean(step.compute.seconds for step in steps),
        "exchange_seconds": fmean(step.exchange.seconds for step in steps),
        "exchange_bytes": fmean(step.exchange_bytes for step in steps),
        "all_reduce_seconds": steps[0].all_reduce.seconds,
    }
    idle_watts = host.cpu.idle_watts + offload.gpus * gpu.idle_watts
    return host.assemble(name, "gpu", stage_costs, idle_watts, details)


@dataclass(frozen=True)
class _SharedStep:
    """One batch's step, divided among the GPUs."""

    works: Sequence[BatchWork]
    load_seconds: Sequence[float]
    """Each GPU's compute time without kernel launches, which all GPUs have alike."""
    buffer_bytes: np.ndarray
    """The most that each GPU receives in one round of communication."""
    compute: Cost
    exchange: Cost
    exchange_bytes: int
    all_reduce: Cost


def _share_out(
    job: TrainingJob,
    batch: Minibatch,
    roofline: Roofline,
    link: Attached,
    gpus: Wafer,
    placement: Placement,
) -> _SharedStep:
    n_gpus = gpus.n_tiles
    plans = {block: plan_exchange(block, placement, gpus) for block in set(batch.blocks)}
    works = [_part(batch, plans, placement, gpu) for gpu in range(n_gpus)]
    phases = [_phase_costs(job, work, roofline) for work in works]
    unlaunched = replace(roofline, device=roofline.device.model_copy(update={"launch_us": 0}))
    sent = [
        bytes_between
        for block, cost in zip(batch.blocks, job.layers, strict=True)
        for bytes_between in _exchanges(plans[block], cost, roofline.value_bytes, n_gpus)
    ]
    ring_step = transfer_cost(link, job.trains * job.n_weights * roofline.value_bytes / n_gpus)
    return _SharedStep(
        works=works,
        load_seconds=[total(_phase_costs(job, work, unlaunched)).seconds for work in works],
        buffer_bytes=np.sum(sent, axis=1).max(axis=0),
        compute=total(map(_side_by_side, zip(*phases, strict=True))),
        exchange=total(_exchange_cost(link, bytes_between) for bytes_between in sent),
        exchange_bytes=int(np.sum(sent)),
        all_reduce=total([_side_by_side([ring_step] * n_gpus)] * 2 * (n_gpus - 1)),
    )


def _part(
    batch: Minibatch, plans: dict[Block, ExchangePlan], placement: Placement, gpu: int
) -> BatchWork:
    """Return the vertices and edges of a batch that one GPU works on."""
    layers = {}
    for block, plan in plans.items():
        at_home, edges = plan.home == gpu, plan.edge_tile == gpu
        n_sources, n_destinations = int(at_home.sum()), int(at_home[: block.n_destinations].sum())
        layers[block] = LayerWork(
            n_sources, n_destinations, block.edge_src[edges], block.edge_dst[edges]
        )
    return BatchWork(
        layers=tuple(layers[block] for block in batch.blocks),
        inputs=batch.inputs[placement.tile_of[batch.inputs] == gpu],
        n_targets=int(np.count_nonzero(placement.tile_of[batch.targets] == gpu)),
    )


def _phase_costs(job: TrainingJob, work: BatchWork, roofline: Roofline) -> list[Cost]:
    gather = roofline.gather(0 if job.is_full_batch else len(work.inputs), job.features)
    phases = step_phases(job, work, roofline.value_bytes)
    return [gather, *(total(map(roofline.cost, phase)) for phase in phases)]


def _exchanges(
    plan: ExchangePlan, cost: LayerCost, value_bytes: int, n_gpus: int
) -> list[np.ndarray]:
    """Return a layer's rounds of communication, each as bytes[from GPU, to GPU]."""
    legs = [(plan.rows, cost.message_width)]
    legs += [(leg, cost.sum_width) for leg in plan.sums]
    legs += [(leg.reversed(), cost.score_width) for leg in plan.sums]
    forward = [
        np.bincount(leg.src * n_gpus + leg.dst, minlength=n_gpus**2).reshape(n_gpus, n_gpus)
        * (width * value_bytes)
        for leg, width in legs
    ]
    return forward + [bytes_between.T for bytes_between in forward if cost.sends_backward]


def _exchange_cost(link: Attached, bytes_between: np.ndarray) -> Cost:
    """Return the cost of one round. A switch joins the GPUs, so the busiest GPU sets the time."""
    busiest = max(bytes_between.sum(axis=0).max(), bytes_between.sum(axis=1).max())
    joules = transfer_cost(link, float(bytes_between.sum())).joules
    return Cost(link.transfer_seconds(float(busiest)), joules)


def _side_by_side(costs: Sequence[Cost]) -> Cost:
    """Return the cost of work done at the same time: the longest time, and all the energy."""
    return Cost(max(cost.seconds for cost in costs), total(costs).joules)


def _fullest_bytes(
    job: TrainingJob, steps: Sequence[_SharedStep], placement: Placement, value_bytes: int
) -> int:
    vertices = np.bincount(placement.tile_of, minlength=len(steps[0].works)).tolist()
    kept_row_bytes = 0 if job.is_full_batch else job.features * value_bytes
    return max(
        n_vertices * kept_row_bytes + job.working_bytes(work, value_bytes) + int(received)
        for step in steps
        for n_vertices, work, received in zip(vertices, step.works, step.buffer_bytes, strict=True)
    )
