"""The layout of the compiled engine's state.

Routers come in *groups* of 64, one to a column, with a row for each port. A *lane* is one VC of an
input port, and an output VC is known by the lane at the far end of its link. After the routers'
rows come the tiles', whose lanes take ejected flits. Flits carry nothing, so a lane only counts
them, and queues the packets that they belong to.

    port id = (group's first row + port) * 64 + column
    lane = ((group's first row + port) * VCs + VC) * 64 + column
"""

from typing import NamedTuple

import numpy as np

NONE = 0xFFFFFFFF  # No message, task or lane.
NO_PACKET = 0  # A spare record, so that writing to it needs no branch.
NEVER = 2**62
NO_OUTPUT_VC = -1  # In place of the credits that a lane has left.
ENDLESS_CREDITS = 0x7FFF

# Within a router, a VC's place is port << 8 | VC.
PLACES = 0x3FFF  # Masks the difference of two places, for counting round.
# An arbiter takes the lowest bid. A bid is the distance past the arbiter's pointer, with all other
# bits set, so it is negative.
NO_BID = 0
OUTPUTS_PER_MASK = 16  # Outputs are arbitrated as the bits of an int16.

# How many VCs a source may choose from, counting from the one whose turn it is.
IDLE, SAME_VC, ANY_VC = 0, 1, 32


def _record(**fields: str) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


GROUP = _record(first_row="i4", n_ports="i4", is_awake="?")  # Asleep, it holds no output VC.
LANE = _record(  # Half a cache line.
    first_port_id="u4",  # Of its router.
    out_lane="u4",
    front="u4",  # The oldest packet in this lane's queue,
    back="u4",  # and the newest.
    # What `Switch.sent` is as the front packet's head leaves for another router, and its tail.
    head_turn="i2",
    tail_turn="i2",
    rule="u2",
    choice="u2",  # The place of `out_lane`'s output VC.
    choice_pointer="u2",
    place="u2",
    router="u2",
    padding="u2",
)
# `credits_at` is an index into `Switch.credits`.
OUTPUT_VC = _record(credits_at="u4", bid="i2", pointer="u2")
# `parked` is the first of the heads that wait for a free VC.
OUTPUT = _record(first_lane="u4", free_vcs="u4", parked="u4")
PACE = _record(cycles_per_flit="i8", free_from="i8")
# A row of inputs, with a bit in `columns` for each that sends a flit in this cycle.
GRANTS = _record(columns="i8", first_lane="i8")

RULE = _record(first_option="u4", n_options="u4", vcs="u4", state="u2", port="u1", plain="u1")
OPTION = _record(vcs="u4", state="u2", port="u2")

# A packet has a successor only in the lane where its tail is, so one `behind` is enough.
# `next_lane` is the one that its head has been granted.
PACKET = _record(behind="u4", message="u4", next_lane="u4", dst="u2", flits="u2", state="u2")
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
SOURCE = _record(
    front="u4",
    back="u4",
    sent="i8",  # Of the front message: flits, with all of the packet under way,
    packets="i8",  # and packets.
    injected_flits="i8",
    first_lane="u4",
    unsent="u2",
)
TASK = _record(ready="i8", started="i8", cycles="i8", inputs="u4", tile="u4")
HEAP_ENTRY = _record(cycle="i8", order="i8", item="i8")

COUNTS = _record(
    now="i8",
    quiet_from="i8",  # Without new messages, nothing in the network changes from this cycle on.
    last_cycle="i8",  # Of any delivery or end of a task that is known so far.
    unfinished="i8",  # Messages and tasks.
    fronts="i8",
    waiting="i8",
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
    first_tile_row: int
    first_tile_lane: int
    n_lanes: int
    injection_cycles: int
    ejection_cycles: int
    ejection_trip_cycles: int  # From a grant until its credit is back.
    settle_cycles: int  # The longest that the effects of a grant can stay pending.
    has_narrow_links: bool
    # Every link has the shortest delays, and buffers are too deep for ejection to lack a credit.
    is_plain: bool


class Switch(NamedTuple):
    """What switch allocation reads and writes a row at a time, mostly as int16."""

    groups: np.ndarray  # GROUP[group]
    is_awake: np.ndarray  # bool[row of lanes]; if false, none of them holds an output VC
    # Running counts that wrap round, so that sending a flit changes just one of them. A lane has
    # `arrived - sent` flits and `credits - sent` credits.
    sent: np.ndarray  # [lane]
    arrived: np.ndarray  # [lane]
    # [lane]: those of the output VC that the lane holds; for a tile's lane, those of its source.
    # [n_lanes + lane]: those of the output VC that leads to the lane, while nothing holds it.
    credits: np.ndarray
    rest_cycles: np.ndarray  # As `credits`: how long a narrow output still sits out.
    requests: np.ndarray  # [lane], output port << 8 | the lane's own VC
    input_pointers: np.ndarray  # [port id], next output port << 8 | next VC
    ahead: np.ndarray  # [mask, port id], the outputs whose pointer is at or before this input
    output_flits: np.ndarray  # [port id]; Python collects them after every call.
    # Scratch, handed from one pass to the next:
    stalled: np.ndarray  # [column], a count of lanes
    picks: np.ndarray  # A row for each port: the request that the input picked, or -1,
    wants: np.ndarray  # and its output as a bit.
    winning_vcs: np.ndarray  # A row for each of `Worklists.grants`.


class Fabric(NamedTuple):
    lanes: np.ndarray  # LANE[lane]
    output_vcs: np.ndarray  # OUTPUT_VC[lane]
    next_parked: np.ndarray  # uint32[lane]
    outputs: np.ndarray  # OUTPUT[port id]
    paces: np.ndarray  # PACE[port id], of each output
    stall_cycles: np.ndarray  # int64[router]
    packets: np.ndarray  # PACKET[packet]
    free_packets: np.ndarray  # uint32[packet], a stack


class Routes(NamedTuple):
    rule_bytes: np.ndarray  # uint8[tile, state, router * bytes per entry], little-endian
    rules: np.ndarray  # RULE[rule]
    options: np.ndarray  # OPTION[option]
    is_wide: bool  # Whether an entry has two bytes.


class Wheel(NamedTuple):
    """Things in flight, in a row for each cycle in which some may be due."""

    items: np.ndarray  # uint32[row * row_length]
    row_end: np.ndarray  # uint32[row]; the number of rows is a power of two
    row_length: int


class Delays(NamedTuple):
    cycles: np.ndarray  # uint16[lane]
    usual_cycles: int


class Links(NamedTuple):
    flit_delays: Delays
    credit_delays: Delays
    flits: Wheel  # The lanes that they go to.
    credits: Wheel  # The lanes that they come from.
    heads: Wheel  # Packets, due with their first flit.


class Worklists(NamedTuple):
    fronts: np.ndarray  # Lanes with a head to route.
    routing: Wheel  # Lanes, due when their routing delay is over.
    waiting: np.ndarray  # Lanes in VC allocation.
    # Scratch, handed from one pass to the next:
    choosers: np.ndarray  # Lanes whose rule has several options, or atomic VCs.
    bidders: np.ndarray
    grants: np.ndarray  # GRANTS
    senders: np.ndarray
    receivers: np.ndarray
    unusual: np.ndarray  # Lanes whose delay is not the usual one.
    heads: np.ndarray  # Packets.
    tails: np.ndarray


class Traffic(NamedTuple):
    messages: np.ndarray  # MESSAGE[slot]
    releases: np.ndarray  # HEAP_ENTRY, the head of each sorted run of messages not yet released
    done: np.ndarray  # uint32, slots whose delivery cycle is known
    sources: np.ndarray  # SOURCE[tile]
    source_vcs: np.ndarray  # int16[tile], the VC whose turn it is
    source_choices: np.ndarray  # int16[tile], IDLE, SAME_VC or ANY_VC


class Compute(NamedTuple):
    tasks: np.ndarray  # TASK[task]
    ready_tasks: np.ndarray  # HEAP_ENTRY
    outputs: np.ndarray  # int64, message slots by task
    outputs_start: np.ndarray  # int64[task + 1]
    tile_free_from: np.ndarray  # int64[tile]
