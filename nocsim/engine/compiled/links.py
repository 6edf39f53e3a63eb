"""Flits, heads and credits in flight.

A tile takes a flit at once. Its lanes count arrivals like any other, but nothing reads the counts.
"""

import numpy as np

from nocsim.base.kernels import stage
from nocsim.engine.compiled.casts import i64, u64
from nocsim.engine.compiled.containers import (
    push_if,
    wheel_push,
    wheel_push_all,
    wheel_row,
    wheel_take,
)
from nocsim.engine.compiled.state import Delays, Fabric, Links, Sizes, Switch, Wheel, Worklists

PLAIN_FLIT_CYCLES, PLAIN_CREDIT_CYCLES = 3, 2


@stage
def send_plain(links: Links, work: Worklists, n_flits: int, n_heads: int, now: int) -> None:
    """Send flits on and credits back, where all are due together and ejection needs no credits."""
    wheel_push_all(links.flits, now + PLAIN_FLIT_CYCLES, work.receivers, n_flits)
    wheel_push_all(links.heads, now + PLAIN_FLIT_CYCLES, work.heads, n_heads)
    wheel_push_all(links.credits, now + PLAIN_CREDIT_CYCLES, work.senders, n_flits)


@stage
def _send(
    wheel: Wheel, delays: Delays, lanes: np.ndarray, n_lanes: int, unusual: np.ndarray, now: int
) -> None:
    """Most links are alike, and adding to one row of a wheel is faster than adding to many."""
    row = wheel_row(wheel, now + delays.usual_cycles)
    end, n_unusual = i64(wheel.row_end[row]), 0
    for position in range(n_lanes):
        lane = lanes[u64(position)]
        is_usual = delays.cycles[lane] == delays.usual_cycles
        end = push_if(is_usual, wheel.items, end, lane)
        n_unusual = push_if(not is_usual, unusual, n_unusual, lane)
    wheel.row_end[row] = end
    for position in range(n_unusual):
        lane = unusual[u64(position)]
        wheel_push(wheel, now + delays.cycles[lane], lane)


@stage
def send_mixed(
    fabric: Fabric,
    sizes: Sizes,
    links: Links,
    work: Worklists,
    n_flits: int,
    n_heads: int,
    now: int,
) -> None:
    """Send flits on and credits back, with their channels' own delays."""
    _send(links.flits, links.flit_delays, work.receivers, n_flits, work.unusual, now)
    _send(links.credits, links.credit_delays, work.senders, n_flits, work.unusual, now)
    for position in range(n_heads):
        packet = work.heads[u64(position)]
        delay_cycles = links.flit_delays.cycles[fabric.packets[packet].next_lane]
        wheel_push(links.heads, now + delay_cycles, packet)
    n_ejected = 0
    for position in range(n_flits):
        lane = work.receivers[u64(position)]
        n_ejected = push_if(lane >= sizes.first_tile_lane, work.unusual, n_ejected, lane)
    wheel_push_all(links.credits, now + sizes.ejection_trip_cycles, work.unusual, n_ejected)


@stage
def deliver_flits(switch: Switch, wheel: Wheel, now: int) -> None:
    start, end = wheel_take(wheel, now)
    for position in range(start, end):
        switch.arrived[wheel.items[u64(position)]] += 1


@stage
def deliver_credits(switch: Switch, fabric: Fabric, wheel: Wheel, now: int) -> None:
    start, end = wheel_take(wheel, now)
    for position in range(start, end):
        switch.credits[fabric.output_vcs[wheel.items[u64(position)]].credits_at] += 1
