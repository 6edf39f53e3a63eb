"""The layout of the vector form's state.

Routers come in *blocks* of 64, so that one `Vec` holds a value for the same port of each router of
a block. After the routers' ports come the tiles', which take the ejected flits.

    port id = (block's first Vec + port) * 64 + router % 64
    invc    = ((block's first Vec + port) * VCs + VC) * 64 + router % 64

An `invc` is the number of an input VC. An output VC has the number of the input VC that it leads
to. Within one router, a VC is also known by its `port_vc`, which is port << 8 | VC.

Flits carry no data, so an input VC only counts them, and queues the packets that they belong to.
"""

from typing import NamedTuple

import numpy as np

from nocsim.engine.compiled.containers import Wheel
from nocsim.engine.compiled.records import record_type
from nocsim.jit.inlining import passed_whole

NO_PACKET = 0  # A spare record, so that writing to it needs no branch.
NO_OUTPUT_VC = -1  # The credits of an input VC that holds no output VC.
ENDLESS_CREDITS = 0x7FFF
PORT_VC_MASK = 0x3FFF  # Makes the difference of two `port_vc` values wrap round.

# An arbiter takes the lowest bid. A bid is the distance past the arbiter's pointer with all higher
# bits set, so it is negative.
NO_BID = 0
PORT_AND_VC = 63 << 8 | 31
NEXT_PORT_AND_VC = 1 << 8 | 1
NO_BORROW = 0x40  # In a request, so that a subtraction wraps the VC without changing the port.
FEW_HOLDERS = 12  # Up to this many in a block, visiting each is quicker than working on Vecs.
OUTPUTS_PER_MASK = 16  # Outputs are arbitrated as the bits of an int16.

# How many VCs a source may try: none, the one that its packet is using, or all.
IDLE, SAME_VC, ANY_VC = 0, 1, 32

# A block is awake while it holds an output VC.
BLOCK = record_type(first_vec="i4", n_ports="u2", is_awake="?")
INPUT_VC = record_type(  # Half a cache line.
    first_port_id="u4",  # Of its router.
    next_invc="u4",  # Where its front packet goes.
    front="u4",  # The oldest packet in its queue,
    back="u4",  # and the newest. With none, `back` is NO_PACKET and `front` means nothing.
    # The values of `Switch.sent` at which the front packet's head and tail leave.
    head_flit_index="i2",
    tail_flit_index="i2",
    rule="u2",  # From the route table, for the front packet.
    choice="u2",  # The `port_vc` of the output VC that leads to `next_invc`.
    choice_pointer="u2",  # Where its round-robin choice of an output VC starts.
    port_vc="u2",
    router="u2",
    padding="u2",
)
# `credits_at` is where its credits are in `Switch.credits`: at the input VC that holds it, or else
# at its own `credits`.
OUTPUT_VC = record_type(credits="i2", pointer="u2", credits_at="u4")
OUTPUT_VC_INT16S = OUTPUT_VC.itemsize // 2
# `parked` is the first of the input VCs whose heads wait for one of its VCs to be freed.
OUTPUT = record_type(first_invc="u4", free_vcs="u4", parked="u4")
LINK_RATE = record_type(cycles_per_flit="i8", free_from="i8")
# One input port of a block, with a bit in `columns` for each router where it has won the switch.
# The winner is `first_invc` plus the column, plus that column of its Vec in `Switch.winning_vcs`.
GRANTS = record_type(columns="i8", first_invc="i8")

# `behind` is the next packet in the input VC that holds this one's tail. No other VC has a packet
# behind it yet.
# `rules_at` is the `first_entry` of its destination and state in the route table.
PACKET = record_type(behind="u4", message="u4", rules_at="u4", dst="u2", flits="u2")
SOURCE = record_type(
    front="u4",  # The oldest message in its queue,
    back="u4",  # and the newest.
    sent="i8",  # The flits of the front message that have been put in packets,
    packets="i8",  # and those packets.
    packed_flits="i8",  # Of all its packets so far.
    first_invc="u4",  # At its router.
    unsent="u2",  # The flits of the present packet that have yet to leave.
)


@passed_whole
class Sizes(NamedTuple):
    vcs: int
    buffer_flits: int
    packet_flits: int
    routing_cycles: int
    first_states: int
    input_speedup: int  # Above 1 only with iSLIP.
    first_credits: int  # Those that a source's VC needs to take a new packet.
    atomic_vcs: int
    first_tile_vec: int
    first_tile_invc: int
    n_invcs: int
    injection_cycles: int
    ejection_cycles: int
    ejection_trip_cycles: (
        int  # From a flit's winning the switch to a tile until its credit is back.
    )
    settle_cycles: int  # How long after the last movement something may still change.
    has_narrow_links: bool
    # All channels have the same delays, and buffers are so deep that ejection never lacks a credit.
    is_uniform: bool


@passed_whole
class Switch(NamedTuple):
    """What switch allocation reads and writes a Vec at a time. Most of it is int16."""

    blocks: np.ndarray  # BLOCK[block]
    holders: np.ndarray  # int64[invc // WIDTH], a bit for each input VC that holds an output VC
    # These are running counts that wrap round, so that sending a flit changes just one of them. An
    # input VC has `arrived - sent` flits and `credits - sent` credits.
    sent: np.ndarray  # [invc]
    arrived: np.ndarray  # [invc]
    # At [invc], the credits of the output VC that it holds; for a tile, those for its injection.
    # `Fabric.output_vcs` lies after those, so that a credit finds its place without a branch.
    credits: np.ndarray
    link_busy_cycles: np.ndarray  # [invc], how long its narrow link is still busy
    requests: np.ndarray  # [invc], the output port that it wants << 8 | NO_BORROW | its own VC
    input_pointers: np.ndarray  # [port id], the output port << 8 | the VC that it favours next
    ahead: np.ndarray  # [output // 16, port id], the outputs whose pointer is not past this input
    output_flits: np.ndarray  # [port id]; Python collects them after every call.
    stalls: np.ndarray  # [router], stall cycles that are not yet in `Fabric.stall_cycles`
    # Scratch, handed from one pass to the next:
    picks: np.ndarray  # A Vec for each port: the request that the input picked, or -1,
    wants: np.ndarray  # and that request's output as a bit.
    winning_vcs: np.ndarray  # A Vec for each of `Worklists.grants`: the VC times WIDTH.


@passed_whole
class Islip(NamedTuple):
    """What only iSLIP needs. Without it, kernels get None, and Numba leaves out its stages.

    With input speed-up, an array that is by input port has `input_speedup` Vecs for each port.
    """

    output_bits: np.ndarray  # int16[invc], the output port that it wants, as a bit
    outputs_ahead: np.ndarray  # int16[port id], the outputs that are not before an input's pointer
    # Scratch:
    asks: np.ndarray  # int16[invc], its `output_bits` if it can send in this cycle, or else 0
    rivals: np.ndarray  # uint32[port id], the first in the list of heads that bid at an output


@passed_whole
class Fabric(NamedTuple):
    """What the other stages read and write, one record at a time."""

    input_vcs: np.ndarray  # INPUT_VC[invc]
    output_vcs: np.ndarray  # OUTPUT_VC[invc that it leads to]
    next_parked: np.ndarray  # uint32[invc], the next in a list of `OUTPUT.parked` or `Islip.rivals`
    outputs: np.ndarray  # OUTPUT[port id]
    link_rates: np.ndarray  # LINK_RATE[port id], of each output
    stall_cycles: np.ndarray  # int64[router]
    packets: np.ndarray  # PACKET[packet]
    free_packets: np.ndarray  # uint32, a stack of the packet records not in use


@passed_whole
class Delays(NamedTuple):
    cycles: np.ndarray  # uint16[invc]
    usual_cycles: int  # The commonest of them.


@passed_whole
class Links(NamedTuple):
    flit_delays: Delays
    credit_delays: Delays
    flits: Wheel  # The input VCs that they go to.
    credits: Wheel  # The input VCs that they come from.
    heads: Wheel  # Pairs of an input VC and the packet whose head goes to it.


@passed_whole
class Worklists(NamedTuple):
    """Lists of the input VCs that have work in some stage."""

    fronts: np.ndarray  # Those with a new head to route.
    routing: Wheel  # Those being routed, due when the routing delay is over.
    waiting: np.ndarray  # Those that need an output VC.
    # Scratch, handed from one pass to the next:
    choosers: np.ndarray  # Those whose rule has several options, or atomic VCs.
    bidders: np.ndarray  # Those that ask for an output VC, and then those that have won one.
    grants: np.ndarray  # GRANTS
    senders: np.ndarray  # Those that send a flit in this cycle,
    receivers: np.ndarray  # and those that the flits go to.
    unusual: np.ndarray  # Those whose delay is not the usual one.
    heads: np.ndarray  # The senders of heads,
    tails: np.ndarray  # and of tails.


@passed_whole
class Sources(NamedTuple):
    """The sending side of the tiles' network interfaces."""

    tiles: np.ndarray  # SOURCE[tile]
    next_vc: np.ndarray  # int16[tile], the VC that it tries first
    vcs_to_try: np.ndarray  # int16[tile], IDLE, SAME_VC or ANY_VC
