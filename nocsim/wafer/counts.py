"""How much hardware a wafer has, as counts of its parts. Dead parts are not counted."""

import numpy as np

from nocsim.wafer.network import Network
from nocsim.wafer.spec import RouterSpec
from nocsim.wafer.wafer import Wafer


def count_hardware(wafer: Wafer) -> dict[str, int]:
    """Return the counts of `count_network`, and the arithmetic and memory of all tiles together."""
    tiles = wafer.network.endpoints
    computing = np.setdiff1d(tiles, wafer.network.memory_tiles)
    flops_per_cycle = wafer.dense_flops_per_cycle + wafer.sparse_flops_per_cycle
    counts = count_network(wafer.network, wafer.router, wafer.ports_per_tile)
    counts["crossbar_points"] //= wafer.spec.networks.count  # No point joins two networks.
    return counts | {
        "peak_flops_per_cycle": round(flops_per_cycle[computing].sum()),
        "tile_memory_bytes": sum(wafer.memory_bytes[tiles].tolist()),
    }


def count_network(network: Network, router: RouterSpec, tile_ports: int = 1) -> dict[str, int]:
    """Return the numbers of tiles, buffer bits, link wires and crossbar points.

    A router has an input for each link into it and for each port of its tiles, and outputs
    likewise. Every input has one buffer for each virtual channel. A crossbar has one point for
    each bit of a flit between each input and each output. A link has one wire for each bit that it
    carries in a cycle. The accumulators of `router.reduce` add an output for each input, and an
    input for each output.
    """

    def per_router(routers: np.ndarray) -> np.ndarray:
        return np.bincount(routers, minlength=network.n_routers)

    flit_bits = 8 * router.flit_bytes
    to_tiles = tile_ports * per_router(network.tile_router[network.endpoints])
    inputs = per_router(network.link_dst) + to_tiles
    outputs = per_router(network.link_src) + to_tiles
    if router.reduce:
        inputs = outputs = inputs + outputs
    return {
        "tiles": len(network.endpoints),
        "buffer_bits": int(inputs.sum()) * router.vcs * router.buffer_flits * flit_bits,
        "link_wires": int(np.ceil(flit_bits / network.link_cycles_per_flit).sum()),
        "crossbar_points": int(inputs @ outputs) * flit_bits,
    }
