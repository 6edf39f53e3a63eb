"""The layout of the compiled engine's state.

A *lane* is one VC of one channel: an output VC at the near end and an input VC at the far end.
Flits carry nothing, so a lane only counts them, and keeps the queue of packets that they belong to.
"""

from typing import NamedTuple

import numpy as np

NONE = 0xFFFFFFFF  # No message, task or lane.
NO_PACKET = 0  # A spare record, so that writing to it needs no branch.
NO_BID = 0
NEVER = 2**62
ENDLESS_CREDITS = 0xFFFF

# Within a router, a VC's place is port << 8 | VC.
LAST_PLACE = 63 << 8 | 31
PLACES = 0x3FFF  # Masks the difference of two places, for counting round.


def _record(**fields: str) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


# What every flit needs is packed into half a cache line.
LANE = _record(
    channel="u4",
    out_channel="u4",
    out_lane="u4",
    owner="u4",  # The lane upstream that holds this one as its output VC, or NONE.
    front="u4",  # The oldest packet in this lane's queue.
    flits="u2",  # In the buffer at the far end.
    credits="u2",  # At the near end.
    unsent="u2",  # Flits of the front packet yet to leave; 0 until it is routed.
    place="u2",  # input port << 8 | VC
    request="u2",  # output port << 8 | VC
    rule="u2",
)
# What only heads need. An arbiter keeps the best `bid` of the cycle, and whose turn it is.
LANE_ARBITERS = _record(
    bid="i8",
    back="u4",  # The newest packet in the lane's queue.
    pointer="u2",
    choice_pointer="u2",  # As an input VC, over output port << 8 | output VC.
)
INPUT = _record(router="u2", last_winner="u2")
# Python collects `flits` after every call.
OUTPUT = _record(bid="i8", flits="u4", last_winner="u4")
VC_POOL = _record(free_vcs="u4", parked="u4")  # The first of the heads that wait for a free VC.
DELAYS = _record(flit_cycles="u4", credit_cycles="u4", cycles_per_flit="i8", free_from="i8")

RULE = _record(first_option="u4", n_options="u4", vcs="u4", state="u2", port="u1", plain="u1")
OPTION = _record(vcs="u4", state="u2", port="u2")

# A packet has a successor only in the lane where its tail is, so one `behind` is enough.
PACKET = _record(behind="u4", message="u4", dst="u4", flits="u2", state="u2")
MESSAGE = _record(
    id="i8",
    released="i8",
    injected="i8",
    delivered="i8",
    flits="i8",
    undelivered="i8",
    src="u4",
    dst="u4",
    feeds="u4",
    next="u4",  # In its run of releases, and later in its source's queue.
)
SOURCE = _record(front="u4", back="u4", sent="i8", packets="i8", unsent="u2", vc="u1", stalled="?")
TASK = _record(ready="i8", started="i8", cycles="i8", inputs="u4", tile="u4")
HEAP_ENTRY = _record(cycle="i8", order="i8", item="i8")
DUE = _record(cycle="i8", lane="u4")

COUNTS = _record(
    now="i8",
    quiet_from="i8",  # Without new messages, nothing in the network changes from this cycle on.
    last_cycle="i8",  # Of any delivery or end of a task that is known so far.
    unfinished="i8",  # Messages and tasks.
    heads="i8",
    routing_front="i8",
    routing_back="i8",
    waiting="i8",
    sending="i8",
    granted="i8",
    free_packets="i8",
    releases="i8",
    ready_tasks="i8",
    done="i8",
)


class Sizes(NamedTuple):
    vcs: int
    buffer_flits: int
    packet_flits: int
    routing_cycles: int
    first_states: int
    atomic_vcs: int
    first_injection: int  # A channel.
    first_ejection: int
    settle_cycles: int  # The longest that the effects of a grant can stay pending.
    has_narrow_links: bool
    # Every link has the shortest delays, and buffers are too deep for ejection to lack a credit.
    is_plain: bool


class Fabric(NamedTuple):
    lanes: np.ndarray  # LANE[lane]
    lane_arbiters: np.ndarray  # LANE_ARBITERS[lane]
    next_parked: np.ndarray  # uint32[lane]
    inputs: np.ndarray  # INPUT[channel]
    outputs: np.ndarray  # OUTPUT[channel]
    vc_pools: np.ndarray  # VC_POOL[channel]
    delays: np.ndarray  # DELAYS[channel]
    stall_cycles: np.ndarray  # int64[channel]
    packets: np.ndarray  # PACKET[packet]
    free_packets: np.ndarray  # uint32[packet], a stack


class Routes(NamedTuple):
    rule_bytes: np.ndarray  # uint8[tile, state, router * bytes per entry], little-endian
    rules: np.ndarray  # RULE[rule]
    options: np.ndarray  # OPTION[option]
    leaving: np.ndarray  # uint32[router, port], a channel


class Wheel(NamedTuple):
    """Flits, or credits, in flight: the lanes that they belong to, in a row for each due cycle."""

    lanes: np.ndarray  # uint32[row * row_length]
    row_end: np.ndarray  # uint32[row]; the number of rows is a power of two
    row_length: int


class Links(NamedTuple):
    flits: Wheel
    credits: Wheel


class LaneSet(NamedTuple):
    """A set that is read in order, so that the lanes of a port come together and memory is walked
    from one end to the other."""

    words: np.ndarray  # int64, a bit for each lane
    blocks: np.ndarray  # bool; if false, the block's 64 words are all zero


class Worklists(NamedTuple):
    heads: np.ndarray  # Lanes with a head to route.
    routing: np.ndarray  # DUE, a ring whose length is a power of two.
    waiting: np.ndarray  # Lanes in VC allocation.
    ready: LaneSet  # Lanes in switch allocation.
    sending: np.ndarray  # Tiles with a flit to inject.
    # Scratch, handed from one pass to the next:
    requested: np.ndarray
    picked: np.ndarray
    granted: np.ndarray


class Traffic(NamedTuple):
    messages: np.ndarray  # MESSAGE[slot]
    releases: np.ndarray  # HEAP_ENTRY, the head of each sorted run of messages not yet released
    done: np.ndarray  # uint32, slots whose delivery cycle is known
    sources: np.ndarray  # SOURCE[tile]


class Compute(NamedTuple):
    tasks: np.ndarray  # TASK[task]
    ready_tasks: np.ndarray  # HEAP_ENTRY
    outputs: np.ndarray  # int64, message slots by task
    outputs_start: np.ndarray  # int64[task + 1]
    tile_free_from: np.ndarray  # int64[tile]
