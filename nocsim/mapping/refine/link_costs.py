"""What the links' loads cost in time, also where the routing divides each link into lanes.

On a torus a packet may use only its own class of virtual channels, so that lane can be full while
the link is not. With so few channels, a packet that waits also stops those behind it, and the
senders along a busy ring finish one after another. A run of busy lanes therefore takes much longer
than the busiest of them would alone.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from nocsim.mapping.refine.tuning import TUNING
from nocsim.wafer import Wafer


class LinkLoads:
    """The loads are each link's and then, if links are divided, each lane's."""

    def __init__(self, wafer: Wafer) -> None:
        class_of_option = _vc_classes(wafer)
        n_classes = int(class_of_option.max()) + 1
        links = sparse.eye_array(wafer.network.n_links)
        loads = [sparse.kron(links, np.ones((1, n_classes)))]
        if n_classes > 1:
            wire = TUNING.other_class_weight + (1 - TUNING.other_class_weight) * np.eye(n_classes)
            loads.append(
                sparse.kron(_links_ahead(wafer), wire * n_classes**TUNING.class_slowdown_power)
            )
            wafer = _with_a_link_per_lane(wafer, class_of_option, n_classes)
        self._wafer = wafer
        self._cycles_per_flit = wafer.network.link_cycles_per_flit.astype(float)
        self._load_by_lane = sparse.csr_array(sparse.vstack(loads))
        self._lane_by_load = sparse.csr_array(self._load_by_lane.T)

    def loads(self, traffic: np.ndarray) -> np.ndarray:
        """Return cycles, given flits as [src tile, dst tile]."""
        lane_cycles = self._wafer.link_loads(traffic) * self._cycles_per_flit
        return np.asarray(self._load_by_lane @ lane_cycles)

    def route_costs(self, weights: np.ndarray, hop_price: float) -> np.ndarray:
        """Return what a flit from tile to tile adds to `weights @ loads`, plus its hops' price."""
        lane_prices = self._lane_by_load @ weights + hop_price
        return self._wafer.route_costs(lane_prices * self._cycles_per_flit)


def _vc_classes(wafer: Wafer) -> np.ndarray:
    """Return each routing option's class. All are 0 if packets choose, or classes overlap."""
    table = wafer.routes
    masks = np.setdiff1d(table.option_vcs, [2**wafer.router.vcs - 1])
    are_apart = len(masks) > 1 and masks.sum() == np.bitwise_or.reduce(masks)
    if not are_apart or np.diff(table.rule_start).max() > 1:
        return np.zeros(len(table.option_vcs), np.int32)
    # The way out to a tile is open to every channel, and goes with the first class.
    return np.searchsorted(masks, table.option_vcs).astype(np.int32) % len(masks)


def _with_a_link_per_lane(wafer: Wafer, class_of_option: np.ndarray, n_classes: int) -> Wafer:
    """The same routes, over link `link * n_classes + class`: to be followed, never simulated."""
    network, classes = wafer.network, np.arange(n_classes, dtype=np.int32)
    lanes = replace(
        network,
        tile_port=network.tile_port * n_classes,
        link_src=network.link_src.repeat(n_classes),
        link_dst=network.link_dst.repeat(n_classes),
        link_src_port=(network.link_src_port[:, None] * n_classes + classes).ravel(),
        link_dst_port=(network.link_dst_port[:, None] * n_classes + classes).ravel(),
        link_latency_cycles=network.link_latency_cycles.repeat(n_classes),
        link_cycles_per_flit=network.link_cycles_per_flit.repeat(n_classes),
    )
    ports = wafer.routes.option_port * n_classes + class_of_option
    return replace(wafer, network=lanes, routes=replace(wafer.routes, option_port=ports))


def _links_ahead(wafer: Wafer) -> sparse.csr_array:
    """Row i averages link i and those straight ahead of it, as far as routes usually run."""
    network, live = wafer.network, wafer.live_tiles
    ahead = reached = sparse.eye_array(network.n_links, format="csr")
    if wafer.grid is None:
        return ahead
    axes = max(sum(size > 1 for size in wafer.grid.shape), 1)
    run_hops = np.clip(
        float(wafer.hops[np.ix_(live, live)].mean()) / axes, 1, TUNING.longest_run_hops
    )
    # On a grid, a port has the same direction on every router.
    straight_on = network.links_by_port(network.n_ports)[network.link_dst, network.link_src_port]
    links = np.flatnonzero(straight_on >= 0)
    going_on = np.full(len(links), 1 - 1 / run_hops)
    follows = sparse.csr_array((going_on, (links, straight_on[links])), ahead.shape)
    for _ in range(round(2 * run_hops) - 1):
        reached = reached @ follows
        ahead = ahead + reached
    return sparse.csr_array(ahead * (network.n_links / ahead.sum()))
