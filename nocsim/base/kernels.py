"""The project's Numba decorators.

A `kernel` is called from Python. A `stage` is a piece of one, inlined where it is used. Kernels
may use only stages and constants from their own folder and from `nocsim/base`, since those are
the sources whose edits make them recompile.
"""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

from nocsim.base.progress import note

Function = TypeVar("Function", bound=Callable[..., Any])


def stage(function: Function) -> Function:
    """Compile a function for use inside kernels. It cannot allocate, slice-copy or raise.

    Without reference counting (`_nrt`) and with inlining, a call that passes tuples of arrays
    is free; with Numba's defaults it makes a kernel ten times slower.
    """
    compile_inline = numba.njit(
        _nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True
    )
    return cast(Function, compile_inline(function))


def kernel(function: Function) -> Function:
    """Compile a function on first use, keep it on disk, and let it run beside other threads."""
    return _cached(function, numba.njit(nogil=True, no_cfunc_wrapper=True))


def lean_kernel(function: Function) -> Function:
    """A `kernel` under the rules of a `stage`, for a hot loop that passes tuples of arrays."""
    return _cached(function, numba.njit(nogil=True, no_cfunc_wrapper=True, _nrt=False))


def _cached(function: Function, compile_lazily: Any) -> Function:
    dispatcher = compile_lazily(function)
    if not numba.config.DISABLE_JIT:
        try:
            dispatcher._cache = _SourceAwareCache(function)
        except RuntimeError:  # Neither the install nor the user's cache folder can be written.
            _note_once("no folder to keep compiled kernels in; set NUMBA_CACHE_DIR to save time")
    return cast(Function, dispatcher)


class _SourceAwareCache(FunctionCache):
    """Numba's cache watches only a kernel's own file, and would run an edited stage stale."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        folder = Path(function.__code__.co_filename).parent
        checked = "-checked" if numba.config.BOUNDSCHECK else ""
        self._cache_file = IndexDataCacheFile(
            cache_path=self.cache_path,
            filename_base=self._impl.filename_base + checked,
            source_stamp=(_kernel_sources_digest(folder), _kernel_sources_digest(_BASE)),
        )

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        compiled = super().load_overload(signature, target_context)
        if compiled is None:
            _note_once("compiling kernels; this happens once per install")
        return compiled


_BASE = Path(__file__).parent


@functools.cache
def _kernel_sources_digest(folder: Path) -> str:
    sources = [path.read_bytes() for path in sorted(folder.glob("*.py"))]
    if folder == _BASE:
        sources = [source for source in sources if b"numba" in source or b"@stage" in source]
    return hashlib.sha256(b"\0".join(sources)).hexdigest()


@functools.cache
def _note_once(text: str) -> None:
    note(text)
