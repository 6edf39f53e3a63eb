import numpy as np
import pytest
from scipy import sparse

from nocsim.collectives import write_all_reduce
from nocsim.engine import simulate
from nocsim.trace.builder import Role, TraceBuilder, Work
from nocsim.wafer import build_wafer
from tests.gnn import cases


def all_reduce_trace(wafer, n_values, start_cycles=0):
    """Start with a task on each live tile, and end with one."""
    builder = TraceBuilder(wafer)
    builder.enter_phase("all-reduce", Role.WEIGHTS)
    start = builder.add_stage(Work(sparse_flops=start_cycles * wafer.sparse_flops_per_cycle))
    write_all_reduce(builder, [wafer.live_tiles], [n_values], 2, start)
    return builder.finish().trace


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
