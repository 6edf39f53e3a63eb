"""No work in a trace can start before the rows that it reads have arrived.

The costs here are powers of ten on tiles of speed 1, so a task's cycles spell out how many
sources, destinations and edges it works on, and a message's size says what it carries.
"""

from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from nocsim.gnn import LayerCost, build_step, plan_exchange, sample_batches
from nocsim.gnn.workload import PassFlops
from nocsim.wafer import build_wafer
from tests.gnn import cases

ROW, SUM, SCORE = 131, 137, 139
EDGE, SOURCE, DESTINATION = 10**5, 10**8, 10**11
FLOPS = PassFlops(sparse_per_edge=EDGE, dense_per_source=SOURCE, dense_per_destination=DESTINATION)
SPEED_ONE = {"tile.dense_flops_per_cycle": 1, "tile.sparse_flops_per_cycle": 1}


class Pass:
    """One phase of a trace, with every task's ancestors."""

    def __init__(self, trace, phase, before):
        index = trace.phases.index(phase)
        self.tasks, self.before = trace.tasks, before
        self.in_phase = trace.tasks.phase == index
        self.messages = trace.messages.take(trace.messages.phase == index)

    def work(self, tile, unit):
        """Return a task for each item of this kind that the tile works on."""
        tasks = np.flatnonzero(self.in_phase & (self.tasks.tile == tile))
        return np.repeat(tasks, self.tasks.cycles[tasks] // unit % 1000).tolist()

    def arrivals(self, size, tile):
        return set(self.messages.feeds[(self.messages.bytes == size) & (self.messages.dst == tile)])

    def departures(self, size, tile):
        return set(self.messages.after[(self.messages.bytes == size) & (self.messages.src == tile)])

    def ordered(self, earlier, later):
        return all(a == b or a in self.before[b] for a in earlier for b in later)


def may_compute(run, task, tile, src_home, dst_home, backward, scores):
    """Say whether this task is placed to compute an edge between these homes."""
    source = run.work(src_home, SOURCE)[:1]
    destination = run.work(dst_home, DESTINATION)[:1]
    if backward:
        waits = [*destination, *(run.arrivals(SUM, tile) if tile != dst_home else ())]
        leads = [*source, *(run.departures(ROW, tile) if tile != src_home else ())]
        if scores and tile != dst_home:
            leads += [*run.departures(SCORE, tile), run.work(dst_home, SOURCE)[0]]
    else:
        waits = [*source, *(run.arrivals(ROW, tile) if tile != src_home else ())]
        leads = [*destination, *(run.departures(SUM, tile) if tile != dst_home else ())]
        if scores and tile != dst_home:
            waits += [*run.arrivals(SCORE, tile), run.work(dst_home, SOURCE)[0]]
    return run.ordered(waits, [task]) and run.ordered([task], leads)


def check_pass(run, block, plan, live_tiles, backward, scores):
    first, last = (DESTINATION, SOURCE) if backward else (SOURCE, DESTINATION)
    for tile in live_tiles:
        assert len(run.work(tile, SOURCE)) == np.count_nonzero(plan.home == tile)
        for size in (ROW, SUM, SCORE):
            assert run.ordered(run.work(tile, first)[:1], run.departures(size, tile))
            assert run.ordered(run.arrivals(size, tile), run.work(tile, last)[:1])
        here = plan.edge_tile == tile
        homes = zip(plan.home[block.edge_src[here]], plan.home[block.edge_dst[here]], strict=True)
        slots = run.work(tile, EDGE)
        assert len(slots) == np.count_nonzero(here)
        fits = np.zeros((len(slots), len(slots)), bool)
        for edge, (src_home, dst_home) in enumerate(homes):
            for task in set(slots):
                fit = may_compute(run, task, tile, src_home, dst_home, backward, scores)
                fits[edge, np.equal(slots, task)] = fit
        assert fits[linear_sum_assignment(fits, maximize=True)].all()


@pytest.mark.parametrize("dataflow", ["pull", "push", "cover", "row-column"])
@pytest.mark.parametrize("scores", [0, SCORE])
@pytest.mark.parametrize(("name", "dead"), [("mesh:5x4", [7]), ("mesh:3x3x2", [])])
def test_every_edge_has_a_task_after_its_input_and_before_its_output(dataflow, scores, name, dead):
    graph, wafer = (
        cases.random_graph(50, 130),
        build_wafer(name, SPEED_ONE | {"faults.tiles": dead}),
    )
    workload = cases.workload(sampler__batch=15, sampler__fanouts=[3, 3], model__value_bytes=1)
    cost = LayerCost(1, 1, ROW, SUM, scores, 0, True, True, FLOPS, FLOPS)
    batch, placement = sample_batches(graph, workload)[0], cases.scattered(graph, wafer, dataflow)
    trace = build_step(batch, placement, wafer, [cost, cost], workload).trace
    tasks = cases.task_graph(trace)
    before = {task: nx.ancestors(tasks, task) for task in tasks}

    for number, block in enumerate(batch.blocks, 1):
        plan = plan_exchange(block, placement, wafer)
        for direction in ("forward", "backward"):
            run = Pass(trace, f"{direction} {number}", before)
            check_pass(run, block, plan, wafer.live_tiles, direction == "backward", scores)

    # A layer's input is the tile's own output of the phase before.
    assert trace.phases == ("forward 1", "forward 2", "loss", "backward 2", "backward 1")
    for tile in wafer.live_tiles:
        own = np.flatnonzero(trace.tasks.tile == tile)
        assert all(earlier in before[later] for earlier, later in pairwise(own))
        assert (np.diff(trace.tasks.phase[own]) >= 0).all()
