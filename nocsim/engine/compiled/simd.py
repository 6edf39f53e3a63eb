"""Rows of 64 small integers, which kernels work on with the processor's vector instructions.

A row takes `+ - & | ~ << >> == >` with another row or a number, as a NumPy array of int16 would,
except that a comparison gives -1 for true, which makes it a mask for `&` and `|`. LLVM turns each
into whatever vector instructions the machine has. Numba's own vectoriser cannot be relied on for
this: it widens the integers, and gives up when arrays might overlap.

Never carry a comparison's result across a branch: LLVM then takes it apart column by column.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 64
Row = Any

_VECTOR = ir.VectorType(ir.IntType(16), WIDTH)
_INLINED = {"_nrt": False, "forceinline": True}
_Instruction = Callable[[Any, Any, Any], Any]


class _RowType(types.Type):
    pass


_ROW = _RowType("row")


@register_model(_RowType)
class _RowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _as_row(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if numba_type == _ROW:
        return value
    number = context.cast(builder, value, numba_type, types.int16)
    first = builder.insert_element(_VECTOR(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    start = builder.mul(row, row.type(WIDTH))
    if context.enable_boundscheck:
        last = builder.add(start, start.type(WIDTH - 1))
        cgutils.do_boundscheck(context, builder, last, array.nitems)
    return builder.bitcast(builder.gep(array.data, [start]), _VECTOR.as_pointer())


def _holds_rows(array: Any) -> bool:
    return bool(array.dtype == types.int16 and array.layout == "C")


@intrinsic
def _load(_typing_context: Any, array: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=2)

    return (_ROW(array, row), generate) if _holds_rows(array) else None


@intrinsic
def _store(_typing_context: Any, array: Any, row: Any, _values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=2)

    return (types.void(array, row, _ROW), generate) if _holds_rows(array) else None


@intrinsic
def _filled(_typing_context: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_row(context, builder, arguments[0], signature.args[0])

    return _ROW(number), generate


@intrinsic
def _negative_columns(_typing_context: Any, _values: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        negative = builder.icmp_signed("<", arguments[0], _VECTOR(None))
        return builder.bitcast(negative, ir.IntType(WIDTH))

    return types.int64(_ROW), generate


def _elementwise(instruction: _Instruction) -> Any:
    @intrinsic
    def apply(_typing_context: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            operands = zip(arguments, signature.args, strict=True)
            return instruction(builder, *(_as_row(context, builder, *each) for each in operands))

        return _ROW(left, right), generate

    return apply


def _comparison(relation: str) -> _Instruction:
    return lambda builder, *rows: builder.sext(builder.icmp_signed(relation, *rows), _VECTOR)


def _define_operator(symbol: Callable[..., Any], instruction: _Instruction) -> None:
    apply = _elementwise(instruction)

    @overload(symbol, jit_options=_INLINED)
    def on_rows(left: Any, right: Any) -> Any:
        def implementation(left: Any, right: Any) -> Any:
            return apply(left, right)

        return implementation if _ROW in (left, right) else None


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


@overload(operator.invert, jit_options=_INLINED)
def _invert(values: Any) -> Any:
    def implementation(values: Any) -> Any:
        return -1 - values

    return implementation if values == _ROW else None


load: Any = _load
"""load(array, row) gives the int16 array's elements from `row * WIDTH` on."""
store: Any = _store
"""store(array, row, values) is its opposite."""
filled: Any = _filled
"""filled(number) gives a row with that number in every column."""
minimum: Any = _elementwise(lambda b, *rows: b.select(b.icmp_signed("<", *rows), *rows))
negative_columns: Any = _negative_columns
"""negative_columns(values) gives an int64 with a bit for each column that is below zero."""
