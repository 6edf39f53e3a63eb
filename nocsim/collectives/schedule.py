"""A collective as a table of transfers: who sends which bytes to whom, and in what order."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from nocsim.base.errors import InputError, NotApplicableError
from nocsim.wafer import RouterSpec

MAX_TRANSFERS = 2**24  # About 3 GiB while they are written into a trace.


@dataclass(frozen=True, eq=False)
class Transfers:
    """Rows in which tile `src` sends the bytes from `start` up to `stop` of its buffer to `dst`.

    A tile sends the rows of one `step` once it has taken in all that it receives in earlier steps.
    Rows with the same stream, step, source and destination travel as one message. A row from a
    tile to itself moves nothing.
    """

    src: np.ndarray
    dst: np.ndarray
    start: np.ndarray
    stop: np.ndarray
    step: np.ndarray
    adds: np.ndarray
    """Whether the bytes are added to the same bytes of `dst`. If not, they replace them."""
    stream: np.ndarray
    """Rows of different streams do not wait for each other, so they must carry different bytes."""
    in_routers: np.ndarray
    """Whether routers that can do so sum, or copy, the rows of one step with the same bytes."""
    priority: np.ndarray
    """Of the messages that a tile releases together, the one with the lowest leaves first."""
    completed_bytes: np.ndarray
    """How many bytes hold the whole sum for the first time after this row. nocsim fills it in."""

    @classmethod
    def of(
        cls,
        src: ArrayLike,
        dst: ArrayLike,
        start: ArrayLike,
        stop: ArrayLike,
        *,
        step: ArrayLike = 0,
        adds: ArrayLike = False,
        stream: ArrayLike = 0,
        in_routers: ArrayLike = False,
        priority: ArrayLike = 0,
    ) -> Self:
        """Build from columns of any shapes, which are broadcast against each other."""
        given = src, dst, start, stop, step, adds, stream, in_routers, priority, 0
        check_transfer_count(np.broadcast(*given).size)
        columns = {}
        for field, column in zip(fields(cls), np.broadcast_arrays(*given), strict=True):
            if column.size and column.dtype.kind not in "iub":
                raise InputError(f"Transfers: {field.name} must hold whole numbers")
            dtype = bool if field.name in ("adds", "in_routers") else np.int64
            columns[field.name] = column.astype(dtype).ravel()
        return cls(**columns)

    @classmethod
    def join(cls, parts: Sequence["Transfers"]) -> Self:
        """Return the rows of all the parts as one table."""
        check_transfer_count(sum(map(len, parts)))
        columns = zip(*(vars(part).values() for part in parts or [NO_TRANSFERS]), strict=True)
        return cls(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.src)

    @property
    def bytes(self) -> np.ndarray:
        """The bytes that each row puts on the network."""
        return np.where(self.src == self.dst, 0, self.stop - self.start)

    def take(self, rows: np.ndarray) -> Self:
        """Return the rows picked by an index or a mask."""
        return type(self)(*(column[rows] for column in vars(self).values()))

    def mirrored(self) -> Self:
        """Return copies that retrace these rows backwards, in the steps that follow theirs."""
        step = 2 * self.step.max(initial=0) + 1 - self.step
        return replace(self, src=self.dst, dst=self.src, step=step, adds=np.zeros_like(self.adds))

    def router_groups(self, router: RouterSpec) -> np.ndarray:
        """Number the sums and the multicasts that these routers can make. Other rows get -1."""
        is_able = np.where(self.adds, router.reduce, router.multicast)
        rows = self.in_routers & is_able & (self.bytes > 0)
        shared_tile = np.where(self.adds, self.dst, self.src)
        alike = shared_tile, self.stream, self.step, self.start, self.stop, self.adds
        table = np.column_stack([column[rows] for column in alike])
        order = np.lexsort(table.T)
        is_first = np.diff(table[order], axis=0, prepend=-1).any(axis=1)
        group = np.full(len(self), -1)
        group[np.flatnonzero(rows)[order]] = np.cumsum(is_first) - 1
        return group

    def by_step(self) -> list[np.ndarray]:
        """Return the row numbers of each step, earliest step first."""
        order = np.argsort(self.step, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(self.step[order])) + 1) if len(self) else []


def check_transfer_count(count: int) -> None:
    if count > MAX_TRANSFERS:
        raise NotApplicableError(
            f"this collective needs {count:,} transfers or more, and the limit is "
            f"{MAX_TRANSFERS:,}; use fewer tiles or another algorithm"
        )


NO_TRANSFERS = Transfers.of((), (), (), ())


class Schedule(NamedTuple):
    """A whole collective. A tile finishes one round of transfers before it starts the next."""

    rounds: Sequence[Transfers]
    owners: np.ndarray
    """The tile that each shard belongs to. An algorithm lays the shards out as suits it."""
    forwards_only: bool = False
    """Whether a tile only sends on what it has just received, so that its steps need no order."""


class SumAndSpread(NamedTuple):
    """What a built-in algorithm gives. `kinds.py` makes every kind of collective from it.

    The buffer is cut into slices. The rounds of `summing` bring each slice's whole sum to one tile,
    its *root*, and the last row that adds to a slice carries that slice alone. The rounds of
    `spreading` copy each slice from its root to every tile.
    """

    summing: Sequence[Transfers]
    spreading: Sequence[Transfers]
    is_pipelined: bool = True
    """Whether the two are one round: each is one table, and `spreading` has the later steps."""
    forwards_only: bool = False
