"""Two instructions for kernels that Numba does not offer: a block copy, and a prefetch."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


@intrinsic
def _copy_items(_typing: Any, source: Any, _start: Any, _count: Any, target: Any, _at: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        from_array, start, count, to_array, at = arguments
        ends = [(target, to_array, at), (source, from_array, start)]
        for array_type, array, index in ends if context.enable_boundscheck else ():
            length = context.make_array(array_type)(context, builder, array).nitems
            cgutils.do_boundscheck(
                context, builder, builder.add(index, count), builder.add(length, length.type(1))
            )
        addresses = (_address(context, builder, *end) for end in ends)
        cgutils.raw_memcpy(builder, *addresses, count, source.dtype.bitwidth // 8)

    signature = types.void(source, types.intp, types.intp, target, types.intp)
    return (signature, generate) if source == target and source.layout == "C" else None


@intrinsic
def _prefetch(_typing: Any, array: Any, _index: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, *arguments), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, keep_nearest, as_data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(function, [address, for_reading, keep_nearest, as_data])

    return types.void(array, types.intp), generate


copy_items: Any = _copy_items
"""copy_items(source, start, count, target, at) copies from one array of integers to another."""
prefetch: Any = _prefetch
"""prefetch(array, index) starts to bring an element into the cache. Any index is harmless."""
