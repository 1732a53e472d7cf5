"""Two-state expressions, simplified as they are built. A "port" is any named net of the netlist."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from traceguard.sva import expr as ex
from traceguard.sva.evaluator import Evaluator
from traceguard.sva.expr import FALSE, TRUE, Expr


def net(name: str, width: int) -> Expr:
    return Expr("port", width, detail=name)


def gate(op: str, width: int, *args: Expr, detail: Any = None) -> Expr:
    expr = Expr(op, width, args, detail)
    if any(arg.op != "const" for arg in args):
        return expr
    return ex.constant(width, int(Evaluator().advance(1, None)(expr).text(0), 2))


def invert(operand: Expr) -> Expr:
    if operand.op == "not":
        return operand.args[0]
    if operand.width == 1 and operand.op in ("and", "or") and any(arg.op == "not" for arg in operand.args):
        return (any_of if operand.op == "and" else all_of)(*map(invert, operand.args))
    return gate("not", operand.width, operand)


def all_of(*operands: Expr) -> Expr:
    return _joined("and", operands, TRUE, FALSE)


def any_of(*operands: Expr) -> Expr:
    return _joined("or", operands, FALSE, TRUE)


def _joined(op: str, operands: Iterable[Expr], neutral: Expr, decisive: Expr) -> Expr:
    parts = dict.fromkeys(part for each in operands for part in (each.args if each.op == op else [each]))
    parts.pop(neutral, None)
    if decisive in parts or any(part.op == "not" and part.args[0] in parts for part in parts):
        return decisive
    return Expr(op, 1, tuple(parts)) if len(parts) > 1 else next(iter(parts), neutral)


def choose(condition: Expr, if_true: Expr, if_false: Expr) -> Expr:
    if condition == TRUE or if_true == if_false:
        return if_true
    if condition == FALSE:
        return if_false
    for test, taken, other in ((condition, if_true, if_false), (invert(condition), if_false, if_true)):
        if taken == TRUE:
            return any_of(test, other)
        if other == FALSE:
            return all_of(test, taken)
    return Expr("choose", if_true.width, (condition, if_true, if_false))


def equal(left: Expr, right: Expr) -> Expr:
    if left == right:
        return TRUE
    for one, other in ((left, right), (right, left)):
        if other in (TRUE, FALSE):
            return one if other == TRUE else invert(one)
    return gate("equal", 1, left, right)


def equals(operand: Expr, value: int) -> Expr:
    return equal(operand, ex.constant(operand.width, value))


def nonzero(operand: Expr) -> Expr:
    return invert(equals(operand, 0))


def plus(operand: Expr, amount: int) -> Expr:
    op = "add" if amount > 0 else "subtract"
    return gate(op, operand.width, operand, ex.constant(operand.width, abs(amount)))


def concatenate(*parts: Expr) -> Expr:
    flat = [inner for part in parts for inner in (part.args if part.op == "concatenate" else [part])]
    return flat[0] if len(flat) == 1 else gate("concatenate", sum(part.width for part in flat), *flat)


def widened(operand: Expr, width: int) -> Expr:
    return concatenate(ex.constant(width - operand.width, 0), operand) if width > operand.width else operand


def significant_bits(operand: Expr) -> int:
    """Count the low bits of an operand, above which all are 0."""
    if operand.op == "const":
        return max(int(operand.detail[0]).bit_length(), 1)
    if operand.op == "concatenate" and operand.args[0] == ex.constant(operand.args[0].width, 0):
        return operand.width - operand.args[0].width
    return operand.width


def restricted(expr: Expr, atom: Expr, value: Expr) -> Expr:
    """Simplify a condition, given the value of one of the atoms of its and, or and not."""
    if expr == atom:
        return value
    if expr.op not in ("and", "or", "not"):
        return expr
    args = [restricted(arg, atom, value) for arg in expr.args]
    return invert(args[0]) if expr.op == "not" else all_of(*args) if expr.op == "and" else any_of(*args)


def is_always_true(condition: Expr, most_atoms: int = 12) -> bool:
    """Whether a condition is a tautology. It is False also where that is too hard to tell."""
    if condition.op == "const" or not most_atoms:
        return condition == TRUE
    atom = condition
    while atom.op in ("and", "or", "not"):
        atom = atom.args[0]
    return all(is_always_true(restricted(condition, atom, value), most_atoms - 1) for value in (FALSE, TRUE))
