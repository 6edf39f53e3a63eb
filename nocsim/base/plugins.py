"""Users' own functions: finding them, and calling them so that their errors are clear.

A plug-in is given as a function, as `file.py:function`, or as the name of an entry point that an
installed package lists under `nocsim.mappers`, `nocsim.dataflows` or `nocsim.collectives`.
"""

import functools
import inspect
import signal
import sys
import traceback
from collections.abc import Callable, Iterable
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any, cast

from nocsim.base.errors import InputError, NocsimError, NotApplicableError, suggest

Plugin = str | Callable[..., Any]


def plugin_name(plugin: Plugin) -> str:
    """Return what tables call a plug-in: text as it was given, or a function's name."""
    if isinstance(plugin, functools.partial) and not hasattr(plugin, "__name__"):
        return plugin_name(plugin.func)
    if callable(plugin):
        return str(getattr(plugin, "__name__", type(plugin).__name__))
    return plugin


def installed_plugins(kind: str) -> dict[str, EntryPoint]:
    """Return the entry points for one kind of plug-in, such as "mapper", by name."""
    return {point.name: point for point in entry_points(group=f"nocsim.{kind}s")}


def load_plugin(kind: str, plugin: Plugin, built_in: Iterable[str] = ()) -> Callable[..., Any]:
    """Return a plug-in's function. The `built_in` names are only suggested for a misspelt one."""
    if callable(plugin):
        return plugin
    if reference := split_reference(plugin):
        return load_function(*reference)
    installed = installed_plugins(kind)
    if plugin in installed:
        return _load_entry_point(kind, installed[plugin])
    if plugin.endswith(".py"):
        raise InputError(f"{kind} {plugin}: name the function too, as in {plugin}:my_{kind}")
    fix = suggest(plugin, [*built_in, *installed])
    if ":" in plugin:
        fix = f"for a function in a file, write {plugin.replace(':', '.py:', 1)}"
    raise InputError(f"no {kind} '{plugin}'; {fix}")


def plugin_files(kind: str, plugin: Plugin) -> list[Path]:
    """Return the source file of a plug-in that is given by text, or nothing for any other."""
    if callable(plugin):
        return []
    if reference := split_reference(plugin):
        return [reference[0]]
    if point := installed_plugins(kind).get(plugin):
        source = inspect.getmodule(_load_entry_point(kind, point))
        return [Path(source.__file__)] if source and source.__file__ else []
    return []


def call_plugin(label: str, function: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
    """Call a user's function, and turn what it raises into an error that names `label`."""
    try:
        return function(*args, **keywords)
    except NocsimError as error:
        if not isinstance(error, NotApplicableError):  # A comparison names what it skips.
            error.args = (f"{label}{_where(error)}: {error}",)
        raise
    except SystemExit as error:
        if error.code == 128 + signal.SIGTERM:  # Raised for that signal, not by the function.
            raise
        raise InputError(
            f"{label} called exit({error.code!r}){_where(error)}; return the answer"
        ) from error
    except Exception as error:
        raise InputError(
            f"{label} raised {type(error).__name__}{_where(error)}: {error}"
        ) from error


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
        fix = suggest(name, defined) if defined else "define it"
        raise InputError(f"{path}: no function '{name}'; {fix}")
    return cast(Callable[..., Any], function)


def _load_entry_point(kind: str, point: EntryPoint) -> Callable[..., Any]:
    try:
        function = point.load()
    except Exception as error:
        raise InputError(
            f"{kind} {point.name}: loading {point.value} raised {type(error).__name__}: {error}"
        ) from error
    if not callable(function):
        raise InputError(f"{kind} {point.name}: {point.value} is not a function")
    return cast(Callable[..., Any], function)


def _where(error: BaseException) -> str:
    """Name the last line that ran in the plug-in's own file."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    return f" at {own[-1].filename}, line {own[-1].lineno}" if own else ""
