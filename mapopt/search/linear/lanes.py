"""Arithmetic on short vectors, four numbers at a time, for use inside kernels.

LLVM's own vector loops check for overlap and unroll widely, which costs more than a line of a small
tableau does. Lengths must be positive multiples of LANES.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from mapopt.arrays import Floats
from mapopt.jit import inline

LANES = 4
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


def _address(context: Any, builder: Any, kind: Any, array: Any, first: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [first]), _VECTOR.as_pointer())


@intrinsic
def _add_scaled(_: Any, target: Any, source: Any, factor: Any, first: Any) -> Any:
    """``target += factor * source`` on the lanes from ``first``."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        result, step = (_address(context, builder, target, array, args[3]) for array in args[:2])
        factors = _VECTOR(None)
        for lane in range(LANES):
            factors = builder.insert_element(factors, args[2], ir.IntType(32)(lane))
        scaled = builder.fmul(factors, builder.load(step, align=8))
        builder.store(builder.fadd(builder.load(result, align=8), scaled), result, align=8)

    return types.void(target, source, types.float64, types.int64), generate


@intrinsic
def _add_squares(_: Any, target: Any, source: Any, first: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        result, start = (_address(context, builder, target, array, args[2]) for array in args[:2])
        lanes = builder.load(start, align=8)
        builder.store(
            builder.fadd(builder.load(result, align=8), builder.fmul(lanes, lanes)), result, align=8
        )

    return types.void(target, source, types.int64), generate


@intrinsic
def _copy(_: Any, target: Any, source: Any, first: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        result, start = (_address(context, builder, target, array, args[2]) for array in args[:2])
        builder.store(builder.load(start, align=8), result, align=8)

    return types.void(target, source, types.int64), generate


@intrinsic
def _products(_: Any, one: Any, other: Any, first: Any) -> Any:
    """The sum of ``one * other`` on the lanes from ``first``."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = (builder.load(_address(context, builder, one, a, args[2]), align=8) for a in args[:2])
        product = builder.fmul(left, right)
        lane = [builder.extract_element(product, ir.IntType(32)(each)) for each in range(LANES)]
        return builder.fadd(builder.fadd(lane[0], lane[2]), builder.fadd(lane[1], lane[3]))

    return types.float64(one, other, types.int64), generate


@inline
def add_scaled(target: Floats, source: Floats, factor: float, length: int) -> None:
    for first in range(0, length, LANES):
        _add_scaled(target, source, factor, first)


@inline
def add_squares(target: Floats, source: Floats, length: int) -> None:
    for first in range(0, length, LANES):
        _add_squares(target, source, first)


@inline
def copy(target: Floats, source: Floats, length: int) -> None:
    for first in range(0, length, LANES):
        _copy(target, source, first)


@inline
def dot(one: Floats, other: Floats, length: int) -> float:
    total = 0.0
    for first in range(0, length, LANES):
        total += _products(one, other, first)
    return total
