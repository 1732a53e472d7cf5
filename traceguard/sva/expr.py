"""Expressions, reduced to a few operators on operands of settled width."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

from traceguard.waves.signals import Signal


class Expr(NamedTuple):
    """`op` is a key of `operators.OPERATORS`, or one of these:

    signal    `detail` is the Signal
    port      `detail` is the role that a pack's port stands for, until `bind` replaces it
    const     `detail` is (value, unknown)
    past      `detail` is the number of cycles
    """

    op: str
    width: int
    args: tuple[Expr, ...] = ()
    detail: Any = None

    def __deepcopy__(self, _: object) -> Expr:
        return self  # it never changes, and copying it is slow

    def walk(self) -> Iterator[Expr]:
        yield self
        for arg in self.args:
            yield from arg.walk()

    @property
    def signals(self) -> list[Signal]:
        return list(dict.fromkeys(part.detail for part in self.walk() if part.op == "signal"))

    @property
    def ports(self) -> set[str]:
        return {part.detail for part in self.walk() if part.op == "port"}

    @property
    def looks_back(self) -> bool:
        return any(part.op == "past" for part in self.walk())

    def bind(self, ports: Mapping[str, Expr]) -> Expr:
        if self.op == "port":
            return ports[self.detail]
        args = tuple(arg.bind(ports) for arg in self.args)
        if self.op == "case_equal" and args[1] == past(args[0]):
            return stable(args[0])
        return self._replace(args=args)


def of_signal(signal: Signal) -> Expr:
    return Expr("signal", signal.width, detail=signal)


def constant(width: int, value: int, unknown: int = 0) -> Expr:
    mask = (1 << width) - 1
    return Expr("const", width, detail=(value & mask, unknown & mask))


FALSE, TRUE = constant(1, 0), constant(1, 1)


def invert(operand: Expr) -> Expr:
    return Expr("not", operand.width, (operand,))


def nonzero(operand: Expr) -> Expr:
    """An operand as a logical operator sees it: 0, 1 or x."""
    return operand if operand.width == 1 else Expr("reduce_or", 1, (operand,))


def all_of(operands: Sequence[Expr]) -> Expr:
    return reduce(lambda left, right: Expr("and", 1, (left, right)), map(nonzero, operands))


def any_of(operands: Sequence[Expr]) -> Expr:
    return reduce(lambda left, right: Expr("or", 1, (left, right)), map(nonzero, operands))


def choose(condition: Expr, if_true: Expr, if_false: Expr) -> Expr:
    return Expr("choose", if_true.width, (nonzero(condition), if_true, if_false))


def concatenate(parts: Sequence[Expr]) -> Expr:
    return parts[0] if len(parts) == 1 else Expr("concatenate", sum(p.width for p in parts), tuple(parts))


def bits(operand: Expr, low: int, width: int) -> Expr:
    """Bits counted from 0. Any above the top are 0."""
    return operand if (low, width) == (0, operand.width) else Expr("bits", width, (operand,), low)


def resize(operand: Expr, width: int, signed: bool = False) -> Expr:
    return (
        Expr("sign_extend", width, (operand,))
        if signed and width > operand.width
        else bits(operand, 0, width)
    )


def case_equal(left: Expr, right: Expr) -> Expr:
    return Expr("case_equal", 1, (left, right))


def past(operand: Expr, cycles: int = 1) -> Expr:
    return Expr("past", operand.width, (operand,), cycles)


def stable(operand: Expr) -> Expr:
    """A concatenation is compared part by part, which saves building it."""
    if operand.op == "concatenate":
        return _balanced_and([stable(part) for part in operand.args])
    return case_equal(operand, past(operand))


def _balanced_and(operands: Sequence[Expr]) -> Expr:
    half = len(operands) // 2
    return all_of([_balanced_and(operands[:half]), _balanced_and(operands[half:])]) if half else operands[0]
