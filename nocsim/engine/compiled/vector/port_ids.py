"""The port ids at the two ends of each channel. `state.py` explains how ports are numbered."""

from dataclasses import dataclass

import numpy as np

from nocsim.engine.compiled.vector.simd import WIDTH
from nocsim.engine.shared.channels import NO_ROUTER, Channels


@dataclass(frozen=True, eq=False)
class PortIds:
    block_vecs: np.ndarray
    """The first Vec of each block."""
    block_ports: np.ndarray
    """Each block has as many Vecs as its largest router has ports."""
    first_tile_vec: int
    n_ids: int
    inputs: np.ndarray
    """The port at each channel's far end."""
    outputs: np.ndarray
    """The port at each channel's near end."""

    def invcs(self, vcs: int) -> np.ndarray:
        """Return the input VC of each [channel, VC]."""
        vec, column = np.divmod(self.inputs[:, None], WIDTH)
        return np.asarray((vec * vcs + np.arange(vcs)) * WIDTH + column)


def number_ports(channels: Channels) -> PortIds:
    ends = [(channels.dst_router, channels.dst_port), (channels.src_router, channels.src_port)]
    block_ports = np.zeros(_vecs_for(len(channels.leaving)), np.int64)
    for router, port in ends:
        real = router != NO_ROUTER
        np.maximum.at(block_ports, router[real] // WIDTH, port[real] + 1)
    block_vecs = np.cumsum(block_ports) - block_ports
    first_tile_vec = int(block_ports.sum())

    def ids_at(router: np.ndarray, port: np.ndarray) -> np.ndarray:
        ids = (block_vecs[router // WIDTH] + port) * WIDTH + router % WIDTH
        ids[router == NO_ROUTER] = first_tile_vec * WIDTH + np.arange(channels.n_tiles)
        return np.asarray(ids)

    n_ids = (first_tile_vec + _vecs_for(channels.n_tiles)) * WIDTH
    inputs, outputs = (ids_at(*end) for end in ends)
    return PortIds(block_vecs, block_ports, first_tile_vec, n_ids, inputs, outputs)


def _vecs_for(n_columns: int) -> int:
    return -(-n_columns // WIDTH)
