"""Expressions, reduced to a few operators on operands of settled width."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

from traceguard.waves.hierarchy.signals import Signal

LOOKING_BACK = ("past", "gated_past", "triggered")
EQUALITIES = ("equal", "case_equal", "wildcard_equal", "casez_equal", "casex_equal")


class Expr(NamedTuple):
    """An operator with its operands. `op` is a key of `operators.OPERATORS`, or one of these:

    signal      `detail` is the Signal
    port        `detail` is the role that a pack's port stands for, until `bind` replaces it
    const       `detail` is (value, unknown)
    local       a local variable; `detail` tells it from the others
    past        `detail` is the number of cycles
    gated_past  the same, counting only cycles in which args[1] holds. With args[2], it is a register
                that starts with that value
    triggered   a match ends here; `detail` is the sequence's Automaton, which tests the args by place
    pulsed      args[0] was true at some moment since the cycle before

    The frontend also uses the placeholders `unset`, `left_over` and `whole`, which never leave it.
    """

    op: str
    width: int
    args: tuple[Expr, ...] = ()
    detail: Any = None

    def __deepcopy__(self, _: object) -> Expr:
        return self  # it never changes, and copying it is slow

    def walk(self) -> Iterator[Expr]:
        """Yield each part before its arguments, and those from left to right."""
        waiting = [self]
        while waiting:
            yield (part := waiting.pop())
            waiting += part.args[::-1]

    @property
    def signals(self) -> list[Signal]:
        return list(dict.fromkeys(part.detail for part in self.walk() if part.op == "signal"))

    @property
    def ports(self) -> set[str]:
        return {part.detail for part in self.walk() if part.op == "port"}

    @property
    def looks_back(self) -> bool:
        return any(part.op in LOOKING_BACK for part in self.walk())

    @property
    def locals(self) -> set[Expr]:
        return {part for part in self.walk() if part.op == "local"}

    def with_locals(self, values: Mapping[Expr, Expr]) -> Expr:
        if self.op == "local":
            return values[self]
        return self._replace(args=tuple(arg.with_locals(values) for arg in self.args))

    def bind(self, ports: Mapping[str, Expr]) -> Expr:
        if self.op == "port":
            return ports[self.detail]
        if not self.args:
            return self
        args = tuple([arg.bind(ports) for arg in self.args])
        if self.op == "case_equal" and args[1] == past(args[0]):
            return stable(args[0])
        return Expr(self.op, self.width, args, self.detail)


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


def holds(operand: Expr) -> Expr:
    """An operand as `if` sees it: x and z are false."""
    return operand if operand in (FALSE, TRUE) else case_equal(nonzero(operand), TRUE)


def all_of(operands: Sequence[Expr]) -> Expr:
    return reduce(lambda left, right: Expr("and", 1, (left, right)), map(nonzero, operands))


def any_of(operands: Sequence[Expr]) -> Expr:
    return reduce(lambda left, right: Expr("or", 1, (left, right)), map(nonzero, operands))


def conjuncts(condition: Expr) -> list[Expr]:
    """The operands of `a && b && c`. Any other condition is its own only one."""
    if condition.op != "and" or condition.width > 1:
        return [condition]
    return [part for side in condition.args for part in conjuncts(side)]


def disjuncts(condition: Expr) -> list[Expr]:
    """Parts of which any makes a condition true, as in `a

    | b`, `!(a && b)` and `(a || b) !== 0`.
    """
    match condition:
        case Expr("or", 1, sides):
            return [part for side in sides for part in disjuncts(side)]
        case Expr("not", 1, (Expr("and", 1, sides),)):
            return [part for side in sides for part in disjuncts(invert(side))]
        case Expr("not", 1, (Expr("case_equal", 1, (tested, zero)),)) if zero == FALSE:
            return [invert(case_equal(part, zero)) for part in disjuncts(tested)]
    return [condition]


def choose(condition: Expr, if_true: Expr, if_false: Expr) -> Expr:
    return Expr("choose", if_true.width, (nonzero(condition), if_true, if_false))


def concatenate(parts: Sequence[Expr]) -> Expr:
    return parts[0] if len(parts) == 1 else Expr("concatenate", sum(p.width for p in parts), tuple(parts))


def bits(operand: Expr, low: int, width: int) -> Expr:
    """Select `width` bits from bit `low`, counted from 0. Any above the top are 0."""
    return operand if (low, width) == (0, operand.width) else Expr("bits", width, (operand,), low)


def narrowed(operand: Expr, low: int, width: int) -> Expr:
    """Select bits that lie inside the operand, reading only the needed parts of a concatenation."""
    if operand.op == "bits" and operand.detail + operand.width <= operand.args[0].width:
        return narrowed(operand.args[0], operand.detail + low, width)
    if operand.op != "concatenate":
        return bits(operand, low, width)
    parts, top = [], operand.width
    for part in operand.args:
        bottom = top - part.width
        start, stop = max(low, bottom), min(low + width, top)
        if start < stop:
            parts.append(narrowed(part, start - bottom, stop - start))
        top = bottom
    return concatenate(parts)


def resize(operand: Expr, width: int, signed: bool = False) -> Expr:
    if signed and width > operand.width:
        return Expr("sign_extend", width, (operand,))
    return bits(operand, 0, width)


def case_equal(left: Expr, right: Expr) -> Expr:
    return Expr("case_equal", 1, (left, right))


def past(operand: Expr, cycles: int = 1) -> Expr:
    return Expr("past", operand.width, (operand,), cycles)


def pulsed(operand: Expr) -> Expr:
    return Expr("pulsed", 1, (operand,))


def stable(operand: Expr) -> Expr:
    """`$stable` of an operand. A concatenation is compared part by part, which saves building it."""
    if operand.op == "concatenate":
        return _balanced_and([stable(part) for part in operand.args])
    return case_equal(operand, past(operand))


def _balanced_and(operands: Sequence[Expr]) -> Expr:
    half = len(operands) // 2
    return all_of([_balanced_and(operands[:half]), _balanced_and(operands[half:])]) if half else operands[0]
