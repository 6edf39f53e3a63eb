"""A graph that is too large for the tiles keeps its features on the memory nodes."""

import pytest

from nocsim import InputError, Kind, build_wafer, simulate
from nocsim.mapping import MappingProblem, place
from tests.gnn import cases

GRAPH = cases.random_graph(2000, 4000)
FEATURE_BYTES = 2000 * 512 * 2  # 1.95 MiB, where the eight tiles of 0.15 MiB hold 1.2.
SETTINGS = {"graph__features": 512, "model__hidden": 4, "sampler__batch": 8}
WORKLOAD = cases.workload(**SETTINGS)


def wafer(tile_mib=0.15, node_mib=8, **more):
    node = {"tiles": [4], "role": "memory", "memory_mib": node_mib, **more}
    return build_wafer("mesh:3x3", {"tile.memory_mib": tile_mib, "tile.classes.dram": node})


def step_on(on, workload=WORKLOAD):
    trace = cases.first_step(GRAPH, place("aster", GRAPH, on, workload), on, workload).trace
    return trace, trace.messages.bytes[trace.messages.kind == Kind.READ].sum()


def test_features_stay_on_tiles_that_have_room():
    assert step_on(wafer(tile_mib=1))[1] == 0


def test_a_graph_that_is_too_large_fits_and_pays_for_its_reads():
    slow = wafer(reply_bytes_per_cycle=4)
    memory = MappingProblem.of(GRAPH, slow, WORKLOAD).memory(place("aster", GRAPH, slow, WORKLOAD))
    assert memory.share <= 1
    assert memory.parts["features"].tolist() == [0] * 4 + [FEATURE_BYTES] + [0] * 4
    trace, read_bytes = step_on(slow)
    assert read_bytes == len(cases.sample_batches(GRAPH, WORKLOAD, 0)[0].inputs) * 1024
    assert simulate(trace, slow).cycles > read_bytes / 4 > simulate(trace, wafer()).cycles


def test_a_cache_saves_reads():
    cached = cases.workload(**SETTINGS, training__feature_cache_mib="auto")
    assert 0 < step_on(wafer(), cached)[1] < step_on(wafer())[1]


def test_a_graph_that_is_too_large_for_the_nodes_too_is_refused():
    with pytest.raises(InputError, match="does not fit"):
        place("aster", GRAPH, wafer(node_mib=1), WORKLOAD)
