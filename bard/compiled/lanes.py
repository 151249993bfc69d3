"""A vector of twelve floats that compiled code treats as one number.

Loops over quadrature nodes are short and full of exponentials, and LLVM vectorises neither
reliably. With this type the kernels read as scalar formulas and always run as SIMD.
"""

import math
import operator
from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.polynomial import Chebyshev, Polynomial
from numpy.typing import NDArray

WIDTH = 12
LANE_NUMBERS = np.arange(float(WIDTH))
Lanes = Any
"""In annotations: a vector that exists only inside compiled code."""

# Three vectors of four, since LLVM takes a vector of twelve apart at every branch.
_PART, _PARTS = 4, 3
_FLOATS = ir.VectorType(ir.DoubleType(), _PART)
_BITS = ir.VectorType(ir.IntType(64), _PART)
_ALL_PARTS = ir.ArrayType(_FLOATS, _PARTS)
_INDEX = ir.IntType(32)
_FLAGS = ("contract", "nsz")


def aligned(*shape: int) -> NDArray[np.float64]:
    """An empty array in which no part of a vector straddles two cache lines."""
    size = math.prod(shape)
    memory = np.empty(size + 8)
    return memory[-memory.ctypes.data // 8 % 8 :][:size].reshape(shape)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _ALL_PARTS)


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INDEX, _PART)(order))


def _parts(context: Any, builder: Any, value: Any, numba_type: Any) -> list[Any]:
    if numba_type == _lanes:
        return cgutils.unpack_tuple(builder, value, _PARTS)
    scalar = context.cast(builder, value, numba_type, types.float64)
    first = builder.insert_element(_FLOATS(None), scalar, _INDEX(0))
    return [_shuffle(builder, first, first, [0] * _PART)] * _PARTS


def _define(function: Any, arity: int, emit: Callable[..., Any], *, scalars: bool = False) -> None:
    """Make `function` work on lanes, with plain numbers standing for twelve equal ones."""

    def result_type(*arguments: Any) -> Any:
        numeric = all(a == _lanes or isinstance(a, types.Number) for a in arguments)
        return _lanes if numeric and (scalars or _lanes in arguments) else None

    typers = {
        1: lambda a: result_type(a),
        2: lambda a, b: result_type(a, b),
        3: lambda a, b, c: result_type(a, b, c),
        4: lambda a, b, c, d: result_type(a, b, c, d),
    }
    type_callable(function)(lambda context: typers[arity])

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, signature.args, strict=True)
        parts = zip(*(_parts(context, builder, *pair) for pair in pairs), strict=True)
        return cgutils.pack_array(builder, [emit(builder, *operands) for operands in parts])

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
        full_name = f"llvm.{name}.v{_PART}f64"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, signature, full_name), [vector]
        )

    return emit


def _if_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


# Both pass on a NaN in their first argument, so that a fault never looks like a number.
def _at_least(builder: Any, a: Any, bound: Any) -> Any:
    return _if_less(builder, a, bound, bound, a)


def _at_most(builder: Any, a: Any, bound: Any) -> Any:
    return _if_less(builder, bound, a, bound, a)


def _constant(value: float) -> Any:
    return _FLOATS([float(value)] * _PART)


def _on_bits(builder: Any, vector: Any, **operations: int) -> Any:
    bits = builder.bitcast(vector, _BITS)
    for name, operand in operations.items():
        bits = getattr(builder, name)(bits, _BITS([operand] * _PART))
    return builder.bitcast(bits, _FLOATS)


_add, _subtract, _multiply, _divide = map(_instruction, ["fadd", "fsub", "fmul", "fdiv"])


def _polynomial(builder: Any, x: Any, coefficients: Iterable[float]) -> Any:
    """By Estrin's scheme: these kernels wait on latency, which Horner's would triple."""
    terms = list(map(_constant, coefficients))
    while len(terms) > 1:
        pairs = zip(terms[::2], terms[1::2], strict=False)
        merged = [_add(builder, low, _multiply(builder, high, x)) for low, high in pairs]
        terms, x = merged + terms[2 * len(merged) :], _multiply(builder, x, x)
    return terms[0]


def _fitted(function: Callable[..., Any], degree: int, low: float, high: float) -> Iterable[float]:
    return Chebyshev.interpolate(function, degree, domain=[low, high]).convert(kind=Polynomial).coef


_ROUNDER = 2.0**52 + 1023  # Adding it leaves a rounded, biased exponent in the low bits.


def _exp(builder: Any, x: Any) -> Any:
    """To a relative 2e-12; the argument is held between -700 and 700."""
    x = _at_most(builder, _at_least(builder, x, _constant(-700)), _constant(700))
    twos = _multiply(builder, x, _constant(1 / math.log(2)))
    rounded = _add(builder, twos, _constant(_ROUNDER))
    rest = _subtract(builder, twos, _subtract(builder, rounded, _constant(_ROUNDER)))
    return _multiply(builder, _polynomial(builder, rest, _EXP2), _on_bits(builder, rounded, shl=52))


def _log(builder: Any, x: Any) -> Any:
    """To 1e-13. Zero gives about -709; a negative number, infinity or NaN gives NaN."""
    root = _constant(math.sqrt(2))
    scaled = _multiply(builder, x, root)
    biased = _on_bits(builder, scaled, lshr=52, or_=1075 << 52)
    exponent = _subtract(builder, biased, _constant(_ROUNDER))
    mantissa = _on_bits(builder, scaled, and_=2**52 - 1, or_=1023 << 52)
    r = _divide(builder, _subtract(builder, mantissa, root), _add(builder, mantissa, root))
    whole = _multiply(builder, exponent, _constant(math.log(2)))
    whole = _if_less(builder, exponent, _constant(1024), whole, _constant(math.nan))
    series = _polynomial(builder, _multiply(builder, r, r), _ARTANH)
    return _add(builder, whole, _multiply(builder, series, r))


_EXP2 = _fitted(np.exp2, 8, -0.5, 0.5)
_ARTANH = _fitted(lambda square: 2 * np.arctanh(square**0.5) / square**0.5, 5, 0.0, 0.0295)

for _name, _opcode in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), 2, _instruction(_opcode))
    _define(getattr(operator, f"i{_name}"), 2, _instruction(_opcode))
_define(operator.neg, 1, _instruction("fneg"))
_define(abs, 1, _llvm_function("fabs"))

spread = _primitive(1, lambda builder, a: a)
sqrt = _primitive(1, _llvm_function("sqrt"))
if_less = _primitive(4, _if_less)
at_least = _primitive(2, _at_least)
at_most = _primitive(2, _at_most)
clip = _primitive(
    3, lambda builder, a, low, high: _at_most(builder, _at_least(builder, a, low), high)
)
exp = _primitive(1, _exp)
log = _primitive(1, _log)


def _addresses(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, arguments[0])
    is_tuple = isinstance(index_type, types.BaseTuple)
    values = cgutils.unpack_tuple(builder, arguments[1]) if is_tuple else [arguments[1]]
    kinds = list(index_type) if is_tuple else [index_type]
    index = [context.cast(builder, v, k, types.intp) for v, k in zip(values, kinds, strict=True)]
    index += [context.get_constant(types.intp, 0)] * (array_type.ndim - len(index))
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
    pointer = builder.bitcast(pointer, _FLOATS.as_pointer())
    return [builder.gep(pointer, [_INDEX(part)]) for part in range(_PARTS)]


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The twelve floats of a contiguous array that start at `array[index]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        addresses = _addresses(context, builder, signature, arguments)
        return cgutils.pack_array(builder, [builder.load(each, align=8) for each in addresses])

    return (_lanes(array, index), emit) if array.layout == "C" else None


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """The reverse of `load`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        parts = _parts(context, builder, arguments[2], signature.args[2])
        addresses = _addresses(context, builder, signature, arguments)
        for part, address in zip(parts, addresses, strict=True):
            builder.store(part, address, align=8)
        return context.get_dummy_value()

    return (types.none(array, index, value), emit) if array.layout == "C" else None


def _reduction(combine: Callable[..., Any]) -> Callable[[Lanes], float]:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = reduce(partial(combine, builder), _parts(context, builder, arguments[0], _lanes))
        for order in ([2, 3, 0, 1], [1, 0, 3, 2]):
            vector = combine(builder, vector, _shuffle(builder, vector, vector, order))
        return builder.extract_element(vector, _INDEX(0))

    return intrinsic(lambda typing, vector: (types.float64(_lanes), emit))


total = _reduction(_instruction("fadd"))
largest = _reduction(lambda builder, a, b: _if_less(builder, a, b, b, a))


@intrinsic
def neighbours(typing: Any, vector: Any) -> Any:
    """The lanes before and after each lane; at the two ends, the lane itself."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b, c = _parts(context, builder, arguments[0], _lanes)
        before = [(a, a, [0, 0, 1, 2]), (a, b, [3, 4, 5, 6]), (b, c, [3, 4, 5, 6])]
        after = [(a, b, [1, 2, 3, 4]), (b, c, [1, 2, 3, 4]), (c, c, [1, 2, 3, 3])]
        sides = [
            cgutils.pack_array(builder, [_shuffle(builder, *part) for part in side])
            for side in (before, after)
        ]
        return context.make_tuple(builder, signature.return_type, sides)

    return types.UniTuple(_lanes, 2)(_lanes), emit
