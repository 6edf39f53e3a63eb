"""What routes force on messages, whatever choices the routers make: flits on links, and delays."""

import numpy as np

from nocsim.engine.bounds.kernels import (
    NO_ONE_PORT,
    WALK,
    follow_forced_routes,
    split_by_first_state,
)
from nocsim.engine.shared.groups import GroupPlan
from nocsim.trace import Messages
from nocsim.wafer import RouteTable, Wafer
from nocsim.wafer.routing.group_trees import EJECTS

_WALKS_PER_CALL = 2**15  # They stay in the cache, and a call is short enough for Ctrl-C.
_WALKS_AT_ONCE = 256


def follow_messages(
    messages: Messages, flits: np.ndarray, wafer: Wafer, groups: GroupPlan
) -> tuple[np.ndarray, np.ndarray]:
    """Return the flits that each link must carry, and each message's least cycles on links.

    Those cycles are HAS_CHOICE for a message that a router may send more than one way.
    """
    table, channels = wafer.routes, groups.channels
    link_flits, route_cycles = _tree_flits(flits, wafer, groups), np.zeros(len(flits), np.int64)
    hop_cycles = wafer.timing.head_cycles + channels.flit_cycles[channels.links]
    wiring = table.rule_of, *_only_ways(table), channels.leaving, channels.dst_router, hop_cycles
    routed, unicast_flits = np.flatnonzero(flits > 0), groups.unicast_flits(flits)
    going = np.empty(_WALKS_AT_ONCE, np.uint32)
    rows_per_call = max(_WALKS_PER_CALL // table.first_states, 1)
    for start in range(0, len(routed), rows_per_call):
        rows = routed[start : start + rows_per_call]
        walks = np.zeros((len(rows), table.first_states), WALK)
        walks["flits"] = _by_first_state(rows, unicast_flits[rows], wafer)
        walks["router"] = wafer.network.tile_router[messages.src[rows], None]
        walks["state"], walks["dst"] = np.arange(table.first_states), messages.dst[rows, None]
        follow_forced_routes(walks.ravel(), *wiring, link_flits, going)
        route_cycles[rows] = walks["cycles"].min(axis=1)
    return link_flits, route_cycles


def _tree_flits(flits: np.ndarray, wafer: Wafer, groups: GroupPlan) -> np.ndarray:
    """Return int64[link]. Trees are fixed, so all the flits of multicasts and sums count."""
    link_flits = np.zeros(groups.channels.n_links, np.int64)
    rows = groups.multicasts.first_row
    by_root = _by_first_state(rows, flits[rows], wafer)
    copying, adding = groups.multicast_trees, groups.sum_trees
    link = np.concatenate([copying.link, adding.link])
    amount = np.append(by_root.ravel()[copying.root], flits[groups.sums.first_row[adding.group]])
    np.add.at(link_flits, link[link != EJECTS], amount[link != EJECTS])
    return link_flits


def _by_first_state(rows: np.ndarray, flits: np.ndarray, wafer: Wafer) -> np.ndarray:
    """Return the flits of some messages by [message, the routing state in which they start]."""
    if wafer.routes.first_states == 1:
        return flits[:, None]
    by_state = np.zeros((len(rows), wafer.routes.first_states), np.int64)
    split_by_first_state(rows, flits, wafer.router.packet_flits, by_state)
    return by_state


def _only_ways(table: RouteTable) -> tuple[np.ndarray, np.ndarray]:
    """Return each rule's port, or NO_ONE_PORT if it offers a choice, and its next state."""
    first_option = np.minimum(table.rule_start[:-1], len(table.option_port) - 1)
    # Several options of a rule may be the same way, as an escape VC and an adaptive VC can be.
    ways = table.option_port.astype(np.int64) << 32 | table.option_state
    one_way = np.minimum.reduceat(ways, first_option) == np.maximum.reduceat(ways, first_option)
    only_port = np.where(one_way, table.option_port[first_option], np.int32(NO_ONE_PORT))
    return only_port, table.option_state[first_option]
