"""The four-state operators of IEEE 1800 clause 11, a whole column at a time.

Each takes its expression and its operands. Widths are settled already: operands that must match, do.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from traceguard.sva.expr import Expr
from traceguard.waves.logic import Logic, Mask, Plane, numbers, word_count, words

Operator: TypeAlias = Callable[..., Logic]


def _known(plane: Plane, unknown: Plane | None, width: int) -> Logic:
    """The plane's bits, but x where they are unknown."""
    return Logic(width, plane) if unknown is None else Logic(width, plane & ~unknown, unknown)


def _either_unknown(left: Logic, right: Logic) -> Plane | None:
    if left.unknown is None or right.unknown is None:
        return right.unknown if left.unknown is None else left.unknown
    unknown: Plane = left.unknown | right.unknown
    return unknown


def _inverse(plane: Plane, width: int) -> Plane:
    return ~plane if width == 1 else plane ^ Logic.constant(width, -1).value


def _in_rows(rows: Mask, width: int) -> Plane:
    """A plane with every bit set in these rows, and none in the others."""
    if width == 1:
        return rows
    return Logic.from_numbers(width, np.array([0, -1], object)).value[rows.view(np.uint8)]


def _spoilt(result: Logic, *operands: Logic, also: Mask | None = None) -> Logic:
    """An arithmetic result, made all x in the rows where an operand has an unknown bit."""
    causes = [operand.is_unknown() for operand in operands if operand.unknown is not None]
    if also is not None:
        causes.append(also)
    if not causes:
        return result
    unknown = _in_rows(np.logical_or.reduce(causes), result.width)
    return Logic(result.width, result.value & ~unknown, result.unknown_plane | unknown)


def _integers(operand: Logic, signed: bool) -> Plane:
    values = numbers(operand.value)
    if not signed:
        return values
    sign = 1 << (operand.width - 1)
    extended: Plane = (values ^ sign) - sign
    return extended if extended.dtype == object else extended.view(np.int64)


def _amounts(operand: Logic, most: int) -> Plane:
    limited: Plane = np.minimum(numbers(operand.value), most).astype(np.uint64)
    return limited


def _not(_: Expr, operand: Logic) -> Logic:
    return _known(_inverse(operand.value, operand.width), operand.unknown, operand.width)


def _and(_: Expr, left: Logic, right: Logic) -> Logic:
    ones = left.ones & right.ones
    if left.unknown is None and right.unknown is None:
        return Logic(left.width, ones)
    not_zero = (left.value | left.unknown_plane) & (right.value | right.unknown_plane)
    return Logic(left.width, ones, not_zero ^ ones)


def _or(_: Expr, left: Logic, right: Logic) -> Logic:
    ones, unknown = left.ones | right.ones, _either_unknown(left, right)
    return Logic(left.width, ones, None if unknown is None else unknown & ~ones)


def _xor(_: Expr, left: Logic, right: Logic) -> Logic:
    return _known(left.value ^ right.value, _either_unknown(left, right), left.width)


def _reduce_or(_: Expr, operand: Logic) -> Logic:
    true = operand.is_true()
    return Logic(1, true, None if operand.unknown is None else operand.is_unknown() & ~true)


def _count(plane: Plane) -> Plane:
    counts: Plane = np.bitwise_count(words(plane)).sum(axis=1, dtype=np.uint64)
    return counts


def _count_bits(expr: Expr, operand: Logic) -> Logic:
    """Evaluate `$countbits`. `detail` has the states to count, of 01xz."""
    value, unknown = operand.value, operand.unknown_plane
    zeros = _inverse(value | unknown, operand.width)
    planes = {"0": zeros, "1": operand.ones, "x": unknown & ~value, "z": unknown & value}
    return Logic.from_numbers(expr.width, np.add.reduce([_count(planes[state]) for state in expr.detail]))


def _equal(expr: Expr, left: Logic, right: Logic) -> Logic:
    return _not(expr, _reduce_or(expr, _xor(expr, left, right)))


def _wildcard_equal(expr: Expr, left: Logic, right: Logic) -> Logic:
    compared = ~right.unknown_plane
    return _equal(expr, left.map(lambda plane: plane & compared), Logic(right.width, right.ones))


def _identical_outside(ignored: Plane, left: Logic, right: Logic) -> Logic:
    first, second = (side.map(lambda plane: plane & ~ignored) for side in (left, right))
    return Logic(1, ~first.differs(second))


def _casez_equal(_: Expr, left: Logic, right: Logic) -> Logic:
    floating = (left.unknown_plane & left.value) | (right.unknown_plane & right.value)
    return _identical_outside(floating, left, right)


def _casex_equal(_: Expr, left: Logic, right: Logic) -> Logic:
    return _identical_outside(left.unknown_plane | right.unknown_plane, left, right)


def _less(expr: Expr, left: Logic, right: Logic) -> Logic:
    return _spoilt(Logic(1, _integers(left, expr.detail) < _integers(right, expr.detail)), left, right)


def _wrapping(apply: Callable[[Any, Any], Any]) -> Operator:
    def evaluate(expr: Expr, left: Logic, right: Logic) -> Logic:
        result = Logic.from_numbers(expr.width, apply(numbers(left.value), numbers(right.value)))
        return _spoilt(result, left, right)

    return evaluate


def _dividing(wants_remainder: bool) -> Operator:
    def evaluate(expr: Expr, left: Logic, right: Logic) -> Logic:
        dividend, divisor = _integers(left, expr.detail), _integers(right, expr.detail)
        by_zero = divisor == 0
        negative = dividend < 0 if wants_remainder else (dividend < 0) != (divisor < 0)
        unsigned = object if expr.width > 64 else np.uint64
        top, bottom = abs(dividend).astype(unsigned), abs(np.where(by_zero, 1, divisor)).astype(unsigned)
        size = top % bottom if wants_remainder else top // bottom  # truncated towards zero
        result = Logic.from_numbers(expr.width, np.where(negative, -size, size))
        return _spoilt(result, left, right, also=by_zero)

    return evaluate


def _power(expr: Expr, left: Logic, right: Logic) -> Logic:
    """Evaluate `**` by table 11-4. `detail` tells whether the base and the exponent are signed."""
    bases, exponents = _integers(left, expr.detail[0]), _integers(right, expr.detail[1])
    powers = [
        pow(base, abs(exponent), 1 << expr.width) if exponent >= 0 or abs(base) == 1 else 0
        for base, exponent in zip(bases.tolist(), exponents.tolist(), strict=True)
    ]
    result = Logic.from_numbers(expr.width, np.array(powers, object))
    return _spoilt(result, left, right, also=(bases == 0) & (exponents < 0))


def _shifted(operand: Logic, shift: Callable[[Any, Any], Any], amounts: Plane, width: int) -> Logic:
    amounts = amounts.astype(object) if operand.width > 64 else amounts
    moved = operand.map(lambda plane: shift(numbers(plane), amounts))
    return Logic.from_numbers(width, moved.value, moved.unknown)


def _shifting(shift: Callable[[Any, Any], Any]) -> Operator:
    def evaluate(expr: Expr, operand: Logic, amount: Logic) -> Logic:
        return _spoilt(_shifted(operand, shift, _amounts(amount, operand.width), expr.width), amount)

    return evaluate


def _with_sign_bits(operand: Logic, count: int) -> Logic:
    sign = operand.bits(operand.width - 1, 1).map(lambda plane: _in_rows(plane, count))
    return Logic.concatenate([Logic(count, sign.value, sign.unknown), operand])


def _shift_right_signed(expr: Expr, operand: Logic, amount: Logic) -> Logic:
    extended = _with_sign_bits(operand, operand.width)
    return _spoilt(_shifted(extended, operator.rshift, _amounts(amount, operand.width), expr.width), amount)


def _select(expr: Expr, operand: Logic, low: Logic) -> Logic:
    """Select bits at a signed offset. Those outside the operand are x."""
    offsets = np.clip(_integers(low, signed=True), -expr.width, operand.width).astype(np.int64)
    places = (offsets[:, None] >> 6) + np.arange(word_count(expr.width) + 1)  # of the words that hold them
    shifts = (offsets[:, None] & 63).astype(np.uint64)

    def chosen(plane: Plane) -> Plane:
        inside = places.clip(0, plane.shape[1] - 1)
        near = np.take_along_axis(plane, inside, axis=1) * (inside == places)
        moved: Plane = near[:, :-1] >> shifts | near[:, 1:] << 1 << 63 - shifts
        return moved

    unknown = ~chosen(words(Logic.constant(operand.width, -1).value))
    if operand.unknown is not None:
        unknown |= chosen(words(operand.unknown))
    whole = Logic.from_words(64 * unknown.shape[1], chosen(words(operand.value)), unknown)
    return _spoilt(whole.bits(0, expr.width).compact(), low)


def _choose(expr: Expr, condition: Logic, if_true: Logic, if_false: Logic) -> Logic:
    def pick(first: Plane, second: Plane) -> Plane:
        return np.where(condition.value if first.ndim == 1 else condition.value[:, None], first, second)

    value = pick(if_true.value, if_false.value)
    either = _either_unknown(if_true, if_false)
    if either is None and condition.unknown is None:
        return Logic(expr.width, value)
    disputed = (if_true.value ^ if_false.value) | if_true.unknown_plane | if_false.unknown_plane
    disputed &= _in_rows(condition.is_unknown(), expr.width)
    unknown = pick(if_true.unknown_plane, if_false.unknown_plane) | disputed
    return Logic(expr.width, value & ~disputed, unknown)


def _ceiling_log2(expr: Expr, operand: Logic) -> Logic:
    logarithms = [max(number - 1, 0).bit_length() for number in numbers(operand.value).tolist()]
    return _spoilt(Logic.from_numbers(expr.width, np.array(logarithms, np.uint64)), operand)


OPERATORS: dict[str, Operator] = {
    "not": _not,
    "and": _and,
    "or": _or,
    "xor": _xor,
    "reduce_or": _reduce_or,
    "reduce_xor": lambda _, operand: _spoilt(Logic.from_numbers(1, _count(operand.value)), operand),
    "equal": _equal,
    "case_equal": lambda _, left, right: Logic(1, ~left.differs(right)),
    "wildcard_equal": _wildcard_equal,
    "casez_equal": _casez_equal,
    "casex_equal": _casex_equal,
    "less": _less,
    "add": _wrapping(operator.add),
    "subtract": _wrapping(operator.sub),
    "multiply": _wrapping(operator.mul),
    "divide": _dividing(wants_remainder=False),
    "remainder": _dividing(wants_remainder=True),
    "power": _power,
    "shift_left": _shifting(operator.lshift),
    "shift_right": _shifting(operator.rshift),
    "shift_right_signed": _shift_right_signed,
    "bits": lambda expr, operand: operand.bits(expr.detail, expr.width),
    "select": _select,
    "sign_extend": lambda expr, operand: _with_sign_bits(operand, expr.width - operand.width),
    "concatenate": lambda _, *parts: Logic.concatenate(parts),
    "choose": _choose,
    "sampled": lambda _, operand: operand,
    "two_state": lambda _, operand: Logic(operand.width, operand.ones),
    "is_unknown": lambda _, operand: Logic(1, operand.is_unknown()),
    "count_ones": lambda expr, operand: Logic.from_numbers(expr.width, _count(operand.ones)),
    "count_bits": _count_bits,
    "ceiling_log2": _ceiling_log2,
}
