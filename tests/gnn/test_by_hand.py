"""A step small enough to work out on paper.

    tile 0    tile 1
      0 ------- 2 --- 3
      |       /
      1 -----

A full-batch GCN of widths 32, 32, 16 at 2 bytes a value. Layer 1 aggregates first and sends rows
of 64 bytes, forward only. Layer 2 transforms first and sends rows of 32 bytes both ways. A tile
does 512 dense or 16 sparse FLOPs a cycle. A message of P flits takes P + 11 cycles over the one
link, and a task is ready one cycle after the one before it on its tile.
"""

import pytest

from nocsim.engine import simulate
from nocsim.gnn import Placement
from nocsim.wafer import build_wafer
from tests.gnn import cases

GRAPH = cases.undirected([(0, 1), (0, 2), (1, 2), (2, 3)], 4)
WORKLOAD = cases.workload(
    sampler__kind="full", model__kind="gcn", model__hidden=32, graph__features=32
)

# Phase, and (start, finish) on tile 0 and on tile 1. Each tile has two vertices, two edges with
# both ends at home, and two edges that come from the other tile.
TIMELINE = [
    ("forward 1", (0, 0), (0, 0)),  # sends rows 0 and 1 (4 flits), and row 2 (2 flits)
    ("forward 1", (1, 9), (1, 9)),  # local edges: 2 x 64 / 16
    ("forward 1", (13, 21), (15, 23)),  # the other edges, once their rows are there
    ("forward 1", (22, 38), (24, 40)),  # self loops and weights: 2 x (64 / 16 + 2048 / 512)
    ("forward 2", (39, 43), (41, 45)),  # weights: 2 x 1024 / 512; sends 2 flits, and 1
    ("forward 2", (44, 48), (46, 50)),  # local edges: 2 x 32 / 16
    ("forward 2", (57, 61), (56, 60)),  # the other edges: 45 + 12, and 43 + 13
    ("forward 2", (62, 66), (61, 65)),  # self loops
    ("loss", (67, 77), (66, 76)),  # 2 x 5 x 16 / 16
    ("backward 2", (78, 82), (77, 81)),  # self loops
    ("backward 2", (83, 87), (82, 86)),  # edges to the other tile; sends 1 flit, and 2
    ("backward 2", (88, 92), (87, 91)),  # local edges
    ("backward 2", (99, 109), (99, 108)),  # adds 2 rows, and 1; both gradients: 2 x 2048 / 512
    ("backward 1", (110, 118), (109, 117)),  # the weights' gradient: 2 x 2048 / 512
    # 1,536 weights are four slices of 24 flits. Each tile sums two, at 384 / 16 cycles each.
    ("all-reduce", (152, 176), (153, 177)),  # 117 + 35, and 118 + 35
    ("all-reduce", (176, 200), (177, 201)),
    ("all-reduce", (201, 201), (202, 202)),  # sends its two sums
    ("all-reduce", (237, 237), (236, 236)),  # the other tile's arrive: 202 + 35, and 201 + 35
    ("all-reduce", (261, 261), (260, 260)),
    ("all-reduce", (262, 262), (261, 261)),
    ("update", (263, 455), (262, 454)),  # 2 x 1536 / 16
]


@pytest.fixture(scope="module")
def wafer():
    speeds = {"tile.dense_flops_per_cycle": 512, "tile.sparse_flops_per_cycle": 16}
    return build_wafer("mesh:2x1", speeds)


def step_on(wafer, dataflow="pull"):
    return cases.first_step(GRAPH, Placement([0, 0, 1, 1], dataflow), wafer, WORKLOAD)


@pytest.mark.parametrize(
    ("dataflow", "rows_from_0", "rows_from_1"),
    [
        ("pull", 2, 1),  # 0 and 1; 2
        ("push", 1, 2),  # a sum for 2; sums for 0 and 1
        ("cover", 1, 1),  # a sum for 2; 2
        ("row-column", 2, 1),  # as pull, within one row
    ],
)
def test_bytes(wafer, dataflow, rows_from_0, rows_from_1):
    step = step_on(wafer, dataflow)
    sent = {phase: sorted(cases.sent(step.trace, phase)) for phase in step.trace.phases}
    assert sent == {
        "forward 1": [(0, 1, 64 * rows_from_0), (1, 0, 64 * rows_from_1)],
        "forward 2": [(0, 1, 32 * rows_from_0), (1, 0, 32 * rows_from_1)],
        "loss": [],
        "backward 2": [(0, 1, 32 * rows_from_1), (1, 0, 32 * rows_from_0)],
        "backward 1": [],
        "all-reduce": [(0, 1, 768)] * 4 + [(1, 0, 768)] * 4,
        "update": [],
    }
    assert step.byte_hops == step.exchange_bytes == 128 * (rows_from_0 + rows_from_1)
    assert step.all_reduce_bytes == 8 * 768


@pytest.mark.parametrize("engine", ["compiled", "simpy"])
def test_cycles(wafer, engine):
    result = simulate(step_on(wafer).trace, wafer, engine)
    for tile in (0, 1):
        tasks = result.tasks[result.tasks.tile == tile].sort_values("started", kind="stable")
        found = list(zip(tasks.phase, tasks.started, tasks.finished, strict=True))
        assert found == [(phase, *times[tile]) for phase, *times in TIMELINE]
    assert result.cycles == 455


def test_exchange_cycles(wafer):
    # Tile 1 has its rows at 15 and sends at 17. Tile 0 has that row at 29 and sends its gradient
    # at 33. Tile 1 has it at 45, and one task follows.
    assert simulate(step_on(wafer).exchange_trace, wafer).cycles == 46


def test_counts(wafer):
    step = step_on(wafer)
    assert step.dense_flops == 4 * (2048 + 1024 + 2048 + 2048)
    edges, loss, gradient_rows = (8 + 4) * (64 + 32 + 32), 4 * 80, 3 * 16
    assert step.sparse_flops == edges + loss + gradient_rows + 1536 + 2 * 2 * 1536
    rows = 2 * 4 * (32 + 32) + 2 * 4 * (32 + 16) + 8 * (32 + 16 + 16)
    weights = 2 * 1536 * (2 + 3)
    assert step.memory_bytes == 2 * (rows + weights) + 2 * (384 + 8 * 768)
