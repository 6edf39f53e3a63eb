"""Bit tricks for kernels."""

from typing import Any

from numba import types
from numba.extending import intrinsic, register_jitable


@intrinsic
def _count_trailing_zeros(_typing_context: Any, _mask: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, False))

    return types.int64(types.int64), generate


@intrinsic
def _count_bits(_typing_context: Any, _mask: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate


count_bits: Any = _count_bits
"""How many bits of a mask are set, in one instruction. Only kernels can call it."""
lowest_bit: Any = _count_trailing_zeros
"""The position of a mask's lowest set bit, in one instruction. Only kernels can call it."""


@register_jitable(_nrt=False, forceinline=True)
def hash_below(first: int, second: int, limit: int) -> int:
    """Hash two numbers evenly onto 0 to limit - 1, alike in Python and in kernels."""
    mixed = (first * 0x9E3779B1 + second * 0x7FEB352D + 0x632BE5AB) & 0xFFFFFFFF
    mixed = ((mixed ^ mixed >> 16) * 0x21F0AAAD) & 0xFFFFFFFF
    mixed = ((mixed ^ mixed >> 15) * 0x735A2D97) & 0xFFFFFFFF
    return ((mixed ^ mixed >> 15) * limit) >> 32
