import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from nocsim.wafer import build_wafer
from tests.wafer.routes import router_graph


@pytest.mark.parametrize(
    ("source", "form"),
    [
        ("mesh:4x3x2", "Manhattan distance"),
        ("cmesh:3x2", "Manhattan distance"),
        ("round:7", "Manhattan distance"),
        ("hypercube:4", "Manhattan distance"),
        ("torus:6x5", "Manhattan distance that wraps round"),
        ("oneway-torus:4x3", "Manhattan distance that wraps round, forwards only"),
        ("express:7x5", "Manhattan distance with express strides"),
        ("flatfly:4x3", "Hamming distance"),
        ("hex:8x8", "hexagonal distance"),
        (nx.grid_2d_graph(5, 4), "Chebyshev distance over 2 landmark tiles"),
        (nx.cycle_graph(5, nx.DiGraph), "Chebyshev distance, forwards only, over 5 landmark tiles"),
    ],
)
def test_exact_geometry_gives_the_shortest_paths(source, form):
    wafer = build_wafer(source)
    homes = wafer.network.tile_router
    hops = nx.floyd_warshall_numpy(router_graph(wafer), range(wafer.network.n_routers))
    assert wafer.geometry.form == form
    assert wafer.geometry.distortion == 0
    assert (wafer.geometry.distances() == hops[np.ix_(homes, homes)]).all()


@pytest.mark.parametrize(
    ("die", "length"),
    [({"latency_cycles": 11, "cycles_per_flit": 1}, 15 / 5), ({"cycles_per_flit": 4}, 4)],
)
def test_slow_or_narrow_links_move_tiles_apart(die, length):
    geometry = build_wafer("chiplets:2x2,chiplet=2x2", {"link.classes.die": die}).geometry
    assert geometry.coordinates[:4, 0].tolist() == [0, 1, 1 + length, 2 + length]
    places = geometry.coordinates
    assert (geometry.distances() == cdist(places, places, "cityblock")).all()
    assert geometry.distortion == 0


def test_embedding_goes_round_a_wall_and_reports_its_error():
    wall = [[8 * row + 3, 8 * row + 4] for row in range(7)]
    wafer = build_wafer("mesh:8x8", {"faults.links": wall, "faults.tiles": [9]})
    geometry, live = wafer.geometry, np.ix_(wafer.live_tiles, wafer.live_tiles)
    distances = geometry.distances()
    assert distances[3, 4] == 15
    places = geometry.coordinates
    assert distances[live] == pytest.approx(cdist(places, places, "chebyshev")[live])
    error = np.linalg.norm((distances - wafer.hops)[live]) / np.linalg.norm(wafer.hops[live])
    assert geometry.distortion == pytest.approx(error, abs=1e-5)
    assert geometry.distortion < 0.02


def test_large_random_graph_has_some_distortion():
    wafer = build_wafer(nx.random_regular_graph(3, 200, seed=0))
    error = np.linalg.norm(wafer.geometry.distances() - wafer.hops) / np.linalg.norm(wafer.hops)
    assert 0.01 < wafer.geometry.distortion == pytest.approx(error, rel=1e-4)
