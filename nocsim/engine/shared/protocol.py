"""What both engines offer to the code that drives them."""

from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from nocsim.trace import Messages


class Deliveries(NamedTuple):
    """Delivered messages, in no set order. Ids count up from 0 as messages are added.

    The copies of a multicast are not sent, so only its first row has a release and an injection.
    """

    id: np.ndarray
    released: np.ndarray
    injected: np.ndarray
    delivered: np.ndarray


class TaskTimes(NamedTuple):
    """The cycles in which each task had all its inputs, began and ended."""

    ready: np.ndarray
    started: np.ndarray
    finished: np.ndarray


class HeldPacket(NamedTuple):
    """A packet at the front of an input VC."""

    channel: int
    vc: int
    message: int


class Engine(Protocol):
    """A simulation of one trace on one wafer, which can be run a stretch of cycles at a time."""

    FEATURES: ClassVar[frozenset[str]]
    """What it models, by the names of `features.py`."""

    @property
    def now(self) -> int:
        """The next cycle to run."""

    @property
    def finished(self) -> bool:
        """Whether every message was delivered, and every task ended, before `now`."""

    @property
    def stuck(self) -> bool:
        """Whether work remains and nothing can ever move again."""

    def add(self, messages: Messages) -> None:
        """Take more messages. Each has one byte or more, and no task or group.

        A message may have a cycle that has passed. That is exact if its tile has been busy with
        earlier messages ever since, because the message would only have waited in the queue.
        """

    def advance(self, until: int) -> None:
        """Run the cycles before `until`."""

    def take_deliveries(self) -> Deliveries:
        """Return the messages delivered since the last call, and forget them."""

    def channel_flits(self) -> np.ndarray:
        """Return the flits sent so far on each channel."""

    def stall_cycles(self) -> np.ndarray:
        """Return, for each router of a finished run, the cycles that its VCs lacked a credit."""

    def accumulator_flits(self) -> np.ndarray:
        """Return, for each router, the most flits that its accumulators have held at once."""

    def task_times(self) -> TaskTimes:
        """Return the times of every task of a finished run."""

    def held_packets(self) -> list[HeldPacket]:
        """Return the packets that are waiting in routers, to describe a deadlock."""
