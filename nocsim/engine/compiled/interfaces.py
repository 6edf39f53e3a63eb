"""Network interfaces: messages into packets, and packets back into messages."""

import numpy as np

from nocsim.base.bits import hash_below
from nocsim.base.kernels import stage
from nocsim.engine.compiled.containers import (
    Record,
    heap_next_cycle,
    heap_pop,
    heap_replace_top,
    push_if,
)
from nocsim.engine.compiled.links import enqueue_packet, send
from nocsim.engine.compiled.state import (
    CREDITS,
    FLITS,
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
        slot = np.uint32(traffic.releases[0].item)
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
                np.int64(message.next),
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
    vc = np.int64(source.vc)
    for _ in range(sizes.vcs):
        vc = (vc + 1) * (vc + 1 < sizes.vcs)
        if fabric.counters[np.uint64(2 * (first_lane + vc) + CREDITS)].level:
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
    index = fabric.free_packets[np.uint64(counts.free_packets)]
    packet = fabric.packets[index]
    packet.behind, packet.message, packet.dst = NONE, source.front, message.dst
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
    """Send one flit from each source that has one and a credit. Returns how many were sent."""
    n_sending = n_sent = 0
    for position in range(counts.sending):
        tile = sending[np.uint64(position)]
        source = traffic.sources[tile]
        message = traffic.messages[source.front]
        channel = sizes.first_injection + tile
        first_lane = channel * sizes.vcs
        if source.unsent == 0 and _choose_vc(fabric, sizes, source, first_lane):
            packet = _start_packet(fabric, sizes, message, source, counts)
            enqueue_packet(fabric.lanes[np.uint64(first_lane + source.vc)], fabric.packets, packet)
        lane = first_lane + source.vc
        credits = fabric.counters[np.uint64(2 * lane + CREDITS)]
        if credits.level:
            credits.level -= 1
            send(wheel, counts.now + sizes.injection_cycles, 2 * lane + FLITS)
            fabric.outputs[np.uint64(channel)].flits += 1
            n_sent += 1
            source.unsent -= 1
            if (source.unsent == 0) & (source.sent == message.flits):
                source.front, source.sent, source.packets = message.next, 0, 0
        n_sending = push_if(source.front != NONE, sending, n_sending, tile)
    counts.sending = n_sending
    return n_sent


@stage
def receive_packet(
    fabric: Fabric, traffic: Traffic, compute: Compute, counts: Record, index: int, cycle: int
) -> None:
    packet = fabric.packets[index]
    message = traffic.messages[packet.message]
    message.undelivered -= packet.flits
    counts.free_packets = push_if(True, fabric.free_packets, counts.free_packets, index)
    if message.undelivered == 0:
        deliver_message(traffic, compute, counts, np.int64(packet.message), cycle)
