"""Settings for a process that is nocsim's own: the command, or a sweep's worker."""

import atexit
import gc

from nocsim.base.interrupts import die_on_interrupt

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def take_over_process() -> None:
    die_on_interrupt()
    # Imports and Numba leave a great many lasting objects. Searching them for cycles again and
    # again, and once more on the way out, adds about a second to every command.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
