"""Filling a route table."""

import math
from collections.abc import Iterable

import numpy as np

from nocsim.base.errors import InputError
from nocsim.wafer.limits import MAX_TABLE_BYTES
from nocsim.wafer.network import Network
from nocsim.wafer.table import RouteTable

Option = tuple[int, int, int]  # port, mask of VCs, next state

_MAX_RULES = 2**16


class RoutingError(InputError):
    """A routing cannot be used on this wafer. The message does not yet name the wafer."""


def vc_range(first: int, stop: int) -> int:
    """Return the mask of the VCs from `first` up to, but without, `stop`."""
    return (1 << stop) - (1 << first)


def vc_shares(vcs: int, classes: int) -> list[int]:
    """Split the VCs into that many masks. With too few VCs every class gets them all."""
    if vcs < classes:
        return [vc_range(0, vcs)] * classes
    bounds = [-(-vcs * index // classes) for index in range(classes + 1)]
    return [vc_range(bounds[index], bounds[index + 1]) for index in range(classes)]


def check_table_size(shape: tuple[int, ...], dtype: type) -> None:
    size_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    if size_bytes > MAX_TABLE_BYTES:
        raise RoutingError(
            f"its table would take {size_bytes / 2**30:.1f} GiB, and the limit is "
            f"{MAX_TABLE_BYTES >> 30} GiB; use a smaller wafer"
        )


class TableBuilder:
    """Gives each distinct rule an index, and holds the table while it is filled."""

    def __init__(self, network: Network, vcs: int, n_states: int) -> None:
        self._network = network
        self._all_vcs = vc_range(0, vcs)
        self._index_of: dict[tuple[Option, ...], int] = {(): 0}
        self._rule_of = np.zeros((network.n_tiles, 0, network.n_routers), np.uint8)
        self._make_room(n_states)

    def rule(self, options: Iterable[Option]) -> int:
        index = self._index_of.setdefault(tuple(sorted(options)), len(self._index_of))
        if index >= _MAX_RULES:
            raise RoutingError(
                f"it needs more than {_MAX_RULES:,} different rules; offer fewer sets of ports"
            )
        return index

    def single_rules(self, port: np.ndarray, vcs: np.ndarray, state: np.ndarray) -> np.ndarray:
        """Return the index of each one-option rule, or the empty rule where `port` is -1."""
        codes = np.where(port < 0, -1, np.int64(port) << 48 | np.int64(state) << 32 | np.int64(vcs))
        distinct = np.unique(codes)
        indices = [
            self.rule([(code >> 48, code & 0xFFFFFFFF, code >> 32 & 0xFFFF)] if code >= 0 else [])
            for code in distinct.tolist()
        ]
        return np.array(indices, np.uint16)[np.searchsorted(distinct, codes)]

    def set_routes_to(self, tile: int, rules: np.ndarray) -> None:
        """Store rules[state, router], and the way out at the tile's own router."""
        eject = self.rule([(int(self._network.tile_port[tile]), self._all_vcs, 0)])
        self._make_room(len(rules))
        self._rule_of[tile, : len(rules)] = rules
        self._rule_of[tile, :, self._network.tile_router[tile]] = eject

    def finish(self, first_states: int = 1, atomic_vcs: int = 0) -> RouteTable:
        options = np.array([option for rule in self._index_of for option in rule], np.int64)
        return RouteTable(
            rule_of=self._rule_of,
            rule_start=np.cumsum([0, *map(len, self._index_of)], dtype=np.int32),
            option_port=options[:, 0].astype(np.int32),
            option_vcs=options[:, 1].copy(),
            option_state=options[:, 2].astype(np.int32),
            first_states=first_states,
            atomic_vcs=atomic_vcs,
        )

    def _make_room(self, n_states: int) -> None:
        old = self._rule_of
        dtype = np.uint8 if len(self._index_of) <= 256 else np.uint16
        if n_states > old.shape[1] or dtype != old.dtype:
            shape = (old.shape[0], max(n_states, old.shape[1]), old.shape[2])
            check_table_size(shape, dtype)
            self._rule_of = np.zeros(shape, dtype)
            self._rule_of[:, : old.shape[1]] = old
