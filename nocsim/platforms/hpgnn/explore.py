"""`explore`: find the fastest design of HP-GNN, an FPGA accelerator, for a workload and a board."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from nocsim.base.errors import NotApplicableError
from nocsim.base.settings import Settings, Spec, split_settings
from nocsim.gnn import Block, LayerCost, Workload, load_workload
from nocsim.platforms.devices import (
    DEFAULT_FPGA,
    Design,
    DeviceSource,
    Fpga,
    FpgaFile,
    check_device_target,
    load_fpga,
    write_device,
)
from nocsim.platforms.host import DoesNotFitError, require_memory
from nocsim.platforms.hpgnn.edge_order import Accesses, count_accesses
from nocsim.platforms.hpgnn.search import DesignSpace, check_room, search_designs
from nocsim.platforms.hpgnn.timing import (
    VALUE_BYTES,
    BatchShape,
    LayerSeconds,
    LayerShape,
    forward_seconds,
    layer_seconds,
    training_seconds,
)
from nocsim.platforms.work import TrainingJob

_COMMENT = "A board, and the design that nocsim explore chose for it."


class _Board(Spec):
    """The settings that `explore` takes: the board's, and not the design's, which it chooses."""

    fpga: Fpga


@dataclass(frozen=True, repr=False)
class Exploration(DesignSpace):
    """Every design that was tried for one workload. Times are modelled, and leave out the host."""

    graph: str
    layer_seconds: Sequence[LayerSeconds]
    """The best design's forward pass, as a mean over the batches."""
    accesses: Mapping[str, Accesses]
    """The memory accesses of a forward pass under each order of edges."""
    assumed_widths: Mapping[str, int]
    """The "features" and "classes" that nobody gave, with the defaults that were used."""

    def save(self, path: str | Path) -> None:
        """Write the board and its best design as a file that `--fpga` takes."""
        write_device(path, FpgaFile(fpga=self.fpga, design=self.best.design), _COMMENT)

    def to_dict(self) -> dict[str, Any]:
        """Return what `nocsim explore --json` prints."""
        return {
            "graph": self.graph,
            "assumed_widths": dict(self.assumed_widths),
            "board": self.fpga.name,
            "method": "modelled",
            "best": asdict(self.best),
            "feasible": self.n_feasible,
            "layer_seconds": [seconds._asdict() for seconds in self.layer_seconds],
            "layout": {layout: counts._asdict() for layout, counts in self.accesses.items()},
            "points": [asdict(point) for point in self.points],
        }


def explore(
    graph: Any,
    workload: Any = None,
    *,
    fpga: DeviceSource = DEFAULT_FPGA,
    settings: Settings | None = None,
    seed: int = 0,
    batches: Iterable[Any] | None = None,
) -> Exploration:
    """Search HP-GNN's designs for the one that trains fastest on a workload's real batches."""
    workload_settings, board_settings = split_settings(settings, Workload, _Board)
    board = load_fpga(fpga, board_settings).fpga
    check_room(board, Design(m=1, n=1))
    workload = load_workload(workload, workload_settings)
    job = TrainingJob.load(graph, workload, seed, batches)
    try:
        require_board_memory(job, board)
    except DoesNotFitError as error:
        raise NotApplicableError(
            f"the workload {error}; give a larger board, or a smaller batch or model"
        ) from None
    space = search(job, board)
    times = [layer_seconds(shape, board, space.best.design) for shape in batch_shapes(job)]
    means = [
        LayerSeconds(*map(fmean, zip(*layer, strict=True))) for layer in zip(*times, strict=True)
    ]
    graph, accesses = job.graph, count_accesses(job.batches)
    return Exploration(board, space.points, graph.name, means, accesses, graph.assumed_widths)


def check_design_target(path: str | Path) -> None:
    check_device_target(path, _COMMENT)


def search(job: TrainingJob, fpga: Fpga) -> DesignSpace:
    shapes, vertices = batch_shapes(job), job.vertices_per_step

    def throughput(design: Design) -> float:
        return vertices / fmean(step_seconds(job, shape, fpga, design) for shape in shapes)

    return search_designs(fpga, throughput)


def step_seconds(job: TrainingJob, shape: BatchShape, fpga: Fpga, design: Design) -> float:
    return (training_seconds if job.trains else forward_seconds)(shape, fpga, design)


def batch_shapes(job: TrainingJob) -> list[BatchShape]:
    return [
        [_shape(job, block, cost) for block, cost in zip(batch.blocks, job.layers, strict=True)]
        for batch in job.batches
    ]


def require_board_memory(job: TrainingJob, fpga: Fpga) -> int:
    """Return the bytes that a step takes in the board's memory."""
    weight_mb = VALUE_BYTES * job.n_weights / 1e6
    if weight_mb > fpga.on_chip_mb:
        raise DoesNotFitError(
            f"does not fit: the weights need {weight_mb:,.4g} MB on chip, "
            f"and {fpga.name} has {fpga.on_chip_mb:,.4g} MB"
        )
    needed = max(job.working_bytes(work, VALUE_BYTES) for work in job.works)
    require_memory(fpga, needed, "a step's inputs, activations and weights")
    return needed


def _shape(job: TrainingJob, block: Block, cost: LayerCost) -> LayerShape:
    """Return a layer's sizes. The accelerator aggregates first wherever the model allows it."""
    if job.workload.model.kind in ("gat", "custom"):
        macs = cost.flops(block)[0] / 2
    else:
        macs = block.n_destinations * cost.weights
    return LayerShape(block.n_sources, block.n_destinations, block.n_edges, cost.in_width, macs)
