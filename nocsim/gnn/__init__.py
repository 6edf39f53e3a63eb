"""GNN workloads: samplers, models, exchange plans, and the trace of a training step."""

from nocsim.gnn.exchange import ExchangePlan, plan_exchange
from nocsim.gnn.external import as_minibatch, minibatch_from_edges
from nocsim.gnn.layers import LayerCost, layer_costs
from nocsim.gnn.minibatch import Block, Minibatch
from nocsim.gnn.placement import Placement
from nocsim.gnn.placement_file import check_placement_target, read_placement, write_placement
from nocsim.gnn.profile import LayerProfile, TrafficProfile, traffic_profile
from nocsim.gnn.samplers import sample_batches
from nocsim.gnn.step import Step, build_step
from nocsim.gnn.workload import DATAFLOWS, Workload, load_workload, workload_file

__all__ = [
    "DATAFLOWS",
    "Block",
    "ExchangePlan",
    "LayerCost",
    "LayerProfile",
    "Minibatch",
    "Placement",
    "Step",
    "TrafficProfile",
    "Workload",
    "as_minibatch",
    "build_step",
    "check_placement_target",
    "layer_costs",
    "load_workload",
    "minibatch_from_edges",
    "plan_exchange",
    "read_placement",
    "sample_batches",
    "traffic_profile",
    "workload_file",
    "write_placement",
]
