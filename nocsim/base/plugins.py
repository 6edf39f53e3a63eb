"""Loading a user's function from `file.py:function`."""

import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, cast

from nocsim.base.errors import InputError, suggest


def split_reference(reference: str) -> tuple[Path, str] | None:
    """Return the file and function that `file.py:function` names, or None for other text."""
    file, _, name = reference.rpartition(":")
    return (Path(file), name) if file.endswith(".py") else None


def load_function(path: Path, name: str) -> Callable[..., Any]:
    """Run a Python file and return one of its functions."""
    if not path.is_file():
        raise InputError(f"{path}: no such file; check the path")
    module = ModuleType(f"nocsim_plugin_{path.stem}")
    module.__file__ = str(path.resolve())
    sys.modules[module.__name__] = module  # Dataclasses look their module up.
    try:
        # An import would go through __pycache__, which misses a quick edit of the same length.
        exec(compile(path.read_bytes(), module.__file__, "exec"), vars(module))
    except Exception as error:
        raise InputError(f"{path}: loading it raised {type(error).__name__}: {error}") from error
    function = getattr(module, name, None)
    if not callable(function):
        defined = [
            key
            for key, value in vars(module).items()
            if callable(value) and getattr(value, "__module__", None) == module.__name__
        ]
        mend = suggest(name, defined) if defined else "define it"
        raise InputError(f"{path}: no function '{name}'; {mend}")
    return cast(Callable[..., Any], function)
