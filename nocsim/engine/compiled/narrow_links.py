"""A narrow output rests after each flit, and the lanes that hold its VCs do not bid meanwhile."""

from nocsim.base.kernels import stage
from nocsim.engine.compiled.casts import i64, u64
from nocsim.engine.compiled.simd import WIDTH, Row, load, minimum, store
from nocsim.engine.compiled.state import Fabric, Sizes, Switch, Worklists
from nocsim.engine.compiled.vc_allocation import port_id_of


@stage
def start_rests(
    switch: Switch, fabric: Fabric, sizes: Sizes, work: Worklists, n_flits: int, now: int
) -> None:
    for position in range(n_flits):
        lane = fabric.lanes[work.senders[u64(position)]]
        output = port_id_of(lane, lane.choice >> 8)
        pace, first_lane = fabric.paces[output], i64(fabric.outputs[output].first_lane)
        rest_cycles = pace.cycles_per_flit - 1
        if rest_cycles:
            pace.free_from = now + 1 + rest_cycles
            for vc in range(sizes.vcs):
                holder = fabric.output_vcs[u64(first_lane + vc * WIDTH)].credits_at
                switch.rest_cycles[holder] = rest_cycles


@stage
def join_rests(switch: Switch, fabric: Fabric, work: Worklists, n_winners: int, now: int) -> None:
    """A lane that wins a VC waits out what is left of that output's rest."""
    for position in range(n_winners):
        index = work.bidders[u64(position)]
        lane = fabric.lanes[index]
        free_from = fabric.paces[port_id_of(lane, lane.choice >> 8)].free_from
        switch.rest_cycles[index] = max(free_from - now - 1, 0)


@stage
def count_down_rests(switch: Switch, lane_row: int) -> Row:
    """Take a cycle off a row's rests, and return what they were."""
    rest_cycles = load(switch.rest_cycles, lane_row)
    store(switch.rest_cycles, lane_row, rest_cycles - minimum(rest_cycles, 1))
    return rest_cycles
