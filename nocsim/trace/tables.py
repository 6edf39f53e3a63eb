"""A trace: the tasks that tiles run and the messages that they send."""

from dataclasses import dataclass, field, fields
from enum import IntEnum
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from nocsim.base.errors import InputError

NO_TASK = -1
NO_GROUP = -1
ANY_NETWORK = -1
GROUP_COLUMNS = ("multicast", "sum")


class Kind(IntEnum):
    """What a message asks of its destination."""

    SEND = 0
    """Nothing. It is delivered when its data arrives."""
    WRITE = 1
    """An acknowledgement. It is delivered when that is back at the source."""
    READ = 2
    """Its bytes. It is delivered when they have reached the source."""


OPTIONAL_COLUMNS = {"multicast": NO_GROUP, "sum": NO_GROUP, "kind": 0, "network": ANY_NETWORK}
"""The columns of `Messages` that may be left out, each with the value that it then has."""


@dataclass(frozen=True, eq=False)
class _Table:
    """A table of int64 columns, all of one length."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def columns(self) -> dict[str, np.ndarray]:
        return {column.name: getattr(self, column.name) for column in fields(self)}

    def take(self, rows: np.ndarray) -> Self:
        """Return the rows picked by an index or a mask."""
        return type(self)(**{name: column[rows] for name, column in self.columns().items()})

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        """Return one table with the rows of all the parts, in order."""
        names = [column.name for column in fields(cls)]
        empty = np.empty(0, np.int64)
        return cls(*(np.concatenate([empty, *(getattr(p, n) for p in parts)]) for n in names))

    @classmethod
    def _broadcast(cls, **columns: ArrayLike) -> Self:
        arrays = {name: _whole_numbers(cls, name, values) for name, values in columns.items()}
        try:
            even = np.broadcast_arrays(*arrays.values())
        except ValueError:
            lengths = ", ".join(f"{name} {len(array)}" for name, array in arrays.items())
            raise InputError(f"{cls.__name__}: columns differ in length ({lengths})") from None
        return cls(*(np.array(column, np.int64) for column in even))


def _filling(value: int, shape: tuple[int, ...]) -> np.ndarray:
    """Return a read-only column of one value, as `np.broadcast_to` would, but much sooner."""
    return np.ndarray(shape, np.int64, np.int64(value).tobytes(), strides=(0,) * len(shape))


def _no_column() -> np.ndarray:
    return np.empty(0, np.int64)


def _whole_numbers(table: type, name: str, values: Any) -> np.ndarray:
    array = np.atleast_1d(np.asarray(values))
    whole = array.dtype.kind in "iu" or (
        array.dtype.kind == "f" and bool(np.all((np.abs(array) < 2**63) & (array == array.round())))
    )
    if array.ndim != 1 or not whole:
        raise InputError(f"{table.__name__}: {name} must be a whole number or a list of them")
    return array


@dataclass(frozen=True, eq=False)
class Tasks(_Table):
    """A task is ready once every message that feeds it is delivered, and then runs `cycles`."""

    tile: np.ndarray
    cycles: np.ndarray
    phase: np.ndarray
    """An index into `Trace.phases`."""
    processor: np.ndarray = field(default_factory=_no_column)
    """Which of its tile's processors runs it, by default 0. Each runs one task at a time."""

    def __post_init__(self) -> None:
        if np.size(self.processor) == 0:  # Left out. The filling takes no memory.
            object.__setattr__(self, "processor", np.broadcast_to(0, np.shape(self.tile)))

    @classmethod
    def of(
        cls,
        tile: ArrayLike = (),
        cycles: ArrayLike = 0,
        phase: ArrayLike = 0,
        processor: ArrayLike = 0,
    ) -> Self:
        """Build from columns; a single number stands for a whole column."""
        return cls._broadcast(tile=tile, cycles=cycles, phase=phase, processor=processor)

    def number_processors(self, n_tiles: int) -> tuple[np.ndarray, int]:
        """Return each task's processor, counted through the whole wafer, and how many there are.

        The first processor of a tile has the tile's own number.
        """
        n_per_tile = int(self.processor.max(initial=0)) + 1
        return self.processor * n_tiles + self.tile, n_per_tile * n_tiles


@dataclass(frozen=True, eq=False)
class Messages(_Table):
    """A message is released at `cycle` or at the end of task `after`, whichever is later.

    A message of zero bytes is a pure dependency: it skips the network and takes one cycle.

    The columns `multicast` and `sum` put rows into groups, for routers that can copy or add
    packets. On other routers, and if it has zero bytes, such a row is a plain message.
    """

    src: np.ndarray
    dst: np.ndarray
    bytes: np.ndarray
    cycle: np.ndarray
    after: np.ndarray
    """A task on `src`, or NO_TASK."""
    feeds: np.ndarray
    """A task on `dst`, or NO_TASK. For a read or a write, it is a task on `src`."""
    phase: np.ndarray
    """An index into `Trace.phases`."""
    multicast: np.ndarray = field(default_factory=_no_column)
    """Rows that share an id are sent once, and copied on the way. NO_GROUP is no id."""
    sum: np.ndarray = field(default_factory=_no_column)
    """Rows that share an id are added on the way, and arrive as one. NO_GROUP is no id."""
    kind: np.ndarray = field(default_factory=_no_column)
    """A `Kind`."""
    network: np.ndarray = field(default_factory=_no_column)
    """Which of the wafer's networks carries it, or ANY_NETWORK."""

    def __post_init__(self) -> None:
        for name, value in OPTIONAL_COLUMNS.items():
            column = getattr(self, name)
            if np.size(column) == 0 or (name not in GROUP_COLUMNS and np.all(column == value)):
                object.__setattr__(self, name, _filling(value, np.shape(self.src)))

    @property
    def ends_at(self) -> np.ndarray:
        """The tile at which each is delivered, which for a read or a write is its source."""
        return np.where(self.kind == Kind.SEND, self.dst, self.src) if self.kind.any() else self.dst

    @classmethod
    def of(
        cls,
        src: ArrayLike = (),
        dst: ArrayLike = (),
        bytes: ArrayLike = 0,
        cycle: ArrayLike = 0,
        after: ArrayLike = NO_TASK,
        feeds: ArrayLike = NO_TASK,
        phase: ArrayLike = 0,
        multicast: ArrayLike = NO_GROUP,
        sum: ArrayLike = NO_GROUP,
        kind: ArrayLike = Kind.SEND,
        network: ArrayLike = ANY_NETWORK,
    ) -> Self:
        """Build from columns; a single number stands for a whole column."""
        return cls._broadcast(
            src=src,
            dst=dst,
            bytes=bytes,
            cycle=cycle,
            after=after,
            feeds=feeds,
            phase=phase,
            multicast=multicast,
            sum=sum,
            kind=kind,
            network=network,
        )


@dataclass(frozen=True, eq=False)
class Trace:
    """What an engine runs. A trace without tasks is open-loop: no message waits for another."""

    messages: Messages
    tasks: Tasks = Tasks.of()  # noqa: RUF009 (frozen and empty, so safe to share)
    phases: tuple[str, ...] = ("traffic",)
