"""The `congestion` mapper, which eases the busiest links, ports and tiles.

An exchange lasts as long as its busiest link or port, which the total distance says little about.
So this mapper follows the expected traffic over the real routes, and prices every link by its load.
"""

import numpy as np

from nocsim.mapping.expected.model import StepModel
from nocsim.mapping.mappers.optimise import optimise
from nocsim.mapping.problem import MappingProblem
from nocsim.mapping.refine.annealing import anneal
from nocsim.mapping.refine.links import LinkLoads
from nocsim.mapping.refine.prices import StepPrices
from nocsim.mapping.refine.visits import Windows
from nocsim.mapping.tuning import Tuning

# These were found by trial, as `tuning.py` describes. Ports and work weigh less than links because
# routers saturate when their links are about 70% busy, ports get further, and tiles all the way.
TUNING = Tuning(
    effort=1.4e7,
    least_sweeps=5,
    most_sweeps=110,
    coarsen_up_to_effort=1e8,
    coarsest_temperatures=(0.18, 0.05),
    coarse_temperatures=(0.07, 0.035),
    finest_temperatures=(0.045, 0.01),
    traffic_powers=(5.0, 14.0),
    work_power=8.0,
    port_weight=0.8,
    work_weight=0.35,
    hop_weight=0.18,
    latency_weight=0.7,
)


def map_congestion(problem: MappingProblem) -> np.ndarray:
    """Start as `aster` does, and move vertices to where they lengthen the step least."""

    def improve(model: StepModel, site_of: np.ndarray, windows: Windows) -> np.ndarray:
        prices = StepPrices(model, TUNING, LinkLoads(model.sites))
        return anneal(model, site_of, prices, windows, TUNING, problem.rng)

    return optimise(problem, improve)
