"""The `Vec`: 64 small integers, which kernels work on with the processor's vector instructions.

A Vec takes `+ - & | ~ << >> == >` with another Vec or a number, as a NumPy array of int16 would,
except that a comparison gives -1 for true, which makes it a mask for `&` and `|`. LLVM turns each
into whatever vector instructions the machine has. Numba's own vectoriser cannot be relied on for
this: it widens the integers, and gives up when arrays might overlap.

The 64 places of a Vec are its *columns*. Never carry a comparison's result across a branch, because
LLVM then takes it apart column by column.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

WIDTH = 64
WIDTH_BITS = WIDTH.bit_length() - 1
Vec = Any

_VECTOR = ir.VectorType(ir.IntType(16), WIDTH)
_Instruction = Callable[..., Any]


class _VecType(types.Type):
    pass


_VEC = _VecType("Vec")


@register_model(_VecType)
class _VecModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _as_vec(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if numba_type == _VEC:
        return value
    number = context.cast(builder, value, numba_type, types.int16)
    first = builder.insert_element(_VECTOR(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    vec = context.cast(builder, arguments[1], signature.args[1], types.intp)
    start = builder.mul(vec, vec.type(WIDTH))
    if context.enable_boundscheck:
        last = builder.add(start, start.type(WIDTH - 1))
        cgutils.do_boundscheck(context, builder, last, array.nitems)
    return builder.bitcast(builder.gep(array.data, [start]), _VECTOR.as_pointer())


def _holds_vecs(array: Any) -> bool:
    return bool(array.dtype == types.int16 and array.layout == "C")


@intrinsic
def _load(_typing_context: Any, array: Any, vec: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=2)

    return (_VEC(array, vec), generate) if _holds_vecs(array) else None


@intrinsic
def _store(_typing_context: Any, array: Any, vec: Any, _values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=2)

    return (types.void(array, vec, _VEC), generate) if _holds_vecs(array) else None


@intrinsic
def _filled(_typing_context: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_vec(context, builder, arguments[0], signature.args[0])

    return _VEC(number), generate


@intrinsic
def _negative_columns(_typing_context: Any, _values: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        negative = builder.icmp_signed("<", arguments[0], _VECTOR(None))
        return builder.bitcast(negative, ir.IntType(WIDTH))

    return types.int64(_VEC), generate


def _generator(instruction: _Instruction) -> Any:
    """Return the code generator that applies an instruction to operands that are made into Vecs."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = zip(arguments, signature.args, strict=True)
        return instruction(builder, *(_as_vec(context, builder, *each) for each in operands))

    return generate


@intrinsic
def _minimum(_typing_context: Any, left: Any, right: Any) -> Any:
    return _VEC(left, right), _generator(
        lambda b, *vecs: b.select(b.icmp_signed("<", *vecs), *vecs)
    )


def _comparison(relation: str) -> _Instruction:
    return lambda builder, *vecs: builder.sext(builder.icmp_signed(relation, *vecs), _VECTOR)


def _define_operator(symbol: Callable[..., Any], instruction: _Instruction, arity: int = 2) -> None:
    @infer_global(symbol)
    class OnVecs(AbstractTemplate):
        def generic(self, operands: Any, _keywords: Any) -> Any:
            return _VEC(*operands) if _VEC in operands else None

    for operands in {(_VecType,) * arity, (_VecType, types.Integer), (types.Integer, _VecType)}:
        lower_builtin(symbol, *operands)(_generator(instruction))


for _symbol, _instruction in {
    operator.add: ir.IRBuilder.add,
    operator.sub: ir.IRBuilder.sub,
    operator.and_: ir.IRBuilder.and_,
    operator.or_: ir.IRBuilder.or_,
    operator.lshift: ir.IRBuilder.shl,
    operator.rshift: ir.IRBuilder.ashr,
    operator.eq: _comparison("=="),
    operator.gt: _comparison(">"),
}.items():
    _define_operator(_symbol, _instruction)
_define_operator(operator.invert, ir.IRBuilder.not_, arity=1)


load: Any = _load
"""load(array, vec) gives 64 elements of an int16 array, starting at `vec * WIDTH`."""
store: Any = _store
"""store(array, vec, values) is its opposite."""
filled: Any = _filled
"""filled(number) gives a Vec with that number in every column."""
minimum: Any = _minimum
negative_columns: Any = _negative_columns
"""negative_columns(values) gives an int64 with a bit for each column that is below zero."""
