"""The wafer as a platform: its simulated steps, either alone or fed by a modelled host."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from nocsim.platforms.host import TRAIN, Host, StageCosts, transfer_cost
from nocsim.platforms.results import Method, Platform
from nocsim.platforms.roofline import Cost

HOSTED: Method = "simulated, host modelled"


@dataclass(frozen=True)
class WaferSteps:
    """What a simulation of the job's batches found."""

    seconds: Sequence[float]
    event_joules: float
    """The mean for a batch, without idle power."""
    idle_watts: float
    details: Mapping[str, Any]


def model_wafer(name: str, host: Host, steps: WaferSteps, *, hosted: bool) -> Platform:
    """Return the wafer's results. Its tiles hold the features, so a host sends only edges."""
    job, system = host.job, host.system.wafer_system
    stage_costs = [
        StageCosts(TRAIN, [Cost(seconds, steps.event_joules) for seconds in steps.seconds])
    ]
    idle_watts = steps.idle_watts
    if not hosted:
        return host.assemble(name, "wafer", stage_costs, idle_watts, steps.details, "simulated")
    host.require_graph(job.workload.model.value_bytes)
    if not job.is_full_batch:
        transfers = [transfer_cost(system, work.structure_bytes) for work in job.works]
        stage_costs = [host.sampling(), StageCosts("transfer", transfers), *stage_costs]
    idle_watts += host.cpu.idle_watts
    return host.assemble(name, "wafer", stage_costs, idle_watts, steps.details, HOSTED)
