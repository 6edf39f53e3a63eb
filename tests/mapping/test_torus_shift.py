"""Shifting a placement round a torus."""

import numpy as np
import pytest

from nocsim.gnn import Placement
from nocsim.mapping import MappingProblem, estimate
from nocsim.mapping.mappers.torus_shift import shift_round_rings
from nocsim.wafer import build_wafer
from tests.mapping.cases import FULL_BATCH, communities, simulated_cycles, tile_model


def crowded_and_shifted(wafer):
    """All of a graph on the first half of the tiles, where no route wraps round."""
    problem = MappingProblem.of(communities(600), wafer, FULL_BATCH)
    crowded = np.arange(600, dtype=np.int32) % (len(wafer.live_tiles) // 2)
    shifted = shift_round_rings(tile_model(problem), crowded)
    return problem, crowded, shifted


@pytest.mark.parametrize("form", ["ring:16", "torus:2x12"])
def test_traffic_moves_onto_the_wrap_link_and_no_route_grows(form):
    problem, *placements = crowded_and_shifted(build_wafer(form))

    before, after = (
        simulated_cycles(Placement(tiles), problem.graph, problem.wafer, FULL_BATCH)
        for tiles in placements
    )

    assert after < before
    assert len({estimate(tiles, problem).byte_hops for tiles in placements}) == 1


@pytest.mark.parametrize(
    ("form", "chosen"),
    [
        ("mesh:16x1", {}),
        ("ring:16", {"faults.tiles": [12]}),
        ("ring:16", {"link.classes.wrap.latency_cycles": 3}),
        ("ring:16", {"tile.classes.small": {"tiles": [15], "memory_mib": 1}}),
    ],
)
def test_a_wafer_that_is_not_alike_all_round_is_not_shifted(form, chosen):
    _, crowded, shifted = crowded_and_shifted(build_wafer(form, chosen))
    assert shifted.tolist() == crowded.tolist()
