"""GNN workloads: samplers, models, exchange plans, and the trace of a training step."""

from nocsim.gnn.dataflows import DATAFLOWS, PlacedEdges
from nocsim.gnn.exchange import ExchangePlan, plan_exchange
from nocsim.gnn.layers import LayerCost, layer_costs
from nocsim.gnn.minibatch import Block, Minibatch
from nocsim.gnn.placement import Placement
from nocsim.gnn.placement_file import check_placement_target as check_placement_target
from nocsim.gnn.placement_file import read_placement, write_placement
from nocsim.gnn.profile import LayerProfile, TrafficProfile, traffic_profile
from nocsim.gnn.sampling import sample_batches
from nocsim.gnn.sampling.external import as_minibatch as as_minibatch
from nocsim.gnn.sampling.external import minibatch_from_edges
from nocsim.gnn.step.build import Step, build_step
from nocsim.gnn.workload import Workload, load_workload
from nocsim.gnn.workload import workload_file as workload_file

# Names imported `as` themselves are for the other layers, and are not public.
__all__ = [
    "DATAFLOWS",
    "Block",
    "ExchangePlan",
    "LayerCost",
    "LayerProfile",
    "Minibatch",
    "PlacedEdges",
    "Placement",
    "Step",
    "TrafficProfile",
    "Workload",
    "build_step",
    "layer_costs",
    "load_workload",
    "minibatch_from_edges",
    "plan_exchange",
    "read_placement",
    "sample_batches",
    "traffic_profile",
    "write_placement",
]
