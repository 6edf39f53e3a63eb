"""A CPU and an FPGA, with the work divided as in HP-GNN's paper."""

from dataclasses import replace

from nocsim.platforms.devices import Design, Fpga
from nocsim.platforms.host import TRAIN, Activity, Host, transfer_cost
from nocsim.platforms.hpgnn.explore import batch_shapes, require_board_memory, search, step_seconds
from nocsim.platforms.hpgnn.search import check_room
from nocsim.platforms.hpgnn.timing import VALUE_BYTES, BatchShape
from nocsim.platforms.results import Platform
from nocsim.platforms.roofline import Cost, loss_kernel, total, update_kernel
from nocsim.platforms.work import BatchWork, Job


def model_fpga(name: str, host: Host, fpga: Fpga, design: Design | None) -> Platform:
    """The board keeps the features if it has room. The host finds the loss and new weights."""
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
    activities = [] if job.is_full_batch else _feeding(host, fpga, resident)
    details = {
        "value_bytes": VALUE_BYTES,
        "working_bytes": working_bytes,
        "features_on_board": resident,
        **design.model_dump(),
    }
    idle_watts = host.cpu.idle_watts + fpga.idle_watts
    return host.assemble(name, "fpga", [*activities, Activity(TRAIN, costs)], idle_watts, details)


def _feeding(host: Host, fpga: Fpga, resident: bool) -> list[Activity]:
    job = host.job
    rows = [0 if resident else len(work.inputs) for work in job.works]
    transfers = [
        transfer_cost(fpga, work.structure_bytes + n_rows * job.features * VALUE_BYTES)
        for work, n_rows in zip(job.works, rows, strict=True)
    ]
    return [host.sampling(), host.gathering(rows, VALUE_BYTES), Activity("transfer", transfers)]


def _on_host(host: Host, work: BatchWork, fpga: Fpga) -> Cost:
    """The board waits while outputs and gradients go to the host, and the answers come back."""
    job, roofline = host.job, replace(host.roofline, value_bytes=VALUE_BYTES)
    outputs = transfer_cost(fpga, work.n_targets * job.layers[-1].out_width * VALUE_BYTES)
    if not job.trains:
        return outputs
    weights = transfer_cost(fpga, job.n_weights * VALUE_BYTES)
    loss = roofline.cost(loss_kernel(job, work, VALUE_BYTES))
    update = roofline.cost(update_kernel(job, VALUE_BYTES))
    return total([outputs, loss, outputs, weights, update, weights])


def _joules(job: Job, shape: BatchShape, fpga: Fpga) -> float:
    """Price the passes that `training_seconds` times."""
    flops = values = 0.0
    for index, (layer, cost) in enumerate(zip(shape, job.layers, strict=True)):
        updates = 2 if job.trains else 1
        aggregations = updates if index else 1
        flops += 2 * (updates * layer.update_macs + aggregations * layer.edges * layer.in_width)
        values += aggregations * layer.sources * layer.in_width
        values += updates * layer.destinations * cost.out_width
    return 1e-12 * (flops * fpga.pj_per_flop + values * VALUE_BYTES * fpga.memory_pj_per_byte)
