"""The layout of the scalar form's state.

The VCs of all channels are numbered in one sequence. One record serves both ends of a VC: it is an
`outvc` to the router that sends on it, and an `invc` to the one that receives. Flits carry no data,
so a VC only counts them, and queues the packets that they belong to.

What asks for an output VC and for the switch is a *branch*: one way out for the front packet of an
input VC. A plain packet has one branch, and a multicast may have several. Branch number j of an
input VC has the id `j * len(vcs) + invc`.
"""

from typing import NamedTuple

import numpy as np

from nocsim.engine.compiled.containers import Wheel
from nocsim.engine.compiled.records import record_type
from nocsim.jit.inlining import passed_whole

ROUTER, TILE, ACCUMULATOR = range(3)  # What is at the far end of a channel.
EMPTY, ROUTING = 0, -1  # In place of the number of an input VC's branches.
NOTHING, FLIT, CREDIT = range(3)  # What a branch that holds an output VC is asleep for.
NO_NODE = -1  # The packet is routed by its destination, and follows no tree.
NO_RULE = -1  # The branch has only one output channel to choose from.
NO_POSITION = 2**15 - 1
OWN_ACCUMULATOR = -1  # In place of a channel: the one that `INPUT.to_accumulator` names.

# A round-robin arbiter takes the lowest bid, which is the bidder's distance past its pointer.
# Within a router, ports are in order of number, and VCs in order of `port << VC_BITS | VC`.
VC_BITS = 12
BRANCH_BITS = 16  # The lowest bits of a bid break ties between the branches of one input VC.
WRAP = 2**30 - 1  # Masks a distance, so that it wraps round.
NO_BID = 2**62

INPUT = record_type(  # An input of a switch. A channel ends in `input_speedup` of them.
    bid="i8",  # The best of this cycle's requests for the switch,
    pick="u4",  # and the branch that made it.
    port="i4",  # Its number at the switch.
    router="i4",
    output_pointer="i4",  # The output port that it favours next,
    vc_pointer="i4",  # and the VC.
    to_accumulator="u4",  # The channel from here to its router's accumulators.
    is_matched="?",  # By an earlier iteration of iSLIP in this cycle.
)
OUTPUT = record_type(  # The near end of a channel.
    bid="i8",  # The best of this cycle's requests for the switch,
    pick="u4",  # and the branch that made it.
    port="i4",
    input_pointer="i4",  # The input port that it favours next.
    first_vc="i4",
    n_vcs="i4",
    parked="u4",  # The first of the branches that wait for one of its VCs to be freed.
    flits="i8",  # Sent so far.
    free_from="i8",  # The next cycle in which it may send.
    n_matched="i4",  # The inputs that earlier iterations of iSLIP have given it in this cycle.
    flit_cycles="i4",
    pause_ticks="i4",
    owed_ticks="i4",  # The part of a cycle that a slow port has yet to rest for.
    cycles_per_flit="i2",
    flits_per_cycle="i2",
)
VC = record_type(
    # The near end:
    bid="i8",  # The best of this cycle's requests for this VC.
    pointer="i4",  # The input VC that it favours next.
    holder="u4",  # The branch that has been granted it.
    credits="i4",
    least_credits="i4",  # Those that it needs to be granted: none, or all if it is atomic.
    bit="u4",  # In a mask of VCs. The VCs of a wide ejection share bits.
    # The far end:
    channel="u4",
    front="u4",  # The oldest packet that has been granted it,
    back="u4",  # and the newest.
    flits="i4",  # In its buffer.
    freed_flits="i4",  # Of the front packet: those that have left the buffer.
    packet_flits="i4",  # The length of the front packet.
    n_branches="i4",  # Of the front packet; or EMPTY or ROUTING.
    last_position="i2",  # In this cycle, the lowest position of its branches that are ready.
    number="i2",  # Within its channel.
    credit_cycles="i4",
    next_in_turn="i2",  # The VC that its switch input favours once it has won.
    far_end="i2",
)
BRANCH = record_type(
    stalled_since="i8",
    vcs="u4",  # A mask of the VCs that it may take on `output`.
    invc="u4",
    input="u4",  # That VC's input of the switch.
    output="u4",  # The channel that it leaves by.
    outvc="u4",  # The VC that it holds there, or NONE.
    wanted_vc="u4",  # The one that it asks for in this cycle.
    won_output="u4",  # Where it last won the switch. A speculating head may get a VC elsewhere.
    next_parked="u4",
    rule="i4",  # From the route table, or NO_RULE.
    target="i4",  # The packet's next routing state or, on a tree, what `Branches.target` says.
    rank="i4",  # The place of its input VC among those of the router.
    position="i2",  # How many of the packet's flits it has sent.
    asleep_for="i2",
    number="i4",  # Among the branches of its input VC.
    pointer="i4",  # The output VC that it favours next.
)
# A packet has a record for each VC that it has been granted. `behind` is the next one in that VC.
PACKET = record_type(
    number="i8", behind="u4", message="u4", node="i4", dst="i4", flits="i4", state="i4"
)
# A send queue holds the slots of a tile's messages, or an accumulator's finished packets.
QUEUE = record_type(front="u4", back="u4", first_channel="i4", n_ports="i4", is_busy="?")
PORT = record_type(  # What one channel of a send queue is sending.
    flits="i8",  # Those of the message that have yet to leave,
    packet_flits="i4",  # and those of the present packet.
    vc="i4",  # The number of the VC that it used last.
    n_packets="i8",  # Started so far.
    item="u4",  # What it took from the queue.
)
TREE_BRANCH = record_type(vcs="i8", channel="i4", target="i4")
MERGE = record_type(
    flits="i8", first_packet="i8", n_inputs="i8", row="u4", router="u4", queue="u4", node="i4"
)
SUM_PACKET = record_type(arrived_flits="i8", merge="u4", next="u4")  # `next` is in its send queue.


@passed_whole
class Sizes(NamedTuple):
    n_tiles: int
    buffer_flits: int
    packet_flits: int
    routing_cycles: int
    first_states: int
    input_speedup: int
    is_speculative: bool
    is_islip: bool
    iterations: int  # Above 1 only for iSLIP.
    settle_cycles: int  # How long after the last movement something may still change.


@passed_whole
class Fabric(NamedTuple):
    inputs: np.ndarray  # INPUT[channel * input_speedup + VC % input_speedup]
    outputs: np.ndarray  # OUTPUT[channel]
    vcs: np.ndarray  # VC[VC]
    branches: np.ndarray  # BRANCH[branch]
    leaving: np.ndarray  # int32[router, port], the output channel
    packets: np.ndarray  # PACKET[packet]
    free_packets: np.ndarray  # uint32, a stack of the packet records not in use
    stall_cycles: np.ndarray  # int64[router]


@passed_whole
class Worklists(NamedTuple):
    flits: Wheel  # The VCs that flits are crossing.
    credits: Wheel  # The VCs that credits are crossing.
    routing: Wheel  # Input VCs, due when their head's routing delay is over.
    waiting: np.ndarray  # Branches that need an output VC.
    moving: np.ndarray  # Branches that hold one, and are not asleep.
    # Scratch, handed from one pass to the next:
    bidders: np.ndarray  # Branches that ask for an output VC.
    ready: np.ndarray  # Branches that ask for the switch,
    requests: np.ndarray  # those of them that an output is to pick among,
    offers: np.ndarray  # those that an input is to pick among in iSLIP,
    grants: np.ndarray  # and those that have won.


@passed_whole
class Sources(NamedTuple):
    queues: np.ndarray  # QUEUE[queue]; those of the tiles come first.
    ports: np.ndarray  # PORT[channel]
    busy_queues: np.ndarray  # The queues that have something to send.


@passed_whole
class Trees(NamedTuple):
    """The arrays of a `GroupPlan`. Those by row are empty if the trace has no groups."""

    tree_of_row: np.ndarray  # int32[row], an index into `roots`, or NO_NODE
    roots: np.ndarray  # int32[tree, first state]
    first_branch: np.ndarray  # int64[node + 1], where each node's start in `branches`
    branches: np.ndarray  # TREE_BRANCH
    next_rider: np.ndarray  # uint32[row], the next row that the same flits deliver, or NONE


@passed_whole
class Accumulators(NamedTuple):
    merges: np.ndarray  # MERGE[merge]
    packets: np.ndarray  # SUM_PACKET[a merge's first packet + the packet's number]
    finished: np.ndarray  # A heap that sorts the packets which are finished in this cycle.
    held_flits: np.ndarray  # int64[router]
    most_flits: np.ndarray  # int64[router]
