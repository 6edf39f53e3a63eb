"""Send queues and their ports, which inject the tiles' messages and the accumulators' sums."""

from nocsim.engine.compiled.casts import i64, u32, u64
from nocsim.engine.compiled.containers import heap_pop, push_if
from nocsim.engine.compiled.records import NONE, Record
from nocsim.engine.compiled.scalar.packets import enqueue_packet, send_flit
from nocsim.engine.compiled.scalar.state import (
    NO_NODE,
    Accumulators,
    Fabric,
    Sizes,
    Sources,
    Trees,
    Worklists,
)
from nocsim.engine.compiled.state import Traffic
from nocsim.engine.compiled.tasks import has_release, pop_release
from nocsim.jit.bits import hash_below
from nocsim.jit.kernels import stage


@stage
def _append(sources: Sources, counts: Record, index: int, item: int) -> int:
    """Add an item to a queue. Returns the item before it, which the caller links to it, or NONE."""
    queue = sources.queues[index]
    counts.busy_queues = push_if(not queue.is_busy, sources.busy_queues, counts.busy_queues, index)
    before = NONE if queue.front == NONE else i64(queue.back)
    if before == NONE:
        queue.front = item
    queue.back, queue.is_busy = item, True
    return before


@stage
def release_messages(sources: Sources, traffic: Traffic, counts: Record) -> None:
    """Move the messages that are due to their tiles' queues."""
    while has_release(traffic, counts):
        slot = pop_release(traffic, counts)
        before = _append(sources, counts, traffic.messages[slot].src, slot)
        if before != NONE:
            traffic.messages[before].next = slot


@stage
def queue_sums(
    sources: Sources, accumulators: Accumulators, counts: Record, n_finished: int
) -> None:
    """Move the packets of sums that have just been finished to their queues, in order of number."""
    while n_finished:
        index = u32(accumulators.finished[0].item)
        n_finished = heap_pop(accumulators.finished, n_finished)
        total = accumulators.packets[index]
        total.next = NONE
        before = _append(sources, counts, accumulators.merges[total.merge].queue, index)
        if before != NONE:
            accumulators.packets[before].next = index


@stage
def _take_message(traffic: Traffic, queue: Record, port: Record) -> None:
    message = traffic.messages[queue.front]
    port.item, port.flits, port.n_packets = queue.front, message.flits, 0
    queue.front = message.next


@stage
def _take_sum(accumulators: Accumulators, queue: Record, port: Record) -> None:
    total = accumulators.packets[queue.front]
    n_inputs = accumulators.merges[total.merge].n_inputs
    port.item, port.flits = queue.front, total.arrived_flits // n_inputs
    queue.front = total.next


@stage
def _choose_vc(fabric: Fabric, output: Record, port: Record) -> bool:
    """Move a port on to the next VC that can take a packet. Returns False if none can."""
    number = i64(port.vc)
    for _ in range(output.n_vcs):
        number = number + 1 if number + 1 < output.n_vcs else 0
        vc = fabric.vcs[u64(output.first_vc + number)]
        if vc.credits >= max(vc.least_credits, 1):
            port.vc = number
            return True
    return False


@stage
def _start_message_packet(
    trees: Trees, sizes: Sizes, traffic: Traffic, port: Record, packet: Record, now: int
) -> None:
    message = traffic.messages[port.item]
    if port.n_packets == 0:
        message.injected = now
    packet.message, packet.dst, packet.number = port.item, message.dst, port.n_packets
    packet.state = hash_below(message.id, port.n_packets, sizes.first_states)
    tree = trees.tree_of_row[message.id] if message.id < len(trees.tree_of_row) else NO_NODE
    packet.node = NO_NODE if tree == NO_NODE else trees.roots[tree, packet.state]
    port.n_packets += 1


@stage
def _start_sum_packet(accumulators: Accumulators, port: Record, packet: Record) -> None:
    merge = accumulators.merges[accumulators.packets[port.item].merge]
    packet.message, packet.node = merge.row, merge.node
    packet.number = port.item - merge.first_packet


@stage
def _inject_flit(
    fabric: Fabric,
    trees: Trees,
    sizes: Sizes,
    work: Worklists,
    accumulators: Accumulators,
    traffic: Traffic,
    counts: Record,
    port: Record,
    output: Record,
    is_tile: bool,
) -> bool:
    """Send a port's next flit if it has a credit, and return whether it did."""
    if port.packet_flits == 0:
        if not _choose_vc(fabric, output, port):
            return False
        packet = enqueue_packet(fabric, counts, fabric.vcs[u64(output.first_vc + port.vc)])
        packet.flits = port.packet_flits = min(sizes.packet_flits, port.flits)
        if is_tile:
            _start_message_packet(trees, sizes, traffic, port, packet, counts.now)
        else:
            _start_sum_packet(accumulators, port, packet)
    outvc = u32(output.first_vc + port.vc)
    if fabric.vcs[outvc].credits == 0:
        return False
    send_flit(fabric, work, output, outvc, counts.now)
    port.flits -= 1
    port.packet_flits -= 1
    if not is_tile and port.flits == 0:
        total = accumulators.packets[port.item]
        merge = accumulators.merges[total.merge]
        accumulators.held_flits[merge.router] -= total.arrived_flits // merge.n_inputs
    return True


@stage
def inject_flits(
    fabric: Fabric,
    trees: Trees,
    sizes: Sizes,
    work: Worklists,
    sources: Sources,
    accumulators: Accumulators,
    traffic: Traffic,
    counts: Record,
) -> int:
    """Have idle ports take from their queues, and each port send a flit. Returns how many did."""
    n_injected = n_busy = 0
    for position in range(counts.busy_queues):
        index = sources.busy_queues[u64(position)]
        queue, is_tile, is_sending = sources.queues[index], index < sizes.n_tiles, False
        for channel in range(queue.first_channel, queue.first_channel + queue.n_ports):
            port, output = sources.ports[u64(channel)], fabric.outputs[u64(channel)]
            if output.free_from > counts.now:
                is_sending |= port.flits > 0
                continue
            if port.flits == 0:
                if queue.front == NONE:
                    continue
                if is_tile:
                    _take_message(traffic, queue, port)
                else:
                    _take_sum(accumulators, queue, port)
            n_injected += _inject_flit(
                fabric, trees, sizes, work, accumulators, traffic, counts, port, output, is_tile
            )
            is_sending |= port.flits > 0
        queue.is_busy = is_sending or queue.front != NONE
        n_busy = push_if(queue.is_busy, sources.busy_queues, n_busy, index)
    counts.busy_queues = n_busy
    return n_injected
