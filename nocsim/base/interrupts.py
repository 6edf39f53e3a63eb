"""Ctrl-C.

Python handles a signal only between bytecodes, so it would wait for a compiler or partitioner
to return. The command line therefore lets Ctrl-C kill the process outright, and the few places
that have something to tidy up ask for a `KeyboardInterrupt` instead.
"""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


def die_on_interrupt() -> None:
    """Make Ctrl-C end the process at once, unless its parent chose to have it ignored."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


@contextmanager
def tidy_on_interrupt() -> Iterator[None]:
    """Turn Ctrl-C into a `KeyboardInterrupt`, so that `finally` blocks run."""
    fatal = signal.getsignal(signal.SIGINT) == signal.SIG_DFL
    with _handling(signal.default_int_handler if fatal else None):
        yield


@contextmanager
def defer_interrupt() -> Iterator[None]:
    """Hold Ctrl-C back until a short step that must not be cut in two is done."""
    received: list[int] = []
    with _handling(lambda number, _frame: received.append(number)):
        yield
    if received:
        signal.raise_signal(signal.SIGINT)


@contextmanager
def _handling(handler: Any) -> Iterator[None]:
    previous = signal.getsignal(signal.SIGINT)
    on_main_thread = threading.current_thread() is threading.main_thread()
    if handler is None or previous is None or not on_main_thread:
        yield
        return
    signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
