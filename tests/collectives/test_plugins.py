from pathlib import Path

import numpy as np
import pytest

from nocsim import InputError
from nocsim.collectives import KINDS, CollectiveJob, Transfers, time_collective, write_all_reduce
from nocsim.trace.builder import Role, TraceBuilder
from nocsim.wafer import build_wafer
from tests.collectives.test_values import check_values

CHAIN = f"{Path(__file__).parents[2]}/workloads/chain_all_reduce.py:chain"


@pytest.fixture(scope="module")
def wafer():
    return build_wafer("mesh:3x2", {"tile.sparse_flops_per_cycle": 1})


def all_pairs(job):
    """Every kind of collective in one step."""
    src, dst, cuts = np.arange(job.n_tiles)[:, None], np.arange(job.n_tiles), job.shard_cuts
    own = src * job.size_bytes
    src, start, stop = {
        "all-reduce": (src, 0, job.size_bytes),
        "reduce-scatter": (src, cuts[dst], cuts[dst + 1]),
        "all-gather": (src, cuts[src], cuts[src + 1]),
        "all-to-all": (src, own + cuts[dst], own + cuts[dst + 1]),
        "broadcast": (0, 0, job.size_bytes),
    }[job.kind]
    return Transfers.of(job.tiles[src], job.tiles[dst], start, stop, adds="reduce" in job.kind)


@pytest.mark.parametrize("kind", KINDS)
def test_a_function_can_be_any_kind_of_collective(wafer, kind):
    check_values(CollectiveJob(kind, wafer, np.array([4, 0, 5, 2]), 100, 2), all_pairs)


@pytest.mark.parametrize("kind", KINDS)
def test_leaving_out_any_row_is_noticed(wafer, kind):
    whole = all_pairs(CollectiveJob(kind, wafer, wafer.live_tiles[:3], 60, 2))
    for row in np.flatnonzero(whole.bytes):
        rest = whole.take(np.arange(len(whole)) != row)
        with pytest.raises(InputError, match=f"not a correct {kind}: tile {whole.dst[row]} "):
            time_collective(wafer, 60, kind, lambda job, rest=rest: rest, tiles=[0, 1, 2])


@pytest.mark.parametrize("n_tiles", [1, 2, 6])
def test_the_worked_example_is_an_all_reduce(wafer, n_tiles):
    check_values(CollectiveJob("all-reduce", wafer, wafer.live_tiles[:n_tiles], 5000, 2), CHAIN)


@pytest.mark.parametrize(("algorithm", "adds", "updates"), [(CHAIN, 5, 1), (all_pairs, 30, 6)])
def test_every_tile_that_completes_a_sum_pays_for_the_update(wafer, algorithm, adds, updates):
    builder = TraceBuilder(wafer)
    builder.enter_phase("all-reduce", Role.WEIGHTS)
    write_all_reduce(builder, [wafer.live_tiles], [100], 2, builder.add_stage(), algorithm, 7)
    assert builder.finish().trace.tasks.cycles.sum() == 100 * (adds + 7 * updates)


def up(**changes):
    return Transfers.of(**{"src": 0, "dst": 1, "start": 0, "stop": 8, "adds": True} | changes)


def down(**changes):
    return Transfers.of(**{"src": 1, "dst": 0, "start": 0, "stop": 8, "step": 1} | changes)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda: [up(), down(step=0)], "tile 0 ends with the wrong values in bytes 0 to 8"),
        (lambda: [up(), up(), down()], "wrong values"),
        (lambda: [up(), down(stop=6)], "in bytes 6 to 8"),
        (lambda: [up(), down(adds=True)], "wrong values"),
        (lambda: [], "wrong values"),
        (lambda: [up(), down(stream=1)], "two streams carry byte 0"),
        (lambda: [up(), up(adds=False), down()], "in step 0, a tile has some bytes replaced"),
        (lambda: up(dst=2), "dst is 2; use an id from job.tiles"),
        (lambda: up(stop=9), "stop is 9"),
        (lambda: up(step=-1), "step is -1"),
        (lambda: up(stop=7.5), "stop must hold whole numbers"),
        (lambda: up(src=[0, 1], dst=[0, 1, 0]), "shape"),
        (lambda: None, "returned None; return Transfers.of"),
        (lambda: 1 / 0, "raised ZeroDivisionError"),
    ],
)
def test_a_wrong_collective_is_refused_with_the_cause(wafer, answer, message):
    with pytest.raises(InputError, match=message):
        time_collective(wafer, 8, algorithm=lambda job: answer(), tiles=[0, 1])


def test_a_function_may_change_its_job(wafer):
    def meddling(job):
        job.tiles[:] = job.wafer.live_tiles[:] = 0
        return [up(), down()]

    timed = time_collective(wafer, 8, algorithm=meddling, tiles=[0, 1])
    assert timed.algorithm == "meddling" and wafer.live_tiles.tolist() == [0, 1, 2, 3, 4, 5]
