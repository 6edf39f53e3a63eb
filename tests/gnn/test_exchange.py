from collections import Counter

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nocsim.base.errors import InputError, NotApplicableError
from nocsim.gnn import Block, Placement, plan_exchange, sample_batches
from nocsim.gnn.dataflows.cover import covered_by_source
from nocsim.wafer import build_wafer
from tests.gnn import cases

FULL = cases.workload(sampler__kind="full")


def one_layer(pairs, tile_of, wafer, dataflow="pull", row_bytes=32):
    """Return the step of a single layer that sends its rows both ways."""
    workload = cases.workload(
        sampler__kind="full",
        model__layers=1,
        model__order="transform-first",
        graph__classes=row_bytes // 2,
    )
    graph = cases.directed(pairs, len(tile_of))
    return cases.first_step(graph, Placement(tile_of, dataflow), wafer, workload)


def row_column(pairs, name, dead=()):
    """Return the (src, dst) of the rows sent forward and backward, with vertex v on tile v."""
    wafer = cases.wafer(name, dead)
    tile_of = np.where(wafer.network.tile_alive, np.arange(wafer.n_tiles), wafer.live_tiles[0])
    trace = one_layer(pairs, tile_of, wafer, "row-column").trace
    return [
        sorted((src, dst) for src, dst, size in cases.sent(trace, phase) for _ in range(size // 32))
        for phase in ("forward 1", "backward 1")
    ]


@given(st.lists(st.tuples(st.integers(0, 14), st.integers(20, 34)), max_size=45))
def test_the_cover_is_as_small_as_a_maximum_matching(edges):
    src, dst = np.array(edges, np.int64).reshape(-1, 2).T
    by_source = covered_by_source(src, dst)
    matching = nx.max_weight_matching(nx.Graph(edges), maxcardinality=True)
    assert len({*src[by_source], *dst[~by_source]}) == len(matching)


def test_the_cover_of_a_shuffled_grid():
    # Its augmenting paths are long and cross often, which stalls a careless search.
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(150, 150)).to_directed()
    src, dst = np.random.default_rng(0).permutation(150**2)[np.array(grid.edges).T]
    by_source = covered_by_source(src, dst)
    assert len(set(src[by_source])) + len(set(dst[~by_source])) == 150**2


def test_cover_is_least_for_each_pair_of_tiles():
    graph, wafer = cases.random_graph(60, 200), cases.wafer("mesh:2x2")
    block, rows = sample_batches(graph, FULL)[0].blocks[0], {}
    for dataflow in ("pull", "push", "cover"):
        plan = plan_exchange(block, cases.scattered(graph, wafer, dataflow), wafer)
        legs = (plan.rows, *plan.sums)
        rows[dataflow] = Counter(
            pair for leg in legs for pair in zip(leg.src, leg.dst, strict=True)
        )
    for pair, count in rows["cover"].items():
        cut = [(u, ~v) for u, v in cases.edge_list(block) if (plan.home[u], plan.home[v]) == pair]
        assert count == len(nx.max_weight_matching(nx.Graph(cut), maxcardinality=True))
        assert rows["pull"][pair] == len({u for u, _ in cut})
        assert rows["push"][pair] == len({v for _, v in cut})
    assert rows["cover"].total() < min(rows["pull"].total(), rows["push"].total())


@pytest.mark.parametrize(
    ("row_bytes", "sizes"),
    [(32, [128, 32]), (48, [96, 96, 48]), (128, [128] * 5), (300, [300] * 5)],
)
def test_a_message_is_the_whole_rows_that_fit_a_packet(row_bytes, sizes):
    pairs, tile_of = [(u, 5) for u in range(5)], [0] * 5 + [1]
    step = one_layer(pairs, tile_of, cases.wafer("mesh:2x1"), row_bytes=row_bytes)
    assert cases.sent(step.trace, "forward 1") == [(0, 1, size) for size in sizes]


def test_a_sender_interleaves_in_proportion_to_the_rows():
    # Tile 2 has six rows for tile 0, two for tile 1 and two for tile 3.
    pairs = [(u, 6) for u in range(6)] + [(u, v) for u in range(2) for v in (7, 8)]
    step = one_layer(pairs, [2] * 6 + [0, 1, 3], cases.wafer("mesh:2x2"), row_bytes=128)
    order = [dst for _, dst, _ in cases.sent(step.trace, "forward 1")]
    assert order == [0, 3, 0, 1, 0, 0, 3, 0, 1, 0]


def test_byte_hops_follow_each_direction_s_own_route():
    step = one_layer([(0, 1)], [0, 1], cases.wafer("oneway-torus:4x4"))
    assert step.byte_hops == 32 * 1 + 32 * 3


def test_row_column_sends_a_row_once_in_each_direction():
    forward, backward = row_column([(2, v) for v in (0, 1, 3, 4)], "mesh:5x2")
    assert (forward, backward) == ([(2, 0), (2, 4)], [(0, 2), (4, 2)])


def test_row_column_merges_a_column_s_sums():
    # Tiles 3 and 9 start rows 1 and 3, and tile 2 tops the last column: 2, 5, 8, 11.
    forward, _ = row_column([(3, 2), (9, 2), (8, 2)], "mesh:3x4")
    assert forward == [(3, 5), (9, 11), (11, 2)]


def test_row_column_goes_the_short_way_round_a_torus():
    assert row_column([(0, v) for v in range(1, 7)], "torus:7x3")[0] == [(0, 3), (0, 4)]


def test_row_column_goes_once_round_a_one_way_ring():
    assert row_column([(0, v) for v in range(1, 5)], "oneway-torus:5x3") == [[(0, 4)], [(1, 0)]]


def test_row_column_merges_again_at_each_turn_in_three_dimensions():
    # From the corners (0, 0, 0) and (0, 2, 0) to (1, 1, 1), by way of (1, 1, 0).
    assert row_column([(0, 9), (4, 9)], "mesh:2x3x2")[0] == [(0, 1), (1, 3), (3, 9), (4, 5), (5, 3)]


@pytest.mark.parametrize(
    ("dead", "legs"), [((), [(0, 2), (2, 8)]), ((2,), [(0, 6), (6, 8)]), ((2, 6), [(0, 8)])]
)
def test_row_column_avoids_dead_corners(dead, legs):
    assert row_column([(0, 8)], "mesh:3x3", dead)[0] == legs


def test_row_column_needs_rows():
    with pytest.raises(NotApplicableError, match="rows and columns"):
        one_layer([(0, 1)], [0, 1], build_wafer(nx.star_graph(3)), "row-column")


@pytest.mark.parametrize(
    ("tile_of", "message"),
    [
        ([0, 4], "vertex 1 on tile 4"),
        ([-1, 0], "vertex 0 on tile -1"),
        ([0, 2], "tile 2, which is not a live tile"),
        ([0], "has 1 vertices"),
        ([0.5, 1], "whole number"),
    ],
)
def test_a_placement_that_does_not_fit_is_refused(tile_of, message):
    graph = cases.directed([(0, 1)], 2)
    with pytest.raises(InputError, match=message):
        cases.first_step(graph, Placement(tile_of), cases.wafer("mesh:2x2", (2,)), FULL)


def test_an_unknown_dataflow_is_refused():
    with pytest.raises(InputError, match="did you mean 'row-column'"):
        Placement([0], "row_column")


def test_a_block_of_absurd_size_is_refused():
    edges = np.broadcast_to(np.int32(0), 10**10)
    with pytest.raises(InputError, match="10,000,000,000 edges"):
        plan_exchange(Block(np.arange(1), 1, edges, edges), Placement([0]), cases.wafer("mesh:1x1"))
