"""Network interfaces: messages into packets, and packets back into messages."""

import numpy as np

from nocsim.base.bits import hash_below
from nocsim.base.kernels import stage
from nocsim.engine.compiled.casts import i64, u32, u64
from nocsim.engine.compiled.containers import (
    Record,
    heap_next_cycle,
    heap_pop,
    heap_replace_top,
    push_if,
)
from nocsim.engine.compiled.input_vcs import enqueue_packet
from nocsim.engine.compiled.links import row_of
from nocsim.engine.compiled.state import (
    ENDLESS_CREDITS,
    NO_PACKET,
    NONE,
    Compute,
    Fabric,
    Sizes,
    Traffic,
    Wheel,
)
from nocsim.engine.compiled.tasks import deliver_message


@stage
def release_messages(traffic: Traffic, sending: np.ndarray, counts: Record) -> None:
    """Move the messages that are due to their sources' queues."""
    while heap_next_cycle(traffic.releases, counts.releases) <= counts.now:
        slot = u32(traffic.releases[0].item)
        message = traffic.messages[slot]
        if message.next == NONE:
            counts.releases = heap_pop(traffic.releases, counts.releases)
        else:
            following = traffic.messages[message.next]
            heap_replace_top(
                traffic.releases,
                counts.releases,
                following.released,
                following.id,
                i64(message.next),
            )
        message.next = NONE
        source = traffic.sources[message.src]
        if source.front == NONE:
            source.front = slot
            counts.sending = push_if(True, sending, counts.sending, message.src)
        else:
            traffic.messages[source.back].next = slot
        source.back = slot


@stage
def _choose_vc(fabric: Fabric, sizes: Sizes, source: Record, first_lane: int) -> bool:
    """Move the source on to the next VC that has a credit, if there is one."""
    vc = i64(source.vc)
    for _ in range(sizes.vcs):
        vc = (vc + 1) * (vc + 1 < sizes.vcs)
        if fabric.lanes[u64(first_lane + vc)].credits:
            source.vc = vc
            return True
    return False


@stage
def _start_packet(
    fabric: Fabric, sizes: Sizes, message: Record, source: Record, counts: Record
) -> int:
    if source.sent == 0:
        message.injected = counts.now
    counts.free_packets -= 1
    index = fabric.free_packets[u64(counts.free_packets)]
    packet = fabric.packets[index]
    packet.behind, packet.message, packet.dst = NO_PACKET, source.front, message.dst
    packet.flits = source.unsent = min(sizes.packet_flits, message.flits - source.sent)
    packet.state = hash_below(message.id, source.packets, sizes.first_states)
    source.sent += source.unsent
    source.packets += 1
    return index


@stage
def inject_flits(
    fabric: Fabric,
    sizes: Sizes,
    wheel: Wheel,
    traffic: Traffic,
    sending: np.ndarray,
    counts: Record,
) -> int:
    """Send one flit from each source that has a credit, and return how many were sent.

    The others stall until a credit comes back.
    """
    row = row_of(wheel, counts.now + fabric.delays[sizes.first_injection].flit_cycles)
    start = end = i64(wheel.row_end[row])
    n_sending = 0
    for position in range(counts.sending):
        tile = sending[u64(position)]
        source = traffic.sources[tile]
        message = traffic.messages[source.front]
        channel = sizes.first_injection + tile
        first_lane = channel * sizes.vcs
        if source.unsent == 0 and _choose_vc(fabric, sizes, source, first_lane):
            packet = _start_packet(fabric, sizes, message, source, counts)
            enqueue_packet(fabric, u32(first_lane + source.vc), packet)
        index = u32(first_lane + source.vc)
        if fabric.lanes[index].credits == 0:
            source.stalled = True
            continue
        fabric.lanes[index].credits -= 1
        fabric.outputs[u64(channel)].flits += 1
        end = push_if(True, wheel.lanes, end, index)
        source.unsent -= 1
        if (source.unsent == 0) & (source.sent == message.flits):
            source.front, source.sent, source.packets = message.next, 0, 0
        n_sending = push_if(source.front != NONE, sending, n_sending, tile)
    counts.sending, wheel.row_end[row] = n_sending, end
    return end - start


@stage
def receive_packet(
    fabric: Fabric, sizes: Sizes, traffic: Traffic, compute: Compute, counts: Record, index: int
) -> None:
    """Take in the packet whose tail has just been granted to an ejection lane."""
    lane = fabric.lanes[index]
    packet = fabric.packets[lane.front]
    counts.free_packets = push_if(True, fabric.free_packets, counts.free_packets, lane.front)
    lane.front = NO_PACKET
    if sizes.is_plain:
        lane.credits = ENDLESS_CREDITS
    message = traffic.messages[packet.message]
    message.undelivered -= packet.flits
    if message.undelivered == 0:
        arrival = counts.now + fabric.delays[sizes.first_ejection].flit_cycles
        deliver_message(traffic, compute, counts, i64(packet.message), arrival)
