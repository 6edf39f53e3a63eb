"""The flits that each link must carry, whatever choices the routers make."""

import numpy as np

from nocsim.engine.bounds.kernels import NO_ONE_PORT, add_forced_flits, split_by_first_state
from nocsim.engine.shared.channels import Channels
from nocsim.engine.shared.groups import GroupPlan
from nocsim.trace import Messages
from nocsim.wafer import Wafer
from nocsim.wafer.routing.group_trees import EJECTS

_ROWS_PER_CALL = 2**20  # Keeps each kernel call short enough for Ctrl-C.


def least_link_flits(
    messages: Messages, flits: np.ndarray, wafer: Wafer, groups: GroupPlan
) -> np.ndarray:
    """Return int64[link]. Trees are fixed, so all the flits of multicasts and sums count."""
    link_flits = _unicast_link_flits(messages, groups.unicast_flits(flits), wafer, groups.channels)
    if not len(groups.tree_rows):
        return link_flits
    rows = groups.multicasts.first_row
    by_root = np.zeros((len(rows), wafer.routes.first_states), np.int64)
    split_by_first_state(rows, flits[rows], wafer.router.packet_flits, by_root)
    copying, adding = groups.multicast_trees, groups.sum_trees
    link = np.concatenate([copying.link, adding.link])
    amount = np.append(by_root.ravel()[copying.root], flits[groups.sums.first_row[adding.group]])
    np.add.at(link_flits, link[link != EJECTS], amount[link != EJECTS])
    return link_flits


def _unicast_link_flits(
    messages: Messages, flits: np.ndarray, wafer: Wafer, channels: Channels
) -> np.ndarray:
    table = wafer.routes
    first_option = np.minimum(table.rule_start[:-1], len(table.option_port) - 1)
    # Several options of a rule may be the same way, as an escape VC and an adaptive VC can be.
    ways = table.option_port.astype(np.int64) << 32 | table.option_state
    one_way = np.minimum.reduceat(ways, first_option) == np.maximum.reduceat(ways, first_option)
    only_port = np.where(one_way, table.option_port[first_option], np.int32(NO_ONE_PORT))
    link_flits = np.zeros(channels.n_links, np.int64)
    for start in range(0, len(flits), _ROWS_PER_CALL):
        rows = slice(start, start + _ROWS_PER_CALL)
        add_forced_flits(
            link_flits,
            start,
            wafer.network.tile_router[messages.src[rows]],
            messages.dst[rows],
            flits[rows],
            wafer.router.packet_flits,
            table.rule_of,
            only_port,
            table.option_state[first_option],
            channels.leaving,
            channels.dst_router,
            np.zeros(table.first_states, np.int64),
        )
    return link_flits
