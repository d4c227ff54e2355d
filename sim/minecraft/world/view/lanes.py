"""Eight numbers at a time, for compiled code.

Lanes hold float32, int32 or truth values. Python's operators, `min`, `max`, `abs` and `math.floor`
work on each lane, and a plain number stands for eight of itself, so a formula reads as it would for
one pixel. Every operation is exact or rounded as IEEE 754 says, on any processor.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

Lanes = Any
LANES = 8

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic

_TRUTH, _INT, _FLOAT = range(3)  # An operation on two kinds works in the later.
_ELEMENTS = (ir.IntType(1), ir.IntType(32), ir.FloatType())
_SCALARS = (types.boolean, types.int32, types.float32)


class _Type(types.Type):  # type: ignore[misc]
    def __init__(self, kind: int) -> None:
        self.kind = kind
        super().__init__(f"lanes({_SCALARS[kind]})")


@register_model(_Type)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _Type) -> None:
        super().__init__(manager, lanes, _vector(_ELEMENTS[lanes.kind]))


def _vector(element: Any) -> Any:
    return ir.VectorType(element, LANES)


def _kind_of(*given: Any) -> int:
    plain = {types.Boolean: _TRUTH, types.BooleanLiteral: _TRUTH, types.Float: _FLOAT}
    return max(t.kind if isinstance(t, _Type) else plain.get(type(t), _INT) for t in given)


def _repeated(builder: Any, value: Any) -> Any:
    zeros = _vector(_ELEMENTS[_INT])(None)
    first = builder.insert_element(_vector(value.type)(None), value, _ELEMENTS[_INT](0))
    return builder.shuffle_vector(first, first, zeros)


def _converted(context: Any, builder: Any, value: Any, given: Any, kind: int) -> Any:
    if not isinstance(given, _Type):
        return _repeated(builder, context.cast(builder, value, given, _SCALARS[kind]))
    if given.kind == _TRUTH < kind:
        value = builder.zext(value, _vector(_ELEMENTS[_INT]))
    return builder.sitofp(value, _vector(_ELEMENTS[kind])) if given.kind < kind == _FLOAT else value


def _llvm(builder: Any, name: str, *values: Any) -> Any:
    signature = ir.FunctionType(values[0].type, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def _binary(function: Any, emit: Callable[..., Any], least: int, gives: int | None = None) -> None:
    """`emit(builder, are_floats, a, b)`, with both made into lanes of at least that kind."""

    def typer(a: Any, b: Any) -> Any:
        if isinstance(a, _Type) or isinstance(b, _Type):
            return _Type(max(_kind_of(a, b), least) if gives is None else gives)
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = max(_kind_of(*signature.args), least)
        pairs = zip(values, signature.args, strict=True)
        return emit(
            builder, kind == _FLOAT, *(_converted(context, builder, *p, kind) for p in pairs)
        )

    type_callable(function)(lambda _: typer)
    for other in (types.Integer, types.Float, types.Boolean):
        lower_builtin(function, _Type, other)(lower)
        lower_builtin(function, other, _Type)(lower)
    lower_builtin(function, _Type, _Type)(lower)


def _unary(function: Any, emit: Callable[..., Any], gives: int | None = None) -> None:
    def typer(a: Any) -> Any:
        return _Type(a.kind if gives is None else gives) if isinstance(a, _Type) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, signature.args[0].kind == _FLOAT, *values)

    type_callable(function)(lambda _: typer)
    lower_builtin(function, _Type)(lower)


def _arithmetic(name: str, builder: Any, are_floats: bool, a: Any, b: Any) -> Any:
    return getattr(builder, "f" * are_floats + name)(a, b)


def _compare(sign: str, builder: Any, are_floats: bool, a: Any, b: Any) -> Any:
    return (builder.fcmp_ordered if are_floats else builder.icmp_signed)(sign, a, b)


def _choose(sign: str, builder: Any, are_floats: bool, a: Any, b: Any) -> Any:
    return builder.select(_compare(sign, builder, are_floats, a, b), a, b)


def _magnitude(builder: Any, are_floats: bool, a: Any) -> Any:
    if are_floats:
        return _llvm(builder, f"llvm.fabs.v{LANES}f32", a)
    return _choose(">", builder, False, a, builder.neg(a))


def _rounded(name: str, builder: Any, _: bool, a: Any) -> Any:
    return builder.fptosi(_llvm(builder, f"llvm.{name}.v{LANES}f32", a), _vector(_ELEMENTS[_INT]))


def _teach_operators() -> None:
    arithmetic = [(name, name, _INT) for name in ("add", "sub", "mul")]
    logic = [("and", "and_", _TRUTH), ("or", "or_", _TRUTH), ("xor", "xor", _TRUTH)]
    others = [("truediv", "div", _FLOAT), ("lshift", "shl", _INT), ("rshift", "ashr", _INT)]
    for name, instruction, least in arithmetic + logic + others:
        for spelling in (f"__{name}__", f"__i{name}__"):
            _binary(getattr(operator, spelling), partial(_arithmetic, instruction), least)
    signs = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}
    for name, sign in signs.items():
        _binary(getattr(operator, name), partial(_compare, sign), _INT, _TRUTH)
    _binary(min, partial(_choose, "<"), _INT)
    _binary(max, partial(_choose, ">"), _INT)
    _unary(abs, _magnitude)
    _unary(
        operator.neg,
        lambda builder, are_floats, a: (builder.fneg if are_floats else builder.neg)(a),
    )
    _unary(operator.invert, lambda builder, _, a: builder.not_(a))
    _unary(math.floor, partial(_rounded, "floor"), _INT)
    _unary(math.ceil, partial(_rounded, "ceil"), _INT)


_teach_operators()


@intrinsic
def where(_: Any, condition: Any, yes: Any, no: Any) -> Any:
    """Choose between two values by a condition, for lanes or for plain numbers."""
    kind, is_wide = _kind_of(yes, no), any(isinstance(t, _Type) for t in (condition, yes, no))
    result = _Type(kind) if is_wide else (types.boolean, types.int64, types.float64)[kind]

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convert = partial(_converted, context) if is_wide else context.cast
        pairs = zip(values[1:], signature.args[1:], strict=True)
        return builder.select(
            values[0], *(convert(builder, *pair, kind if is_wide else result) for pair in pairs)
        )

    return result(condition, yes, no), lower


@intrinsic
def eight(_: Any, number: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _converted(context, builder, values[0], number, _kind_of(number))

    return _Type(_kind_of(number))(number), lower


@intrinsic
def counting(_: Any) -> Any:
    """Return lanes that hold 0 to 7."""
    return _Type(_INT)(), lambda *_: _vector(_ELEMENTS[_INT])(list(range(LANES)))


@intrinsic
def lane(_: Any, lanes: Any, index: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(*values)

    return _SCALARS[lanes.kind](lanes, index), lower


@intrinsic
def bits_of(_: Any, truths: Any) -> Any:
    """A bit for each lane, from the lowest. So it is true if any lane is."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(LANES)), ir.IntType(64))

    return types.int64(truths), lower


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.false_bit)

    return types.int64(types.int64), lower


@intrinsic
def reinterpreted(_: Any, lanes: Any) -> Any:
    """The bits of floats as integers, or the other way."""
    kind = _INT + _FLOAT - lanes.kind

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], _vector(_ELEMENTS[kind]))

    return _Type(kind)(lanes), lower


def _run_at(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """A pointer to the eight elements of an array that start at an index."""
    kind, places = signature.args[:2]
    pairs = zip(cgutils.unpack_tuple(builder, values[1]), places, strict=True)
    index = [context.cast(builder, *pair, types.intp) for pair in pairs]
    array = context.make_array(kind)(context, builder, values[0])
    first = cgutils.get_item_pointer(context, builder, kind, array, index)
    return builder.bitcast(first, _vector(context.get_data_type(kind.dtype)).as_pointer())


def _widened(builder: Any, value: Any, dtype: Any) -> Any:
    if isinstance(dtype, types.Float):
        return value
    widen = builder.sext if getattr(dtype, "signed", False) else builder.zext
    return widen(value, _vector(_ELEMENTS[_INT]))


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Eight elements along the last axis, which must all be there."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        run = builder.load(_run_at(context, builder, signature, values), align=1)
        return _widened(builder, run, array.dtype)

    return _Type(max(_kind_of(array.dtype), _INT))(array, index), lower


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        run = _converted(context, builder, values[2], lanes, _kind_of(array.dtype))
        if array.dtype.bitwidth < 32:
            run = builder.trunc(run, _vector(context.get_data_type(array.dtype)))
        builder.store(run, _run_at(context, builder, signature, values), align=1)

    return types.void(array, index, lanes), lower


@intrinsic
def gather(_: Any, array: Any, places: Any) -> Any:
    """Read eight elements from an array as if it were flat.

    An index outside it reads the last element.
    """

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        flat, small = context.make_array(array)(context, builder, values[0]), _ELEMENTS[_INT]
        last = _repeated(builder, builder.sub(builder.trunc(flat.nitems, small), small(1)))
        inside = builder.select(builder.icmp_unsigned("<", values[1], last), values[1], last)
        run = _vector(context.get_data_type(array.dtype))(None)
        for index in map(small, range(LANES)):
            place = builder.zext(builder.extract_element(inside, index), ir.IntType(64))
            run = builder.insert_element(run, builder.load(builder.gep(flat.data, [place])), index)
        return _widened(builder, run, array.dtype)

    return _Type(max(_kind_of(array.dtype), _INT))(array, places), lower
