import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import maximum_flow

from nocsim.collectives import write_all_reduce
from nocsim.collectives.rings import RingPlanner
from nocsim.engine import simulate
from nocsim.trace import check_trace
from nocsim.trace.builder import Role, TraceBuilder, Work
from nocsim.wafer import build_wafer
from tests.gnn import cases

WAFERS = {
    "one tile": ("mesh:1x1", {}),
    "one live tile": ("mesh:2x1", {"faults.tiles": [0]}),
    "mesh": ("mesh:5x3", {}),
    "column": ("mesh:1x6", {}),
    "long rows": ("mesh:19x2", {}),
    "torus": ("torus:4x4", {}),
    "one way": ("oneway-torus:4x3", {}),
    "three dimensions": ("mesh:3x2x3", {}),
    "dead tiles": ("mesh:4x4", {"faults.tiles": [0, 1, 2, 6, 12, 13, 14, 15]}),
    "dead routers": ("mesh:5x5", {"faults.routers": [6, 13]}),
    "concentrated": ("cmesh:3x2", {}),
    "chiplets": ("chiplets:2x1", {}),
    "no grid": (nx.petersen_graph(), {}),
    "large and round": ("round:12", {}),
}


def all_reduce_trace(wafer, n_values, start_cycles=0):
    """Start with a task on each live tile, and end with one."""
    builder = TraceBuilder(wafer)
    builder.enter_phase("all-reduce", Role.WEIGHTS)
    start = builder.add_stage(Work(sparse_flops=start_cycles * wafer.sparse_flops_per_cycle))
    write_all_reduce(builder, [wafer.live_tiles], [n_values], 2, start)
    return builder.finish().trace


@pytest.fixture(scope="module", params=WAFERS)
def wafer(request):
    return build_wafer(*WAFERS[request.param])


@pytest.mark.parametrize("n_values", [1, 700, 40_001])
def test_every_tile_s_whole_gradient_can_flow_to_every_tile(wafer, n_values):
    trace, n_live = all_reduce_trace(wafer, n_values), len(wafer.live_tiles)
    check_trace(trace, wafer.network.tile_alive)
    messages, n_tasks, size = trace.messages, len(trace.tasks), 2 * n_values
    assert messages.bytes.sum() == 2 * (n_live - 1) * size
    capacity = np.where(messages.src == messages.dst, size, messages.bytes).astype(np.int32)
    pipes = sparse.csr_array((capacity, (messages.after, messages.feeds)), shape=(n_tasks, n_tasks))
    rng = np.random.default_rng(0)
    for src, dst in zip(range(n_live), rng.permutation(n_live), strict=True):
        assert maximum_flow(pipes, src, n_tasks - n_live + dst).flow_value >= size


@pytest.mark.parametrize("size", [2, 1400, 80_002])
def test_every_slice_is_summed_once_and_reaches_every_tile(wafer, size):
    planner, live = RingPlanner(wafer, size), wafer.live_tiles.tolist()
    levels = planner.levels()
    assert planner.slice_bytes.sum() == size
    for piece in range(0, len(planner.slice_bytes), 3):
        up, down = nx.empty_graph(live, nx.DiGraph), nx.empty_graph(live, nx.DiGraph)
        for level in levels:
            tile, moves = level.tile[:, piece], ~level.is_root[:, piece]
            up.add_edges_from(zip(tile[level.sends_to[moves, piece]], tile[moves], strict=True))
            down.add_edges_from(zip(tile[level.hears_from[moves, piece]], tile[moves], strict=True))
        assert nx.is_arborescence(up) and nx.is_arborescence(down)
        assert next(nx.topological_sort(up)) == next(nx.topological_sort(down))


@pytest.mark.parametrize("name", ["mesh:8x8", "torus:8x8", "mesh:5x7", "oneway-torus:8x8"])
def test_it_takes_little_more_than_a_tile_s_port_must(name):
    wafer, flits = cases.wafer(name), 2304
    least = 2 * flits * (1 - 1 / wafer.n_tiles)
    assert least <= simulate(all_reduce_trace(wafer, 16 * flits), wafer).cycles < 1.1 * least


@pytest.mark.parametrize("name", ["mesh:8x8", "torus:8x8"])
def test_tiles_that_start_at_different_times_cost_little_more(name):
    wafer, starts = cases.wafer(name), np.random.default_rng(0).permutation(64) * 50
    result = simulate(all_reduce_trace(wafer, 16 * 2304, starts), wafer)
    assert result.cycles - starts.max() < 1.2 * 2 * 2304


def test_rows_come_first_and_then_columns():
    messages = all_reduce_trace(cases.wafer("mesh:4x4"), 2**14).messages
    in_row, in_column = messages.src // 4 == messages.dst // 4, messages.src % 4 == messages.dst % 4
    assert messages.bytes[in_row].sum() == 4 * 2 * 3 * 2**15
    assert messages.bytes[in_column].sum() == 2 * 3 * 2**15


def test_rings_keep_off_each_other_s_links_round_dead_routers():
    wafer = build_wafer("mesh:8x8", {"faults.routers": [3, 20, 50]})
    messages = all_reduce_trace(wafer, 2**15).messages
    traffic = sparse.coo_array((messages.bytes, (messages.src, messages.dst)), (64, 64)).toarray()
    assert wafer.link_loads(traffic).max() < 1.6 * 2 * 2**16


def test_a_large_wafer_s_trace_stays_small():
    # Whole rows and columns would take 2 x 39 x 4 x 3 = 936 messages and dependencies a tile.
    assert len(all_reduce_trace(cases.wafer("mesh:40x40"), 36_864).messages) < 300 * 1600
