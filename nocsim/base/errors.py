"""The errors and warnings that users see, and helpers for checking their input."""

import difflib
import warnings
from collections.abc import Iterable
from numbers import Integral
from typing import TypeGuard


class NocsimError(Exception):
    """The base of nocsim's own errors. The message is written for the user."""


class InputError(NocsimError, ValueError):
    """Bad input. The message names the file, the line or key, and the fix."""


class NotApplicableError(InputError):
    """A mapper or dataflow cannot be used here. A comparison says so and goes on."""


class DeadlockError(NocsimError, RuntimeError):
    """A simulation can make no more progress. The message names what is blocked."""


class NocsimWarning(UserWarning):
    """The input is accepted, but is probably not what was meant."""


def warn(message: str) -> None:
    warnings.warn(message, NocsimWarning, stacklevel=3)


def is_whole(value: object) -> TypeGuard[int]:
    """Return whether an argument is an integer of Python or NumPy. True and False are not."""
    return isinstance(value, Integral) and not isinstance(value, bool)


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return advice for an unknown name: the nearest choice, or else all of them."""
    names = list(choices)
    nearest = difflib.get_close_matches(word.lower(), names, n=1)
    return f"did you mean '{nearest[0]}'?" if nearest else f"choose from {', '.join(names)}"
