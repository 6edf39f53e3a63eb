"""What both engines offer to the code that drives them."""

from typing import NamedTuple, Protocol

import numpy as np

from nocsim.trace import Messages


class Deliveries(NamedTuple):
    """Delivered messages, in no set order. Ids count up from 0 as messages are added."""

    id: np.ndarray
    released: np.ndarray
    injected: np.ndarray
    delivered: np.ndarray


class TaskTimes(NamedTuple):
    ready: np.ndarray
    started: np.ndarray
    finished: np.ndarray


class HeldPacket(NamedTuple):
    """A packet at the front of an input VC."""

    channel: int
    vc: int
    message: int


class Engine(Protocol):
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
        """Take more open-loop messages, of one byte or more.

        One whose cycle has passed counts as released then, provided that its tile has had other
        messages to send ever since, and none released later.
        """

    def advance(self, until: int) -> None:
        """Run the cycles before `until`."""

    def take_deliveries(self) -> Deliveries:
        """Return the messages delivered since the last call, and forget them."""

    def channel_flits(self) -> np.ndarray:
        """Return the flits sent so far on each channel."""

    def stall_cycles(self) -> np.ndarray:
        """Return, for each router of a finished run, the cycles that its VCs lacked a credit."""

    def task_times(self) -> TaskTimes: ...

    def held_packets(self) -> list[HeldPacket]: ...
