"""A trace: the tasks that tiles run and the messages that they send."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from nocsim.base.errors import InputError

NO_TASK = -1


@dataclass(frozen=True, eq=False)
class _Table:
    """Equally long int64 columns."""

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def columns(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def take(self, rows: np.ndarray) -> Self:
        """Return the rows picked by an index or a mask."""
        return type(self)(**{name: column[rows] for name, column in self.columns().items()})

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        names = [field.name for field in fields(cls)]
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

    @classmethod
    def of(cls, tile: ArrayLike = (), cycles: ArrayLike = 0, phase: ArrayLike = 0) -> Self:
        """Build from columns; a single number stands for a whole column."""
        return cls._broadcast(tile=tile, cycles=cycles, phase=phase)


@dataclass(frozen=True, eq=False)
class Messages(_Table):
    """A message is released at `cycle` or at the end of task `after`, whichever is later.

    One of zero bytes is a pure dependency: it skips the network and takes one cycle.
    """

    src: np.ndarray
    dst: np.ndarray
    bytes: np.ndarray
    cycle: np.ndarray
    after: np.ndarray
    """A task on `src`, or NO_TASK."""
    feeds: np.ndarray
    """A task on `dst`, or NO_TASK."""
    phase: np.ndarray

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
    ) -> Self:
        """Build from columns; a single number stands for a whole column."""
        return cls._broadcast(
            src=src, dst=dst, bytes=bytes, cycle=cycle, after=after, feeds=feeds, phase=phase
        )


@dataclass(frozen=True, eq=False)
class Trace:
    """Open-loop traffic is a trace without tasks."""

    messages: Messages
    tasks: Tasks = Tasks.of()  # noqa: RUF009 (frozen and empty, so safe to share)
    phases: tuple[str, ...] = ("traffic",)
