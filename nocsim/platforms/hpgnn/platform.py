"""An FPGA as a platform, with the work divided between it and the host as in HP-GNN's paper."""

from dataclasses import replace

from nocsim.platforms.devices import Design, Fpga
from nocsim.platforms.host import TRAIN, Host, StageCosts, transfer_cost
from nocsim.platforms.hpgnn.explore import batch_shapes, require_board_memory, search, step_seconds
from nocsim.platforms.hpgnn.search import check_room
from nocsim.platforms.hpgnn.timing import VALUE_BYTES, BatchShape
from nocsim.platforms.results import Platform
from nocsim.platforms.roofline import Cost, loss_kernel, total, update_kernel
from nocsim.platforms.work import BatchWork, TrainingJob


def model_fpga(name: str, host: Host, fpga: Fpga, design: Design | None) -> Platform:
    """Model a board that trains, while the host computes the loss and updates the weights.

    The board keeps all the features if it has room. Otherwise the host sends each batch's.
    """
    job = host.job
    host.require_graph(VALUE_BYTES)
    working_bytes = require_board_memory(job, fpga)
    design = design or search(job, fpga).best.design
    check_room(fpga, design)
    free_bytes = 1e9 * fpga.memory_gb - working_bytes
    resident = job.is_full_batch or job.feature_bytes(VALUE_BYTES) <= free_bytes

    costs = []
    for shape, work in zip(batch_shapes(job), job.works, strict=True):
        on_board = Cost(step_seconds(job, shape, fpga, design), _joules(job, shape, fpga))
        costs.append(total([on_board, _on_host(host, work, fpga)]))
    stage_costs = [] if job.is_full_batch else _feeding(host, fpga, resident)
    details = {
        "value_bytes": VALUE_BYTES,
        "working_bytes": working_bytes,
        "features_on_board": resident,
        **design.model_dump(),
    }
    idle_watts = host.cpu.idle_watts + fpga.idle_watts
    return host.assemble(
        name, "fpga", [*stage_costs, StageCosts(TRAIN, costs)], idle_watts, details
    )


def _feeding(host: Host, fpga: Fpga, resident: bool) -> list[StageCosts]:
    job = host.job
    rows = [0 if resident else len(work.inputs) for work in job.works]
    transfers = [
        transfer_cost(fpga, work.structure_bytes + n_rows * job.features * VALUE_BYTES)
        for work, n_rows in zip(job.works, rows, strict=True)
    ]
    return [host.sampling(), host.gathering(rows, VALUE_BYTES), StageCosts("transfer", transfers)]


def _on_host(host: Host, work: BatchWork, fpga: Fpga) -> Cost:
    """Return the cost of the loss and the update on the host, with their transfers."""
    job, roofline = host.job, replace(host.roofline, value_bytes=VALUE_BYTES)
    outputs = transfer_cost(fpga, work.n_targets * job.layers[-1].out_width * VALUE_BYTES)
    if not job.trains:
        return outputs
    weights = transfer_cost(fpga, job.n_weights * VALUE_BYTES)
    loss = roofline.cost(loss_kernel(job, work, VALUE_BYTES))
    update = roofline.cost(update_kernel(job, VALUE_BYTES))
    return total([outputs, loss, outputs, weights, update, weights])


def _joules(job: TrainingJob, shape: BatchShape, fpga: Fpga) -> float:
    """Return the board's energy for the same passes that `training_seconds` times."""
    flops = values = 0.0
    for index, (layer, cost) in enumerate(zip(shape, job.layers, strict=True)):
        updates = 2 if job.trains else 1
        aggregations = updates if index else 1
        flops += 2 * (updates * layer.update_macs + aggregations * layer.edges * layer.in_width)
        values += aggregations * layer.sources * layer.in_width
        values += updates * layer.destinations * cost.out_width
    return 1e-12 * (flops * fpga.pj_per_flop + values * VALUE_BYTES * fpga.memory_pj_per_byte)
