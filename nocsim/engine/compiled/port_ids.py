"""Where each channel's two ends lie in the rows that `state.py` describes."""

from dataclasses import dataclass

import numpy as np

from nocsim.engine.compiled.simd import WIDTH
from nocsim.engine.shared.channels import NO_ROUTER, Channels


@dataclass(frozen=True, eq=False)
class PortIds:
    group_rows: np.ndarray
    """The first row of each group."""
    group_ports: np.ndarray
    """Each group has as many rows as its largest router has ports."""
    first_tile_row: int
    n_ids: int
    inputs: np.ndarray
    """The port at each channel's far end."""
    outputs: np.ndarray
    """The port at each channel's near end."""

    def lanes(self, vcs: int) -> np.ndarray:
        """Return the lane of each [channel, VC]."""
        row, column = np.divmod(self.inputs[:, None], WIDTH)
        return np.asarray((row * vcs + np.arange(vcs)) * WIDTH + column)


def number_ports(channels: Channels) -> PortIds:
    ends = [(channels.dst_router, channels.dst_port), (channels.src_router, channels.src_port)]
    group_ports = np.zeros(_rows_for(len(channels.leaving)), np.int64)
    for router, port in ends:
        real = router != NO_ROUTER
        np.maximum.at(group_ports, router[real] // WIDTH, port[real] + 1)
    group_rows = np.cumsum(group_ports) - group_ports
    first_tile_row = int(group_ports.sum())

    def ids_at(router: np.ndarray, port: np.ndarray) -> np.ndarray:
        ids = (group_rows[router // WIDTH] + port) * WIDTH + router % WIDTH
        ids[router == NO_ROUTER] = first_tile_row * WIDTH + np.arange(channels.n_tiles)
        return np.asarray(ids)

    n_ids = (first_tile_row + _rows_for(channels.n_tiles)) * WIDTH
    inputs, outputs = (ids_at(*end) for end in ends)
    return PortIds(group_rows, group_ports, first_tile_row, n_ids, inputs, outputs)


def _rows_for(n_columns: int) -> int:
    return -(-n_columns // WIDTH)
