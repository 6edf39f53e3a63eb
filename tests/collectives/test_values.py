"""Every algorithm's trace, carried out on real numbers."""

import functools

import networkx as nx
import numpy as np
import pytest

from nocsim.collectives import ALGORITHM_NAMES, KINDS, time_collective, write_all_reduce
from nocsim.collectives.job import CollectiveJob
from nocsim.collectives.registry import make_schedule
from nocsim.collectives.writer import trace_of
from nocsim.trace import check_trace
from nocsim.trace.builder import Role, TraceBuilder
from nocsim.wafer import build_wafer
from tests.collectives.executor import all_reduce_values, execute, recording

EVERY_FEATURE = {"tile.ports": 4, "router.multicast": True, "router.reduce": True}
BUILT_IN = [name for name in ALGORITHM_NAMES if name != "auto"]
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
    "odd flits": ("mesh:3x2", {"router.flit_bytes": 7}),
    "large and round": ("round:12", {}),
}


@functools.cache
def wafer_named(name):
    source, settings = WAFERS[name]
    return build_wafer(source, settings | EVERY_FEATURE | {"tile.sparse_flops_per_cycle": 1})


def check_values(job, algorithm):
    """Run the job's trace on random buffers, compare with NumPy, and return the trace."""
    schedule, size = make_schedule(algorithm, job), job.size_bytes
    with recording() as recorded:
        trace = trace_of([job], [schedule])
    check_trace(trace, job.wafer.network.tile_alive)
    if job.n_tiles == 1:
        assert not trace.messages.bytes.any()
        return trace
    n_buffers = job.n_tiles if job.kind == "all-to-all" else 1
    before = np.random.default_rng(0).normal(size=(job.n_tiles, n_buffers * size))
    outcome = execute(trace, *recorded, dict(zip(job.tiles, before, strict=True)))
    after = np.array([outcome.buffers[tile] for tile in job.tiles])
    assert sorted(schedule.owners) == sorted(job.tiles)
    owner = job.position_of(np.repeat(schedule.owners, np.diff(job.shard_cuts)))
    byte = np.arange(size)
    if job.kind == "all-to-all":
        for sender in range(job.n_tiles):
            own = sender * size + byte
            assert np.array_equal(after[owner, own], before[sender, own])
    else:
        got, wanted = {
            "all-reduce": (after, before.sum(axis=0)),
            "reduce-scatter": (after[owner, byte], before.sum(axis=0)),
            "all-gather": (after, before[owner, byte]),
            "broadcast": (after, before[0]),
        }[job.kind]
        assert np.abs(got - wanted).max() < 1e-9
    assert set(np.flatnonzero(trace.messages.bytes)) == set(recorded[0].payloads)
    return trace


@pytest.mark.parametrize("algorithm", BUILT_IN)
@pytest.mark.parametrize("name", WAFERS)
def test_an_all_reduce_gives_every_tile_the_sum_and_wastes_no_byte(name, algorithm):
    wafer = wafer_named(name)
    for size in (700,) if wafer.n_tiles > 20 else (2, 700, 20_002):
        trace = check_values(
            CollectiveJob("all-reduce", wafer, wafer.live_tiles, size, 2), algorithm
        )
        assert trace.messages.bytes.sum() == 2 * (len(wafer.live_tiles) - 1) * size


@pytest.mark.parametrize("algorithm", BUILT_IN)
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_is_right_on_any_set_of_tiles(kind, algorithm):
    if (kind, algorithm) == ("all-to-all", "in-network"):
        algorithm = "direct"
    rng = np.random.default_rng(len(kind) + len(algorithm))
    for name in rng.choice(list(WAFERS), 6, replace=False):
        wafer = wafer_named(name)
        tiles = rng.permutation(wafer.live_tiles)[: rng.integers(2, 20)]
        size = int(rng.choice([3, 200, 9000]))
        check_values(CollectiveJob(kind, wafer, tiles, size, 2), algorithm)


@pytest.mark.parametrize("algorithm", ALGORITHM_NAMES)
@pytest.mark.parametrize("n_sets", [1, 2, 8])
def test_each_weight_is_updated_once_by_the_task_that_is_charged_for_it(algorithm, n_sets):
    wafer, n_values = wafer_named("torus"), [3000 + 7 * index for index in range(n_sets)]
    sets = [wafer.live_tiles[first::n_sets] for first in range(n_sets)]
    builder = TraceBuilder(wafer)
    builder.enter_phase("all-reduce", Role.WEIGHTS)
    with recording() as recorded:
        write_all_reduce(builder, sets, n_values, 2, builder.add_stage(), algorithm, 10)
    built = builder.finish()
    flops = np.zeros(len(built.trace.tasks))
    for tiles, count, each in zip(sets, n_values, recorded, strict=True):
        values = {tile: np.arange(count) * (tile + 1.0) for tile in tiles}
        after = all_reduce_values(built.trace, each, values, lambda sums, index: index - sums)
        assert all((own == np.arange(count) - sum(values.values())).all() for own in after.values())
        outcome = execute(built.trace, each, {t: np.ones(2 * count) for t in tiles}, np.subtract)
        assert sum(outcome.updated_bytes.values()) == 2 * count
        for task, size in outcome.added_bytes.items():
            flops[task] = (size + 10 * outcome.updated_bytes[task]) / 2
    if (built.trace.messages.sum >= 0).any():  # The root adds its own values to the routers' sum.
        assert built.trace.tasks.cycles.sum() == 11 * sum(n_values)
    else:
        assert np.array_equal(built.trace.tasks.cycles, flops)


def test_a_tile_on_its_own_still_updates_its_weights():
    builder = TraceBuilder(wafer_named("mesh"))
    builder.enter_phase("all-reduce", Role.WEIGHTS)
    write_all_reduce(builder, [np.array([3])], [100], 2, builder.add_stage(), "tree", 10)
    assert builder.finish().trace.tasks.cycles.sum() == 1000


@pytest.mark.parametrize("algorithm", BUILT_IN)
def test_the_engines_agree_and_beat_neither_bound(algorithm):
    fast, reference = (
        time_collective(wafer_named("odd flits"), 900, "all-reduce", algorithm, engine=engine)
        for engine in ("compiled", "simpy")
    )
    assert fast.floor_cycles <= fast.bound_cycles <= fast.cycles == reference.cycles
