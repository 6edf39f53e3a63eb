"""The queue of packets in each VC, and the sending of a flit or a credit."""

from nocsim.engine.compiled.casts import i64, u32, u64
from nocsim.engine.compiled.containers import wheel_push
from nocsim.engine.compiled.records import NONE, Record
from nocsim.engine.compiled.scalar.state import Fabric, Worklists
from nocsim.engine.shared.ticks import TICKS_PER_CYCLE
from nocsim.jit.kernels import stage


@stage
def enqueue_packet(fabric: Fabric, counts: Record, vc: Record) -> Record:
    """Add a packet to the back of a VC's queue, and return its record for the caller to fill."""
    counts.free_packets -= 1
    index = fabric.free_packets[u64(counts.free_packets)]
    if vc.front == NONE:
        vc.front = index
    else:
        fabric.packets[vc.back].behind = index
    vc.back = index
    fabric.packets[index].behind = NONE
    return fabric.packets[index]


@stage
def dequeue_packet(fabric: Fabric, counts: Record, vc: Record) -> None:
    """Drop the front packet of a VC, whose tail has left."""
    fabric.free_packets[u64(counts.free_packets)] = vc.front
    counts.free_packets += 1
    vc.front, vc.freed_flits = fabric.packets[vc.front].behind, 0


@stage
def send_flit(fabric: Fabric, work: Worklists, output: Record, outvc: int, now: int) -> None:
    """Spend a credit, put a flit on its way, and keep the channel busy for as long as it takes."""
    if output.free_from <= now:  # A wide ejection counts only the first flit of a cycle.
        ticks = i64(output.owed_ticks) + output.pause_ticks
        output.free_from = now + output.cycles_per_flit + ticks // TICKS_PER_CYCLE
        output.owed_ticks = ticks % TICKS_PER_CYCLE
    fabric.vcs[u32(outvc)].credits -= 1
    output.flits += 1
    wheel_push(work.flits, now + output.flit_cycles, outvc)


@stage
def free_slot(work: Worklists, vc: Record, invc: int, now: int) -> None:
    """Take the front flit out of a VC's buffer, and send its credit back."""
    vc.flits -= 1
    vc.freed_flits += 1
    wheel_push(work.credits, now + vc.credit_cycles, invc)
