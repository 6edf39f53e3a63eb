"""Progress bars and notes, on standard error."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

_QUIET_SECONDS = 0.4  # Shorter work gets no bar, which would only flicker.

_lock = threading.Lock()
_display: Progress | None = None
abandoned: ContextVar[threading.Event] = ContextVar("abandoned")
"""Once a thread's event is set, the thread stops when it next reports progress."""


def note(text: str) -> None:
    print(f"note: {text}", file=sys.stderr, flush=True)


@contextmanager
def progress(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Give a function that advances a bar by an amount. Bars nest, also across threads.

    Nothing is drawn unless standard error is a terminal.
    """
    display = _open_display()
    if display is None:
        yield lambda _amount: _stop_if_abandoned()
        return
    with _lock:
        outermost = not display.tasks
        task = display.add_task(description, total=total, visible=outermost)
        if outermost:
            display.start()
            # Ctrl-C ends the process at once, and would leave a hidden cursor hidden.
            display.console.show_cursor(True)
    shown_from = time.monotonic() + (0 if outermost else _QUIET_SECONDS)

    def advance(amount: float) -> None:
        _stop_if_abandoned()
        display.update(task, advance=amount, visible=time.monotonic() >= shown_from)

    try:
        yield advance
    finally:
        with _lock:
            display.remove_task(task)
            if not display.tasks:
                display.stop()


def _stop_if_abandoned() -> None:
    if (event := abandoned.get(None)) and event.is_set():
        raise KeyboardInterrupt


def _open_display() -> Progress | None:
    global _display
    if sys.stderr is None or not sys.stderr.isatty():
        return None
    with _lock:
        _display = _display or Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            refresh_per_second=5,
        )
    return _display
