"""Network interfaces: messages into packets, and packets back into messages."""

from nocsim.base.bits import hash_below, lowest_bit
from nocsim.base.kernels import stage
from nocsim.engine.compiled.casts import i64, u32, u64
from nocsim.engine.compiled.containers import (
    Record,
    heap_next_cycle,
    heap_pop,
    heap_replace_top,
    push_if,
    wheel_push,
    wheel_row,
)
from nocsim.engine.compiled.simd import WIDTH, filled, load, minimum, negative_columns, store
from nocsim.engine.compiled.state import (
    ANY_VC,
    IDLE,
    NO_BID,
    NO_PACKET,
    NONE,
    SAME_VC,
    Compute,
    Fabric,
    Links,
    Sizes,
    Switch,
    Traffic,
    Wheel,
    Worklists,
)
from nocsim.engine.compiled.tasks import deliver_message


@stage
def release_messages(traffic: Traffic, counts: Record) -> None:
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
            traffic.source_choices[message.src] = ANY_VC
        else:
            traffic.messages[source.back].next = slot
        source.back = slot


@stage
def _choose_vcs(switch: Switch, sizes: Sizes, traffic: Traffic, row: int) -> tuple[int, int]:
    """Move a row of sources on to the first VC that they may use and that has a credit.

    Returns the columns that found one, and those of them that start a packet.
    """
    choices = load(traffic.source_choices, row)
    if not negative_columns(choices > IDLE):
        return 0, 0
    turn, best = load(traffic.source_vcs, row), filled(NO_BID)
    for vc in range(sizes.vcs):
        has_credit = load(switch.credits, (sizes.first_tile_row + row) * sizes.vcs + vc) > 0
        distance = (vc - turn) & 31
        best = minimum(best, (distance | ~31) & has_credit & (choices > distance))
    store(traffic.source_vcs, row, (turn + best) & 31)
    return negative_columns(best), negative_columns(best & (choices == ANY_VC))


@stage
def _start_packet(
    fabric: Fabric, sizes: Sizes, heads: Wheel, traffic: Traffic, counts: Record, tile: int
) -> None:
    source = traffic.sources[tile]
    message = traffic.messages[source.front]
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
    traffic.source_choices[tile] = SAME_VC
    packet.next_lane = source.first_lane + traffic.source_vcs[tile] * WIDTH
    wheel_push(heads, counts.now + sizes.injection_cycles, index)


@stage
def _end_packet(traffic: Traffic, tile: int) -> None:
    source = traffic.sources[tile]
    message = traffic.messages[source.front]
    if source.sent == message.flits:
        source.front, source.sent, source.packets = message.next, 0, 0
    traffic.source_vcs[tile] += 1
    traffic.source_choices[tile] = ANY_VC * (source.front != NONE)


@stage
def inject_flits(
    switch: Switch,
    fabric: Fabric,
    sizes: Sizes,
    links: Links,
    work: Worklists,
    traffic: Traffic,
    counts: Record,
) -> int:
    """Send one flit from each source that has a credit, and return how many were sent."""
    due = wheel_row(links.flits, counts.now + sizes.injection_cycles)
    start = end = i64(links.flits.row_end[due])
    n_tails = 0
    for row in range(len(traffic.source_choices) // WIDTH):
        sending, starting = _choose_vcs(switch, sizes, traffic, row)
        while starting:
            tile = u32(row * WIDTH + lowest_bit(starting))
            starting &= starting - 1
            _start_packet(fabric, sizes, links.heads, traffic, counts, tile)
        first_lane = (sizes.first_tile_row + row) * sizes.vcs * WIDTH
        while sending:
            column = lowest_bit(sending)
            sending &= sending - 1
            tile = u32(row * WIDTH + column)
            source, past_first = traffic.sources[tile], traffic.source_vcs[tile] * WIDTH
            switch.credits[u64(first_lane + past_first + column)] -= 1
            end = push_if(True, links.flits.items, end, source.first_lane + past_first)
            source.injected_flits += 1
            source.unsent -= 1
            n_tails = push_if(source.unsent == 0, work.tails, n_tails, tile)
    for position in range(n_tails):
        _end_packet(traffic, work.tails[u64(position)])
    links.flits.row_end[due] = end
    return end - start


@stage
def receive_packet(
    fabric: Fabric, sizes: Sizes, traffic: Traffic, compute: Compute, counts: Record, index: int
) -> None:
    """Take in a packet whose tail has just been granted its tile's port."""
    packet = fabric.packets[index]
    counts.free_packets = push_if(True, fabric.free_packets, counts.free_packets, index)
    message = traffic.messages[packet.message]
    message.undelivered -= packet.flits
    if message.undelivered == 0:
        arrival = counts.now + sizes.ejection_cycles
        deliver_message(traffic, compute, counts, i64(packet.message), arrival)
