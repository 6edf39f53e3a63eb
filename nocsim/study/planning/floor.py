"""The compute floor: a time that no placement or strategy can beat."""

from statistics import fmean

import numpy as np

from nocsim.gnn import Minibatch, Placement, layer_costs, load_workload
from nocsim.gnn.layers import LOSS_FLOPS_PER_CLASS
from nocsim.gnn.strategy.layers import place_layers
from nocsim.study.training import Training
from nocsim.wafer import Wafer


def compute_floor_cycles(training: Training, wafer: Wafer) -> float:
    """Return the step's least FLOPs over the peak rate of all tiles, as a mean over the batches.

    Each layer takes its cheaper order, and computes only the rows that the targets depend on.
    """
    graph, live = training.graph, wafer.live_tiles
    workload = load_workload(training.workload, {"training.feature_split": 1})
    rates = np.array(
        [wafer.dense_flops_per_cycle[live].sum(), wafer.sparse_flops_per_cycle[live].sum()]
    )
    orders = (
        ["narrowest"] if workload.model.kind == "gat" else ["aggregate-first", "transform-first"]
    )
    by_order = [layer_costs(graph, load_workload(workload, {"model.order": o})) for o in orders]
    costs, trains = by_order[0], not workload.training.inference
    # A single data-parallel tile computes just what the targets need, and all of it once.
    on_one_tile = Placement(np.full(graph.n_vertices, live[0]), "data-parallel")

    def batch_cycles(batch: Minibatch) -> float:
        cycles = trains * len(batch.targets) * LOSS_FLOPS_PER_CLASS * costs[-1].out_width / rates[1]
        for index, layer in enumerate(place_layers(batch, on_one_tile, wafer, costs, workload)):
            flops = [
                np.add(
                    cost[index].flops(layer.block), cost[index].flops(layer.block, backward=True)
                )
                for cost in by_order
            ]
            cycles += (flops / rates).sum(axis=1).min()
        return float(cycles)

    update_flops = trains * workload.training.update_flops * sum(cost.weights for cost in costs)
    passes_cycles = fmean(map(batch_cycles, training.batches)) * workload.training.batches_per_step
    return float(passes_cycles + update_flops / rates[1])
