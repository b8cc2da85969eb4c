"""Four float64 numbers in one vector register, and a fast exponential and logarithm, for kernels.

numba leaves loops over ``min`` and ``exp`` scalar, and its ``fastmath`` breaks infinities, so these
few operations are spelt out in LLVM's portable vector instructions. They are exact with infinities.
"""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, imputils
from numba.extending import intrinsic, models, register_model

WIDTH = 4
NEGLIGIBLE = 36.0  # exp(-36) is below the rounding error of a sum that includes 1
_DEGREE = 7  # of the series for 2**f on [-1/2, 1/2]: a relative error of 7e-9
_LOG_TERMS = 6  # of the series for 2 atanh(s), with s at most 0.172: an error of 2e-11
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest whole number in the low bits

_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_INDEX = ir.IntType(32)
_WHOLES = ir.VectorType(ir.IntType(64), WIDTH)


class Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, _VECTOR)


_LANES = Lanes()
Emit = Callable[..., ir.Value]


def _address(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    if context.enable_boundscheck:
        for index in args[1], builder.add(args[1], args[1].type(WIDTH - 1)):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.bitcast(builder.gep(array.data, [args[1]]), _VECTOR.as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """``array[index:index + WIDTH]``."""
    return _LANES(array, types.int64), lambda *call: call[1].load(_address(*call), align=8)


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=8)

    return types.none(array, types.int64, _LANES), emit


@intrinsic
def span(_: Any, array: Any, start: Any, stop: Any) -> Any:
    """``array[start:stop]`` for limits that are in range, which slicing would test at some length."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        part = context.make_array(signature.args[0])(context, builder, args[0])
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, args[2], builder.add(part.nitems, args[2].type(1)))
            cgutils.do_boundscheck(context, builder, args[1], builder.add(args[2], args[2].type(1)))
        part.data, part.nitems = builder.gep(part.data, [args[1]]), builder.sub(args[2], args[1])
        part.shape = cgutils.pack_array(builder, [part.nitems])
        return imputils.impl_ret_borrowed(context, builder, signature.return_type, part._getvalue())

    return array(array, types.int64, types.int64), emit


def _window(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> tuple[ir.Value, ...]:
    """The address of ``array[index]``, whether all the lanes from there are in the array, and which are."""
    array, index = context.make_array(signature.args[0])(context, builder, args[0]), args[1]
    fits = builder.icmp_signed("<=", builder.add(index, index.type(WIDTH)), array.nitems)
    whole = builder.and_(fits, builder.icmp_signed(">=", index, index.type(0)))
    positions = builder.add(_splat(builder, index), ir.Constant(_WHOLES, list(range(WIDTH))))
    inside = builder.icmp_unsigned("<", positions, _splat(builder, array.nitems))
    return builder.bitcast(builder.gep(array.data, [index]), _VECTOR.as_pointer()), whole, inside


def _masked(builder: ir.IRBuilder, operation: str, result: ir.Type, *args: ir.Value) -> ir.Value:
    kind, name = (
        ir.FunctionType(result, [arg.type for arg in args]),
        f"llvm.masked.{operation}.v{WIDTH}f64.p0",
    )
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


@intrinsic
def take(_: Any, array: Any, index: Any) -> Any:
    """As ``load``, but the lanes beyond either end of the array are infinite."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        address, whole, inside = _window(context, builder, signature, args)
        value, outside = cgutils.alloca_once(builder, _VECTOR), _VECTOR([math.inf] * WIDTH)
        with builder.if_else(whole, likely=True) as (plainly, in_part):
            with plainly:
                builder.store(builder.load(address, align=8), value)
            with in_part:
                builder.store(_masked(builder, "load", _VECTOR, address, _INDEX(8), inside, outside), value)
        return builder.load(value)

    return _LANES(array, types.int64), emit


@intrinsic
def put(_: Any, array: Any, index: Any, value: Any) -> Any:
    """As ``store``, but the lanes beyond either end of the array are left out."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        address, whole, inside = _window(context, builder, signature, args)
        with builder.if_else(whole, likely=True) as (plainly, in_part):
            with plainly:
                builder.store(args[2], address, align=8)
            with in_part:
                _masked(builder, "store", ir.VoidType(), args[2], address, _INDEX(8), inside)

    return types.none(array, types.int64, _LANES), emit


@intrinsic
def if_finite(_: Any, test: Any, then: Any, otherwise: Any) -> Any:
    """``then`` in the lanes where ``test`` is below infinity, and ``otherwise`` in the rest."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        finite = builder.fcmp_ordered("<", args[0], _VECTOR([math.inf] * WIDTH))
        return builder.select(finite, args[1], args[2])

    return _LANES(_LANES, _LANES, _LANES), emit


@intrinsic
def push(_: Any, value: Any, number: Any) -> Any:
    """Drop the first lane, and add this number as the last."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        return _shuffle(builder, builder.insert_element(*args, _INDEX(0)), [*range(1, WIDTH), 0])

    return _LANES(_LANES, types.float64), emit


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading ``array[index]`` into the cache. The index may be past the end."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[_INDEX] * 3])
        for_reading, keep_near, data_cache = _INDEX(0), _INDEX(3), _INDEX(1)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, for_reading, keep_near, data_cache])

    return types.none(array, types.int64), emit


def _shuffle(builder: ir.IRBuilder, value: ir.Value, order: list[int]) -> ir.Value:
    return builder.shuffle_vector(value, value, ir.Constant(ir.VectorType(_INDEX, WIDTH), order))


def _splat(builder: ir.IRBuilder, number: ir.Value) -> ir.Value:
    blank = ir.VectorType(number.type, WIDTH)(None)
    return _shuffle(builder, builder.insert_element(blank, number, _INDEX(0)), [0] * WIDTH)


def _minimum(builder: ir.IRBuilder, left: ir.Value, right: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered("<", left, right), left, right)


def _across(combine: Emit) -> Emit:
    def emit(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
        for order in [2, 3, 0, 1], [1, 0, 3, 2]:
            value = combine(builder, value, _shuffle(builder, value, order))
        return builder.extract_element(value, _INDEX(0))

    return emit


def _decay(builder: ir.IRBuilder, distance: ir.Value) -> ir.Value:
    """``exp(-distance)`` for one number or four; 0 from NEGLIGIBLE on, and for NaN."""
    real, vector = distance.type, distance.type == _VECTOR
    whole = _WHOLES if vector else ir.IntType(64)

    def constant(number: float, kind: ir.Type = real) -> ir.Value:
        return ir.Constant(kind, [number] * WIDTH if vector else number)

    power = builder.fmul(distance, constant(-1 / math.log(2)))
    rounded = builder.fadd(power, constant(_ROUNDER))
    fraction = builder.fsub(power, builder.fsub(rounded, constant(_ROUNDER)))
    series, fuse = constant(math.log(2) ** _DEGREE / math.factorial(_DEGREE)), ["contract"]
    for degree in reversed(range(_DEGREE)):
        coefficient = constant(math.log(2) ** degree / math.factorial(degree))
        series = builder.fadd(builder.fmul(series, fraction, flags=fuse), coefficient, flags=fuse)
    exponent = builder.shl(builder.bitcast(rounded, whole), constant(52, whole))
    scaled = builder.bitcast(builder.add(builder.bitcast(series, whole), exponent), real)
    return builder.select(builder.fcmp_ordered("<", distance, constant(NEGLIGIBLE)), scaled, constant(0.0))


def _logarithm(builder: ir.IRBuilder, mass: ir.Value) -> ir.Value:
    """``log(mass)``; 0 up to 1, and for NaN."""

    def real(number: float) -> ir.Value:
        return _VECTOR([number] * WIDTH)

    def bits(value: ir.Value) -> ir.Value:
        return builder.bitcast(value, _WHOLES)

    # The mass is 2**exponent * (1 + s) / (1 - s), with that fraction between the roots of 1/2 and 2.
    mass, shift = builder.select(builder.fcmp_ordered(">", mass, real(1.0)), mass, real(1.0)), [52] * WIDTH
    exponent = builder.lshr(builder.sub(bits(mass), bits(real(math.sqrt(0.5)))), _WHOLES(shift))
    fraction = builder.bitcast(builder.sub(bits(mass), builder.shl(exponent, _WHOLES(shift))), _VECTOR)
    ratio = builder.fdiv(builder.fsub(fraction, real(1.0)), builder.fadd(fraction, real(1.0)))
    square, series, fuse = builder.fmul(ratio, ratio), real(2 / (2 * _LOG_TERMS - 1)), ["contract"]
    for term in reversed(range(_LOG_TERMS - 1)):
        series = builder.fadd(builder.fmul(series, square, flags=fuse), real(2 / (2 * term + 1)), flags=fuse)
    power = builder.fsub(
        builder.bitcast(builder.add(exponent, bits(real(_ROUNDER))), _VECTOR), real(_ROUNDER)
    )
    return builder.fadd(builder.fmul(power, real(math.log(2))), builder.fmul(ratio, series))


def _matters(builder: ir.IRBuilder, distance: ir.Value) -> ir.Value:
    near = builder.fcmp_ordered("<", distance, ir.Constant(_VECTOR, [NEGLIGIBLE] * WIDTH))
    return builder.icmp_unsigned("!=", builder.bitcast(near, ir.IntType(WIDTH)), ir.IntType(WIDTH)(0))


def _unary(emit: Emit, argument: Any, result: Any) -> Any:
    def typed(_: Any, value: Any) -> Any:
        return result(argument), lambda context, builder, signature, args: emit(builder, *args)

    return intrinsic(typed)


def _binary(emit: Emit) -> Any:
    def typed(_: Any, left: Any, right: Any) -> Any:
        return _LANES(_LANES, _LANES), lambda context, builder, signature, args: emit(builder, *args)

    return intrinsic(typed)


add = _binary(ir.IRBuilder.fadd)
subtract = _binary(ir.IRBuilder.fsub)
multiply = _binary(ir.IRBuilder.fmul)
minimum = _binary(_minimum)
splat = _unary(_splat, types.float64, _LANES)
least = _unary(_across(_minimum), _LANES, types.float64)
total = _unary(_across(ir.IRBuilder.fadd), _LANES, types.float64)
decays = _unary(_decay, _LANES, _LANES)
decay = _unary(_decay, types.float64, types.float64)
logs = _unary(_logarithm, _LANES, _LANES)
matters = _unary(_matters, _LANES, types.boolean)  # whether any of their decays is not 0
