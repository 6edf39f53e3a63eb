"""Compiling the stages of a kernel without the work that only a stand-alone function needs.

Numba optimises every function and makes machine code for it, and then does both again in each
caller. A stage only ever runs inlined in a kernel, so here it stops at LLVM's intermediate form.
This leans on Numba's internals, which is why `pyproject.toml` bounds Numba's version.
"""

from collections.abc import Callable
from typing import Any, Self

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.datamodel.models import TupleModel
from numba.core.registry import CPUDispatcher
from numba.extending import register_model, typeof_impl


class _UnfinishedLibrary(JITCodeLibrary):
    """Code that can be linked into other code, but has no address of its own to be called at."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Self:
        """Numba asks for this only to call `set_env`, which would write into machine code."""
        return self

    def set_env(self, _name: str, _environment: object) -> None:
        pass


class _StageCompiler(Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _UnfinishedLibrary(self.state.targetctx.codegen(), function.__name__)
        return super().compile_extra(function)


class Stage(CPUDispatcher):
    """A function that kernels can call, and Python cannot."""

    def __init__(self, function: Callable[..., Any]) -> None:
        is_set = "nopython", "forceinline", "no_cpython_wrapper", "no_cfunc_wrapper"
        options = dict.fromkeys(is_set, True) | {"_nrt": False}
        super().__init__(function, targetoptions=options, pipeline_class=_StageCompiler)

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """Forget which arguments are constants, or each value would be compiled on its own."""
        return super().get_call_template(tuple(map(types.unliteral, arguments)), keywords)


class _WholeTuple(types.NamedTuple):
    pass


@register_model(_WholeTuple)
class _WholeTupleModel(TupleModel):
    def get_argument_type(self) -> Any:
        return self.get_value_type()

    def as_argument(self, _builder: Any, value: Any) -> Any:
        return value

    def from_argument(self, _builder: Any, value: Any) -> Any:
        return value


def passed_whole(named_tuple: Any) -> Any:
    """Have stages take a `NamedTuple` class as one argument.

    Otherwise every call takes it apart, into seven values for each array, and builds it again.
    That costs nothing at run time, but much of the time to compile.
    """

    @typeof_impl.register(named_tuple)
    def type_of(value: Any, context: Any) -> Any:
        return _WholeTuple(tuple(typeof_impl(field, context) for field in value), named_tuple)

    return named_tuple
