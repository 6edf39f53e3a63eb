"""The `StepModel`: a problem's sites, and the traffic and work that are to be put on them."""

from dataclasses import dataclass, replace

import numpy as np

from nocsim.base.plugins import Plugin
from nocsim.gnn import layer_costs
from nocsim.gnn.dataflows import find_dataflow
from nocsim.mapping.expected.hypergraph import RECEIVES, SENDS, Hypergraph
from nocsim.mapping.expected.sites import Sites
from nocsim.mapping.expected.traffic import Nets, build_nets
from nocsim.mapping.expected.work import in_cycles, item_work, work_at_homes, work_of_targets
from nocsim.mapping.problem import MappingProblem


@dataclass(frozen=True, eq=False)
class StepModel:
    """All that is needed to predict the loads of a step from the site of each vertex."""

    sites: Sites
    hypergraph: Hypergraph
    slowness: np.ndarray
    """float32[stage, site]: a site's time for a stage's work, over that of a mean site."""
    backward_share: float
    """The share of the flits that go against the edges, as gradients do."""
    n_exchanges: int
    """How many times a step waits for rows: once for each pass of a layer that sends any."""


def model_step(
    problem: MappingProblem, sites: Sites, dataflow: Plugin, miss_share: np.ndarray | None = None
) -> StepModel:
    """Return the model of the whole step.

    With a feature cache, `miss_share` is the share of each vertex's input rows that still travel.
    """
    if find_dataflow(dataflow).is_data_parallel:
        return _model_data_parallel(problem, sites)
    graph, layers = problem.graph, problem.profile.layers
    sent = list(layers)
    if miss_share is not None:
        sent[0] = replace(
            layers[0],
            edge_probability=layers[0].edge_probability * miss_share[graph.in_edges.indices],
            source_probability=layers[0].source_probability * miss_share,
        )
    nets = build_nets(graph, sent, dataflow, problem.wafer.router.flit_bytes)
    pushed = [layer.edge_probability * nets.is_pushed for layer in sent]
    work = work_at_homes(graph, layers, item_work(graph, problem.workload), pushed)
    return _assemble(sites, nets, *in_cycles(work, sites), problem.profile.memory_bytes)


def _model_data_parallel(problem: MappingProblem, sites: Sites) -> StepModel:
    """Return the model in which only input rows travel, to the homes of the targets.

    A later layer's edge between two sites sends nothing itself, but makes the far site fetch the
    inputs behind that edge's source. So it is modelled as carrying those.
    """
    graph, layers, workload = problem.graph, problem.profile.layers, problem.workload
    row_bytes = layer_costs(graph, workload)[0].in_width * workload.model.value_bytes
    n_sources = [max(layer.source_probability.sum(dtype=float), 1) for layer in layers]
    fetched = [
        replace(layer, forward_row_bytes=round(row_bytes * n_sources[0] / n), backward_row_bytes=0)
        for layer, n in zip(layers, n_sources, strict=True)
    ]
    nets = build_nets(graph, fetched, "pull", problem.wafer.router.flit_bytes)
    work = work_of_targets(graph, layers, item_work(graph, workload))
    model = _assemble(sites, nets, *in_cycles(work, sites), problem.profile.memory_bytes)
    return replace(model, n_exchanges=1)


def model_homes(problem: MappingProblem, tiles: Sites) -> StepModel:
    """Return the model of what depends on a vertex's tile within its group, under a feature split.

    That is the layers after the first, and the summing of the first layer's outputs at their homes.
    The model must have more than one layer.
    """
    graph, workload, flit_bytes = problem.graph, problem.workload, problem.wafer.router.flit_bytes
    first, *later = problem.profile.layers
    nets = build_nets(graph, later, problem.dataflow, flit_bytes)
    pushed = [layer.edge_probability * nets.is_pushed for layer in later]
    work = work_at_homes(graph, later, item_work(graph, workload)[1:], pushed)
    cycles, slowness = in_cycles(work, tiles)
    # An output makes a hop for each other member, and every hop waits for the busiest home's rows.
    output_flits = (
        layer_costs(graph, workload)[0].out_width * workload.model.value_bytes / flit_bytes
    )
    summing = first.destination_probability * (output_flits * (workload.training.feature_split - 1))
    return _assemble(
        tiles,
        nets,
        np.column_stack([cycles, summing]),
        np.vstack([slowness, np.ones(len(tiles), np.float32)]),
        size_bytes=np.zeros(graph.n_vertices),  # The group as a whole holds the vertex.
    )


def _assemble(
    sites: Sites, nets: Nets, cycles: np.ndarray, slowness: np.ndarray, size_bytes: np.ndarray
) -> StepModel:
    n = len(size_bytes)
    centre = np.arange(n, dtype=np.int32).repeat(2)
    kind = np.tile(np.array([SENDS, RECEIVES], np.int8), n)
    hypergraph = Hypergraph(nets.edges, nets.pins, centre, kind, nets.flits, cycles, size_bytes)
    return StepModel(
        sites, hypergraph.without_empty_nets(), slowness, nets.backward_share, nets.n_exchanges
    )
