from dataclasses import replace

import numpy as np
import pytest

from nocsim.gnn import Placement, build_step, layer_costs, load_workload, sample_batches
from nocsim.mapping import MappingProblem, estimate
from nocsim.mapping.expected.hypergraph import contract
from nocsim.mapping.refine.draft import Draft
from nocsim.mapping.refine.prices import route_table
from nocsim.mapping.refine.state import MovePrices, Visits
from nocsim.wafer import build_wafer
from tests.mapping.cases import FULL_BATCH, SAMPLED, communities, directed, tile_model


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
    return problem, tile_model(problem), tile_of


@pytest.mark.parametrize(
    ("dataflow", "workload", "tolerance"),
    [("pull", FULL_BATCH, 0.002), ("push", FULL_BATCH, 0.002), ("cover", FULL_BATCH, 0.2),
     ("pull", SAMPLED, 0.05), ("push", SAMPLED, 0.05), ("cover", SAMPLED, 0.2)],
)  # fmt: skip
def test_expected_flits_match_those_of_real_steps(dataflow, workload, tolerance):
    problem, model, tile_of = scattered(dataflow, workload)
    graph, many = problem.graph, load_workload(workload, {"training.batches": 8})
    placement, layers = Placement(tile_of, dataflow), layer_costs(graph, many)
    sent = [
        build_step(batch, placement, problem.wafer, layers, many).exchange_bytes / 32
        for batch in sample_batches(graph, many)
    ]
    expected = Draft(model, tile_of).traffic.sum()
    assert expected == pytest.approx(np.mean(sent), rel=tolerance)
    if dataflow == "cover":
        # The model fixes each edge's side beforehand, so it is a cover but not the smallest.
        assert np.mean(sent) < expected < Draft(*scattered("pull", workload)[1:]).traffic.sum()


def edges_and_nets():
    """Return a model in which many rows have a net, and many only edges."""
    _, model, tile_of = scattered("pull", load_workload(SAMPLED, {"sampler.batch": 3}))
    assert min(model.hypergraph.edges.nnz, model.hypergraph.pins.nnz) > 500
    return model, tile_of


def test_a_row_that_one_vertex_wants_is_a_plain_edge():
    # Vertex 0 feeds only 1, and 2 feeds both 3 and 4. A row is 128 + 16 + 16 values of 2 bytes.
    graph = directed([(0, 1), (2, 3), (2, 4)], 5)
    hypergraph = tile_model(MappingProblem.of(graph, "mesh:2x1", FULL_BATCH)).hypergraph
    assert dict(hypergraph.edges.todok()) == {(1, 0): 10}
    assert (hypergraph.centre.tolist(), hypergraph.flits.tolist()) == ([2], [10])
    assert hypergraph.pins.nonzero()[0].tolist() == [3, 4]


def test_clusters_have_the_traffic_of_their_vertices():
    model, _ = edges_and_nets()
    rng = np.random.default_rng(0)
    cluster_of, tile_of = rng.permutation(400).astype(np.int32) // 5, rng.integers(16, size=80)
    fine = Draft(model, tile_of[cluster_of])
    clustered = replace(model, hypergraph=contract(model.hypergraph, cluster_of))
    coarse = Draft(clustered, tile_of)
    assert coarse.traffic == pytest.approx(fine.traffic, rel=2e-3)
    assert coarse.totals.work_cycles == pytest.approx(fine.totals.work_cycles)


@pytest.mark.parametrize("dataflow", ["pull", "push"])
@pytest.mark.parametrize(
    "settings", [{}, {"graph.features": 500}, {"model.kind": "gin", "training.inference": True}]
)
def test_expected_work_matches_that_of_real_steps(dataflow, settings):
    workload = load_workload(FULL_BATCH, settings)
    problem, model, _ = scattered(dataflow, workload, "mesh:2x2")
    tile_of = np.arange(400) // 100
    expected = Draft(model, tile_of).totals.work_cycles.sum(axis=0)
    # The model leaves out the loss, and the adding up of partial sums that arrive.
    assert expected.max() == pytest.approx(estimate(tile_of, problem).compute_cycles, rel=0.1)


def test_slow_memory_makes_work_by_its_bytes():
    problem = MappingProblem.of(
        directed([(0, 1)], 2),
        build_wafer("mesh:2x1", {"tile.memory_bytes_per_cycle": 2}),
        load_workload(FULL_BATCH, {"model.layers": 1, "training.inference": True}),
    )
    # Each vertex reads 128 values and writes 16, and the edge reads 16. A value takes one cycle.
    cycles = tile_model(problem).hypergraph.work_cycles
    assert cycles == pytest.approx(np.array([[128, 16], [128, 32]]), rel=0.02)


def random_prices(n_sites, rng):
    free = np.zeros((5, n_sites), np.float32)
    return MovePrices(route_table(rng.random((n_sites, n_sites))), free, free.copy())


def visits_to(nodes, window_start, window_sites, temperature, rng):
    n = len(nodes)
    starts = np.broadcast_to(window_start, n).copy()
    noise = rng.integers(100_000, size=n), rng.gumbel(size=100_100).astype(np.float32)
    windows = starts, starts + window_sites
    return Visits(np.array(nodes), *windows, np.full(n, temperature), *noise, np.zeros(n))


def test_totals_kept_through_moves_equal_a_fresh_count():
    model, tile_of = edges_and_nets()
    draft, rng = Draft(model, tile_of), np.random.default_rng(0)
    visits = visits_to(rng.integers(400, size=4000), rng.integers(9, size=4000), 8, 5.0, rng)
    assert draft.visit(visits, random_prices(16, rng)) > 2000
    fresh = Draft(model, draft.totals.site_of)
    assert draft.traffic == pytest.approx(fresh.traffic, abs=1e-3)
    assert draft.totals.work_cycles == pytest.approx(fresh.totals.work_cycles)
    assert draft.totals.free_bytes == pytest.approx(fresh.totals.free_bytes)


@pytest.mark.parametrize("window", [range(16), range(4, 8)])
def test_without_noise_a_vertex_takes_the_site_that_trying_all_finds_cheapest(window):
    model, tile_of = edges_and_nets()
    draft, rng = Draft(model, tile_of), np.random.default_rng(0)
    prices = random_prices(16, rng)
    for vertex in rng.integers(400, size=25).repeat(2):
        here, costs = int(draft.totals.site_of[vertex]), {}
        for site in {*window, here}:
            trial = draft.totals.site_of.copy()
            trial[vertex] = site
            costs[site] = (Draft(model, trial).traffic * prices.route[0]).sum()
        visits = visits_to([vertex], window.start, len(window), 0.0, rng)

        draft.visit(visits, prices)

        assert costs[draft.totals.site_of[vertex]] == pytest.approx(min(costs.values()), abs=1e-3)
        margin = min(cost for site, cost in costs.items() if site != here) - costs[here]
        assert visits.margin[0] == pytest.approx(max(margin, 0), abs=1e-3)


def test_sites_are_drawn_at_the_odds_of_their_costs():
    # Vertex 1 gets 10 flits from vertex 0, which is on site 0. The others keep each site in use.
    graph = directed([(0, 1)], 5)
    model = tile_model(MappingProblem.of(graph, "mesh:3x1", FULL_BATCH))
    draft, rng = Draft(model, np.array([0, 0, 0, 1, 2])), np.random.default_rng(0)
    free = np.zeros((5, 3), np.float32)
    prices = MovePrices(route_table(np.tile([0, 0.1, 0.2], (3, 1))), free, free.copy())
    visits, counts = visits_to([1], 0, 3, 1.0, rng), np.zeros(3)
    for start in range(0, 20_000, 4):
        visits.noise_start[0] = start
        draft.visit(visits, prices)
        counts[draft.totals.site_of[1]] += 1
    odds = np.exp([0, -1, -2])
    assert counts / counts.sum() == pytest.approx(odds / odds.sum(), abs=0.02)
