"""A vector of twelve floats that compiled code treats as one number.

Loops over quadrature nodes are short and full of exponentials, and LLVM vectorises neither
reliably. With this type the kernels read as scalar formulas and always run as SIMD.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from bard.compiled import inlined

WIDTH = 12
Lanes = Any
"""In annotations: a vector that exists only inside compiled code."""

_FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)
_BITS = ir.VectorType(ir.IntType(64), WIDTH)
_FLAGS = ("contract", "nsz")


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), order)
    return builder.shuffle_vector(vector, ir.Constant(_FLOATS, None), mask)


def _as_vector(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if numba_type == _lanes:
        return value
    scalar = context.cast(builder, value, numba_type, types.float64)
    first = builder.insert_element(ir.Constant(_FLOATS, None), scalar, ir.IntType(32)(0))
    return _shuffle(builder, first, [0] * WIDTH)


def _define(function: Any, arity: int, emit: Callable[..., Any], *, scalars: bool = False) -> None:
    """Make `function` work on lanes, with plain numbers standing for twelve equal ones."""

    def result_type(*arguments: Any) -> Any:
        numeric = all(a == _lanes or isinstance(a, types.Number) for a in arguments)
        return _lanes if numeric and (scalars or _lanes in arguments) else None

    typers = {
        1: lambda a: result_type(a),
        2: lambda a, b: result_type(a, b),
        4: lambda a, b, c, d: result_type(a, b, c, d),
    }
    type_callable(function)(lambda context: typers[arity])

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, signature.args, strict=True)
        return emit(builder, *(_as_vector(context, builder, *pair) for pair in pairs))

    if scalars:
        lower_builtin(function, *[types.Any] * arity)(lower)
    elif arity == 1:
        lower_builtin(function, _lanes)(lower)
    else:
        for pair in [(_lanes, _lanes), (_lanes, types.Number), (types.Number, _lanes)]:
            lower_builtin(function, *pair)(lower)


def _primitive(arity: int, emit: Callable[..., Any]) -> Callable[..., Lanes]:
    def function(*arguments: Lanes) -> Lanes:
        raise TypeError("lanes exist only in compiled code")

    _define(function, arity, emit, scalars=True)
    return function


def _instruction(name: str) -> Callable[..., Any]:
    return lambda builder, *operands: getattr(builder, name)(*operands, flags=_FLAGS)


def _llvm_function(name: str) -> Callable[..., Any]:
    def emit(builder: Any, vector: Any) -> Any:
        signature = ir.FunctionType(_FLOATS, [_FLOATS])
        full_name = f"llvm.{name}.v{WIDTH}f64"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, signature, full_name), [vector]
        )

    return emit


def _on_bits(name: str, operand: int) -> Callable[..., Any]:
    def emit(builder: Any, vector: Any) -> Any:
        bits = getattr(builder, name)(builder.bitcast(vector, _BITS), _BITS([operand] * WIDTH))
        return builder.bitcast(bits, _FLOATS)

    return emit


def _if_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


for _name, _opcode in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), 2, _instruction(_opcode))
    _define(getattr(operator, f"i{_name}"), 2, _instruction(_opcode))
_define(operator.neg, 1, _instruction("fneg"))
_define(abs, 1, _llvm_function("fabs"))

spread = _primitive(1, lambda builder, a: a)
sqrt = _primitive(1, _llvm_function("sqrt"))
if_less = _primitive(4, _if_less)
# Both pass on a NaN in their first argument, so that a fault never looks like a number.
at_least = _primitive(2, lambda builder, a, bound: _if_less(builder, a, bound, bound, a))
at_most = _primitive(2, lambda builder, a, bound: _if_less(builder, bound, a, bound, a))
lane_numbers = _primitive(1, lambda builder, a: builder.fadd(a, _FLOATS(list(range(WIDTH)))))
_following = _primitive(1, lambda builder, a: _shuffle(builder, a, [*range(1, WIDTH), WIDTH - 1]))
_preceding = _primitive(1, lambda builder, a: _shuffle(builder, a, [0, *range(WIDTH - 1)]))
_into_exponent = _primitive(1, _on_bits("shl", 52))
_from_exponent = _primitive(1, _on_bits("lshr", 52))
_mantissa_bits = _primitive(1, _on_bits("and_", 2**52 - 1))
_with_exponent_of_one = _primitive(1, _on_bits("or_", 1023 << 52))
_with_exponent_of_integers = _primitive(1, _on_bits("or_", 1075 << 52))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, arguments[0])
    is_tuple = isinstance(index_type, types.BaseTuple)
    values = cgutils.unpack_tuple(builder, arguments[1]) if is_tuple else [arguments[1]]
    kinds = list(index_type) if is_tuple else [index_type]
    index = [context.cast(builder, v, k, types.intp) for v, k in zip(values, kinds, strict=True)]
    index += [context.get_constant(types.intp, 0)] * (array_type.ndim - len(index))
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(pointer, _FLOATS.as_pointer())


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The twelve floats of a contiguous array that start at `array[index]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return (_lanes(array, index), emit) if array.layout == "C" else None


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """The reverse of `load`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = _as_vector(context, builder, arguments[2], signature.args[2])
        builder.store(vector, _address(context, builder, signature, arguments), align=8)
        return context.get_dummy_value()

    return (types.none(array, index, value), emit) if array.layout == "C" else None


def _reduction(combine: Callable[..., Any]) -> Callable[[Lanes], float]:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[0]
        for half in (8, 4, 2, 1):
            order = [i + half if i + half < WIDTH else i for i in range(WIDTH)]
            merged = combine(builder, vector, _shuffle(builder, vector, order))
            paired = ir.VectorType(ir.IntType(1), WIDTH)([i + half < WIDTH for i in range(WIDTH)])
            vector = builder.select(paired, merged, vector)
        return builder.extract_element(vector, ir.IntType(32)(0))

    return intrinsic(lambda typing, vector: (types.float64(_lanes), emit))


total = _reduction(_instruction("fadd"))
largest = _reduction(lambda builder, a, b: _if_less(builder, a, b, b, a))

_LN2 = math.log(2.0)
_ROUNDER = 2.0**52 + 1023  # Adding it leaves a rounded, biased exponent in the low bits.
_EXP_TERMS = tuple(1.0 / math.factorial(k) for k in range(11, -1, -1))
_LOG_TERMS = tuple(2.0 / k for k in range(15, 0, -2))


@inlined
def exp(x: Lanes) -> Lanes:
    """To a relative 1e-13; the argument is held between -700 and 700."""
    x = at_most(at_least(x, -700.0), 700.0)
    rounded = x * (1.0 / _LN2) + _ROUNDER
    r = x - (rounded - _ROUNDER) * _LN2
    series = spread(0.0)
    for term in _EXP_TERMS:
        series = series * r + term
    return series * _into_exponent(rounded)


@inlined
def log(x: Lanes) -> Lanes:
    """To 1e-13. Zero gives about -709; a negative number or NaN gives NaN."""
    scaled = x * math.sqrt(2.0)
    exponent = _with_exponent_of_integers(_from_exponent(scaled)) - _ROUNDER
    mantissa = _with_exponent_of_one(_mantissa_bits(scaled))
    r = (mantissa - math.sqrt(2.0)) / (mantissa + math.sqrt(2.0))
    series = spread(0.0)
    for term in _LOG_TERMS:
        series = series * (r * r) + term
    return if_less(exponent, 1024.0, series * r + exponent * _LN2, math.nan)


@inlined
def clip(x: Lanes, low: Lanes, high: Lanes) -> Lanes:
    return at_most(at_least(x, low), high)


@inlined
def neighbour_distance(x: Lanes) -> Lanes:
    """How far each lane lies from those beside it, on average."""
    sides = if_less(abs(lane_numbers(-0.5 * (WIDTH - 1))), 0.5 * WIDTH - 1, 0.5, 1.0)
    return abs(_following(x) - _preceding(x)) * sides
