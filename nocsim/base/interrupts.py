"""Ctrl-C, and SIGTERM as `timeout` and batch systems send it.

Python handles a signal only between bytecodes, so it would wait for a compiler or partitioner
to return. The command line therefore lets Ctrl-C kill the process outright, and the few places
that have something to tidy up ask for an exception instead.
"""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any


def die_on_interrupt() -> None:
    """Make Ctrl-C end the process at once, unless its parent chose to have it ignored."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


@contextmanager
def tidy_on_interrupt() -> Iterator[None]:
    """Turn either signal into an exception, if it would be fatal, so that `finally` blocks run."""
    with ExitStack() as stack:
        for number, handler in (signal.SIGINT, signal.default_int_handler), (signal.SIGTERM, _exit):
            if signal.getsignal(number) == signal.SIG_DFL:
                stack.enter_context(_handling(number, handler))
        yield


@contextmanager
def defer_interrupt() -> Iterator[None]:
    """Hold both signals back until a short step that must not be cut in two is done."""
    received: list[int] = []

    def hold(number: int, _frame: Any) -> None:
        received.append(number)

    with _handling(signal.SIGINT, hold), _handling(signal.SIGTERM, hold):
        yield
    if received:
        signal.raise_signal(received[0])


def _exit(number: int, _frame: Any) -> None:
    raise SystemExit(128 + number)  # The status that a shell reports for a fatal signal.


@contextmanager
def _handling(number: int, handler: Any) -> Iterator[None]:
    previous = signal.getsignal(number)
    on_main_thread = threading.current_thread() is threading.main_thread()
    if previous is None or not on_main_thread:
        yield
        return
    signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, previous)
