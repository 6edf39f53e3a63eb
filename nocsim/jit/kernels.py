"""The project's Numba decorators.

A `kernel` is a compiled function that Python calls. A `stage` is a piece of a kernel, inlined
where it is used. A compiled kernel is kept on disk until its module, or any module of the project
that it imports, is edited. So a module of kernels should import little.
"""

import ast
import functools
import gc
import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

from nocsim.base.progress import note
from nocsim.jit.inlining import Stage

Function = TypeVar("Function", bound=Callable[..., Any])


def stage(function: Function) -> Function:
    """Compile a function for use inside kernels. It cannot allocate, slice-copy or raise.

    Without reference counting (`_nrt`) and with inlining, a call that passes tuples of arrays
    is free; with Numba's defaults it makes a kernel ten times slower.
    """
    return function if numba.config.DISABLE_JIT else cast(Function, Stage(function))


def kernel(function: Function) -> Function:
    """Compile a function on first use, keep it on disk, and let it run beside other threads."""
    return _cached(function, numba.njit(nogil=True, no_cfunc_wrapper=True))


def lean_kernel(function: Function) -> Function:
    """Compile a `kernel` under the rules of a `stage`. Hot loops over tuples of arrays need it."""
    return _cached(function, numba.njit(nogil=True, no_cfunc_wrapper=True, _nrt=False))


def _cached(function: Function, compile_lazily: Any) -> Function:
    dispatcher = compile_lazily(function)
    if not numba.config.DISABLE_JIT:
        dispatcher.compile = functools.partial(_compile_quickly, dispatcher.compile)
        try:
            dispatcher._cache = _SourceAwareCache(function)
        except RuntimeError:  # Neither the install nor the user's cache folder can be written.
            _note_once("no folder to keep compiled kernels in; set NUMBA_CACHE_DIR to save time")
    return cast(Function, dispatcher)


def _compile_quickly(compile_for: Callable[[Any], Any], signature: Any) -> Any:
    """Compile without the garbage collector, which would visit millions of new objects in vain."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        return compile_for(signature)
    finally:
        if was_enabled:
            gc.enable()


# CPython keeps frames in 16 KiB chunks, and maps and unmaps one whenever a call crosses the end of
# another, as Numba's deep calls keep doing. This frame gets a 1 MiB chunk and leaves them half.
_compile_quickly.__code__ = _compile_quickly.__code__.replace(co_stacksize=2**16)


class _SourceAwareCache(FunctionCache):
    """A cache that goes stale when anything that the kernel's module imports is edited.

    Numba's own cache watches only the kernel's file, and would run an old copy of an edited stage.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        source = Path(function.__code__.co_filename)
        import_root = source.parents[function.__module__.count(".")]
        checked = "-checked" if numba.config.BOUNDSCHECK else ""
        digest = _sources_digest(source, import_root)
        # The digest is in the name too, since an old index may name a class that no longer exists.
        self._cache_file = IndexDataCacheFile(
            cache_path=self.cache_path,
            filename_base=f"{self._impl.filename_base}-{digest[:12]}{checked}",
            source_stamp=digest,
        )

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        compiled = super().load_overload(signature, target_context)
        if compiled is None:
            _note_once("compiling kernels; this happens once per install")
        return compiled


@functools.cache
def _sources_digest(source: Path, import_root: Path) -> str:
    """Hash a module and every module of its project that it imports, directly or not."""
    found, to_visit = {source}, [source]
    while to_visit:
        new = _imported_files(to_visit.pop(), import_root) - found
        found |= new
        to_visit.extend(new)
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in sorted(found))).hexdigest()


@functools.cache
def _imported_files(source: Path, import_root: Path) -> frozenset[Path]:
    """Return the files under `import_root` that a module imports from its own top-level package."""
    if source == Path(__file__):  # What the decorators import is never compiled into a kernel.
        return frozenset()
    package = source.relative_to(import_root).parts[:-1][:1]
    files = set()
    for parts in _imported_names(source):
        if tuple(parts[: len(package)]) == package:
            files.add(_file_of(import_root.joinpath(*parts)))
    return frozenset(file for file in files if file is not None)


def _imported_names(source: Path) -> Iterator[list[str]]:
    """Yield the dotted name, split at the dots, of everything that a module imports."""
    for statement in ast.parse(source.read_bytes()).body:
        if isinstance(statement, ast.Import):
            yield from (alias.name.split(".") for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom):
            yield from (f"{statement.module}.{alias.name}".split(".") for alias in statement.names)


def _file_of(name: Path) -> Path | None:
    """Return the file that defines an imported name, which is a module or a member of one."""
    modules = name, name.parent
    files = (file for stem in modules for file in (stem.with_suffix(".py"), stem / "__init__.py"))
    return next((file for file in files if file.is_file()), None)


@functools.cache
def _note_once(text: str) -> None:
    note(text)
