"""Flits, heads and credits in flight.

A tile takes a flit at once. Its input VCs count arrivals as a router's do, but nothing reads them.
"""

import numpy as np

from nocsim.engine.compiled.casts import i64, u64
from nocsim.engine.compiled.containers import (
    Wheel,
    push_if,
    wheel_bucket,
    wheel_push,
    wheel_push_all,
    wheel_take,
)
from nocsim.engine.compiled.vector.state import Delays, Fabric, Links, Sizes, Switch, Worklists
from nocsim.jit.kernels import stage
from nocsim.jit.memory import prefetch


@stage
def send_head(wheel: Wheel, due_cycle: int, invc: int, packet: int) -> None:
    """Have a packet join an input VC's queue in a later cycle."""
    bucket = wheel_bucket(wheel, due_cycle)
    end = wheel.bucket_end[bucket]
    wheel.items[end], wheel.items[u64(end + 1)], wheel.bucket_end[bucket] = invc, packet, end + 2


@stage
def send_uniform(
    fabric: Fabric,
    sizes: Sizes,
    links: Links,
    work: Worklists,
    n_flits: int,
    n_heads: int,
    now: int,
) -> None:
    """Send flits on and credits back, on a wafer for which `Sizes.is_uniform` holds."""
    wheel_push_all(links.flits, now + links.flit_delays.usual_cycles, work.receivers, n_flits)
    wheel_push_all(links.credits, now + links.credit_delays.usual_cycles, work.senders, n_flits)
    heads = links.heads
    bucket = wheel_bucket(heads, now + links.flit_delays.usual_cycles)
    end = i64(heads.bucket_end[bucket])
    for position in range(n_heads):
        input_vc = fabric.input_vcs[work.heads[u64(position)]]
        next_invc = input_vc.next_invc
        prefetch(fabric.input_vcs, next_invc)
        heads.items[u64(end)], heads.items[u64(end + 1)] = next_invc, input_vc.front
        end += 2 * (next_invc < sizes.first_tile_invc)  # A tile keeps no queue.
    heads.bucket_end[bucket] = end


@stage
def _send(
    wheel: Wheel, delays: Delays, invcs: np.ndarray, n_invcs: int, unusual: np.ndarray, now: int
) -> None:
    """Put input VCs on a wheel, each due after its own delay.

    Those with the usual delay go first, because filling one bucket is faster than filling many.
    """
    bucket = wheel_bucket(wheel, now + delays.usual_cycles)
    end, n_unusual = i64(wheel.bucket_end[bucket]), 0
    for position in range(n_invcs):
        invc = invcs[u64(position)]
        is_usual = delays.cycles[invc] == delays.usual_cycles
        end = push_if(is_usual, wheel.items, end, invc)
        n_unusual = push_if(not is_usual, unusual, n_unusual, invc)
    wheel.bucket_end[bucket] = end
    for position in range(n_unusual):
        invc = unusual[u64(position)]
        wheel_push(wheel, now + delays.cycles[invc], invc)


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
        input_vc = fabric.input_vcs[work.heads[u64(position)]]
        next_invc = input_vc.next_invc
        if next_invc < sizes.first_tile_invc:
            due_cycle = now + links.flit_delays.cycles[next_invc]
            send_head(links.heads, due_cycle, next_invc, input_vc.front)
    n_ejected = 0
    for position in range(n_flits):
        invc = work.receivers[u64(position)]
        n_ejected = push_if(invc >= sizes.first_tile_invc, work.unusual, n_ejected, invc)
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
