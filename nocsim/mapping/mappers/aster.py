"""The `aster` mapper, which keeps traffic times distance small and every tile's load even.

It is our reading of the abstract of Aster (Ye, Yin and Zheng, HPCA 2026). It knows how far apart
the tiles are, but not which links their routes share.
"""

import numpy as np

from nocsim.mapping.expected.model import StepModel
from nocsim.mapping.mappers.optimise import optimise
from nocsim.mapping.mappers.torus_shift import shift_round_rings
from nocsim.mapping.problem import MappingProblem
from nocsim.mapping.refine.annealing import anneal
from nocsim.mapping.refine.prices import StepPrices
from nocsim.mapping.refine.visits import Windows
from nocsim.mapping.tuning import Tuning

# The paper's constants are not known to us. These were found by trial, as `tuning.py` describes.
TUNING = Tuning(
    effort=4e6,
    least_sweeps=3,
    most_sweeps=40,
    coarsen_up_to_effort=4e6,
    coarsest_temperatures=(0.12, 0.05),
    coarse_temperatures=(0.08, 0.04),
    finest_temperatures=(0.05, 0.02),
    traffic_powers=(5.0, 8.0),
    work_power=8.0,
    port_weight=0.8,
    work_weight=0.6,
    hop_weight=1.5,
    latency_weight=0.0,
    most_crowding=2.0,  # Dearer hops would herd the vertices onto few tiles of a large wafer.
)


def map_aster(problem: MappingProblem) -> np.ndarray:
    """Partition the graph, put the parts near their partners, and then move single vertices."""

    def improve(model: StepModel, site_of: np.ndarray, windows: Windows) -> np.ndarray:
        prices = StepPrices(model, TUNING, links=None)
        site_of = anneal(model, site_of, prices, windows, TUNING, problem.rng)
        # A shift would take vertices out of their groups.
        has_groups = problem.workload.training.feature_split > 1
        return site_of if has_groups else shift_round_rings(model, site_of)

    return optimise(problem, improve)
