import numpy as np
import pytest

from nocsim.gnn import Placement, build_step, layer_costs, load_workload, sample_batches
from nocsim.mapping import MappingProblem, estimate
from nocsim.mapping.refine.draft import Capacity, Draft, route_prices
from nocsim.mapping.refine.hypergraph import build_hypergraph, contract
from nocsim.mapping.refine.moves import MovePrices
from nocsim.wafer import build_wafer
from tests.mapping.cases import FULL_BATCH, SAMPLED, communities, directed


def test_the_estimate_by_hand():
    # Vertex 0 feeds 1 and 2, which lie two hops away, and 3, one hop away.
    graph, wafer = directed([(0, 1), (0, 2), (0, 3)], 4), build_wafer("mesh:3x1")
    found = estimate([0, 2, 2, 1], MappingProblem.of(graph, wafer, FULL_BATCH))
    # Forward, 128 values and then 16, of 2 bytes; backward, the 16 alone.
    assert found.traffic_bytes.tolist() == [[0, 288, 288], [32, 0, 0], [32, 0, 0]]
    assert found.byte_hops == 320 * 3
    assert (found.busiest_link, found.link_cycles) == ((0, 1), 18)
    assert (found.busiest_port, found.port_cycles) == ((0, "injection"), 18)
    assert found.imbalance == pytest.approx(2 / (4 / 3), rel=0.1)
    # Two SAGE layers have 2 * 128 * (128 + 16) weights, each with a gradient.
    assert found.memory_bytes == pytest.approx(2 * 128 * 144 * 4, rel=0.02)
    assert found.memory_share == found.memory_bytes / 2**26


def scattered(dataflow, workload=SAMPLED, shape="mesh:4x4"):
    problem = MappingProblem.of(communities(400), build_wafer(shape), workload, dataflow=dataflow)
    tile_of = np.arange(400, dtype=np.int32) % problem.wafer.n_tiles
    return problem, build_hypergraph(problem), Capacity.of(problem), tile_of


@pytest.mark.parametrize(
    ("dataflow", "workload", "tolerance"),
    [("pull", FULL_BATCH, 0.002), ("push", FULL_BATCH, 0.002), ("cover", FULL_BATCH, 0.2),
     ("pull", SAMPLED, 0.05), ("push", SAMPLED, 0.05), ("cover", SAMPLED, 0.2)],
)  # fmt: skip
def test_expected_flits_match_those_of_real_steps(dataflow, workload, tolerance):
    problem, hypergraph, capacity, tile_of = scattered(dataflow, workload)
    graph, many = problem.graph, load_workload(workload, {"training.batches": 8})
    placement, layers = Placement(tile_of, dataflow), layer_costs(graph, many)
    sent = [
        build_step(batch, placement, problem.wafer, layers, many).exchange_bytes / 32
        for batch in sample_batches(graph, many)
    ]
    expected = Draft(hypergraph, capacity, tile_of).traffic.sum()
    assert expected == pytest.approx(np.mean(sent), rel=tolerance)
    if dataflow == "cover":
        # The model fixes each edge's side beforehand, so it is a cover but not the smallest.
        assert np.mean(sent) < expected < Draft(*scattered("pull", workload)[1:]).traffic.sum()


def test_clusters_have_the_traffic_of_their_vertices():
    _, hypergraph, capacity, _ = scattered("cover")
    rng = np.random.default_rng(0)
    cluster_of, tile_of = rng.permutation(400).astype(np.int32) // 5, rng.integers(16, size=80)
    fine = Draft(hypergraph, capacity, tile_of[cluster_of])
    coarse = Draft(contract(hypergraph, cluster_of), capacity, tile_of)
    assert coarse.traffic == pytest.approx(fine.traffic, rel=2e-3)
    assert coarse.tiles.work == pytest.approx(fine.tiles.work)


def random_prices(n_tiles, rng):
    free = np.zeros((3, n_tiles), np.float32)
    return MovePrices(route_prices(rng.random((n_tiles, n_tiles))), free, free.copy())


def test_totals_kept_through_moves_equal_a_fresh_count():
    _, hypergraph, capacity, tile_of = scattered("cover")
    draft, rng = Draft(hypergraph, capacity, tile_of), np.random.default_rng(0)
    visits = rng.integers(400, size=4000)
    assert draft.visit(visits, random_prices(16, rng), np.full(4000, 5.0), rng) > 2000
    fresh = Draft(hypergraph, capacity, draft.tiles.of_node)
    assert draft.traffic == pytest.approx(fresh.traffic, abs=1e-3)
    assert draft.tiles.work == pytest.approx(fresh.tiles.work)
    assert draft.tiles.free_bytes == pytest.approx(fresh.tiles.free_bytes)


def test_without_noise_a_vertex_takes_the_tile_that_trying_all_finds_cheapest():
    _, hypergraph, capacity, tile_of = scattered("cover")
    draft, rng = Draft(hypergraph, capacity, tile_of), np.random.default_rng(0)
    prices = random_prices(16, rng)
    for vertex in rng.integers(400, size=25):
        costs = []
        for tile in range(16):
            trial = draft.tiles.of_node.copy()
            trial[vertex] = tile
            costs.append((Draft(hypergraph, capacity, trial).traffic * prices.route[0]).sum())
        draft.visit(np.array([vertex]), prices, np.zeros(1), rng)
        assert costs[draft.tiles.of_node[vertex]] == pytest.approx(min(costs), abs=1e-3)
