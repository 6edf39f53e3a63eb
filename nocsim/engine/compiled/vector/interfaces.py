"""The tiles' network interfaces, which cut messages into packets and take packets in."""

from nocsim.engine.compiled.casts import i64, u32, u64
from nocsim.engine.compiled.containers import (
    Wheel,
    push_if,
    wheel_bucket,
)
from nocsim.engine.compiled.records import NONE, Record
from nocsim.engine.compiled.routes import Routes, first_entry
from nocsim.engine.compiled.state import Compute, Traffic
from nocsim.engine.compiled.tasks import deliver_message, has_release, pop_release, prefetch_task
from nocsim.engine.compiled.vector.links import send_head
from nocsim.engine.compiled.vector.simd import WIDTH, filled, load, minimum, negative_columns, store
from nocsim.engine.compiled.vector.state import (
    ANY_VC,
    IDLE,
    NO_BID,
    SAME_VC,
    Fabric,
    Links,
    Sizes,
    Sources,
    Switch,
    Worklists,
)
from nocsim.jit.bits import hash_below, lowest_bit
from nocsim.jit.kernels import stage
from nocsim.jit.memory import copy_items, prefetch


@stage
def release_messages(sources: Sources, traffic: Traffic, counts: Record) -> None:
    """Move the messages that are due to their sources' queues."""
    while has_release(traffic, counts):
        slot = pop_release(traffic, counts)
        message = traffic.messages[slot]
        source = sources.tiles[message.src]
        if source.front == NONE:
            source.front = slot
            sources.vcs_to_try[message.src] = ANY_VC
        else:
            traffic.messages[source.back].next = slot
        source.back = slot


@stage
def _choose_vcs(switch: Switch, sizes: Sizes, sources: Sources, vec: int) -> tuple[int, int]:
    """Have each of 64 sources choose the first VC that it may use and that has a credit.

    Returns a mask of the sources that found one, and a mask of those that start a packet.
    """
    choices = load(sources.vcs_to_try, vec)
    if not negative_columns(choices > IDLE):
        return 0, 0
    first_vc, best = load(sources.next_vc, vec), filled(NO_BID)
    too_few = (choices == ANY_VC) & (sizes.first_credits - 1)
    for vc in range(sizes.vcs):
        has_credit = load(switch.credits, (sizes.first_tile_vec + vec) * sizes.vcs + vc) > too_few
        distance = (vc - first_vc) & 31
        best = minimum(best, (distance | ~31) & has_credit & (choices > distance))
    store(sources.next_vc, vec, (first_vc + best) & 31)
    return negative_columns(best), negative_columns(best & (choices == ANY_VC))


@stage
def _start_packet(
    fabric: Fabric,
    routes: Routes,
    sizes: Sizes,
    heads: Wheel,
    sources: Sources,
    traffic: Traffic,
    counts: Record,
    tile: int,
) -> None:
    source = sources.tiles[tile]
    message = traffic.messages[source.front]
    if source.sent == 0:
        message.injected = counts.now
    counts.free_packets -= 1
    index = fabric.free_packets[u64(counts.free_packets)]
    packet = fabric.packets[index]
    packet.message, packet.dst = source.front, message.dst
    packet.flits = source.unsent = min(sizes.packet_flits, message.flits - source.sent)
    state = (
        hash_below(message.id, source.packets, sizes.first_states) if sizes.first_states > 1 else 0
    )
    packet.rules_at = first_entry(routes, packet.dst, state)
    source.sent += source.unsent
    source.packed_flits += source.unsent
    source.packets += 1
    sources.vcs_to_try[tile] = SAME_VC
    invc = u32(source.first_invc + sources.next_vc[tile] * WIDTH)
    send_head(heads, counts.now + sizes.injection_cycles, invc, index)


@stage
def _end_packet(sources: Sources, traffic: Traffic, tile: int) -> None:
    source = sources.tiles[tile]
    message = traffic.messages[source.front]
    if source.sent == message.flits:
        source.front, source.sent, source.packets = message.next, 0, 0
        prefetch(traffic.messages, message.next)
    sources.next_vc[tile] += 1
    sources.vcs_to_try[tile] = ANY_VC * (source.front != NONE)


@stage
def inject_flits(
    switch: Switch,
    fabric: Fabric,
    routes: Routes,
    sizes: Sizes,
    links: Links,
    work: Worklists,
    sources: Sources,
    traffic: Traffic,
    counts: Record,
) -> int:
    """Send one flit from each source that has a credit, and return how many were sent."""
    due = wheel_bucket(links.flits, counts.now + sizes.injection_cycles)
    start = end = i64(links.flits.bucket_end[due])
    n_tails = 0
    for vec in range(len(sources.vcs_to_try) // WIDTH):
        sending, starting = _choose_vcs(switch, sizes, sources, vec)
        while starting:
            tile = u32(vec * WIDTH + lowest_bit(starting))
            starting &= starting - 1
            _start_packet(fabric, routes, sizes, links.heads, sources, traffic, counts, tile)
        first_invc = (sizes.first_tile_vec + vec) * sizes.vcs * WIDTH
        while sending:
            column = lowest_bit(sending)
            sending &= sending - 1
            tile = u32(vec * WIDTH + column)
            source, past_first = sources.tiles[tile], sources.next_vc[tile] * WIDTH
            switch.credits[u64(first_invc + past_first + column)] -= 1
            end = push_if(True, links.flits.items, end, source.first_invc + past_first)
            source.unsent -= 1
            n_tails = push_if(source.unsent == 0, work.tails, n_tails, tile)
    for position in range(n_tails):
        _end_packet(sources, traffic, work.tails[u64(position)])
    links.flits.bucket_end[due] = end
    return end - start


@stage
def receive_packets(
    fabric: Fabric,
    sizes: Sizes,
    work: Worklists,
    traffic: Traffic,
    compute: Compute,
    counts: Record,
    n_packets: int,
) -> None:
    """Take in the packets in `work.tails`, whose tails have just won their tiles' ports."""
    copy_items(work.tails, 0, n_packets, fabric.free_packets, counts.free_packets)
    counts.free_packets += n_packets
    for position in range(n_packets):
        prefetch(traffic.messages, fabric.packets[work.tails[u64(position)]].message)
    n_complete = 0
    for position in range(n_packets):
        packet = fabric.packets[work.tails[u64(position)]]
        message = traffic.messages[packet.message]
        message.undelivered -= packet.flits
        prefetch_task(compute, message.feeds)
        n_complete = push_if(message.undelivered == 0, work.tails, n_complete, packet.message)
    arrival = counts.now + sizes.ejection_cycles
    for position in range(n_complete):
        deliver_message(traffic, compute, counts, work.tails[u64(position)], arrival)
