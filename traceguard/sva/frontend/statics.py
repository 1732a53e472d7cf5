"""A function's static variables keep their values from one call to the next (clause 13.4.2).

How often a simulator calls it is not in the trace, so a result that depends on such a value is refused.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pyslang import ast

from traceguard.errors import TraceguardError
from traceguard.sva import expr as ex
from traceguard.sva.expr import Expr
from traceguard.sva.frontend.design import Design
from traceguard.sva.frontend.expressions import width_of

_MOST_BITS_TRIED = 12


class LeftOverError(TraceguardError):
    """A function's result depends on its last call."""


def is_static(symbol: Any) -> bool:
    return isinstance(symbol, ast.VariableSymbol) and symbol.lifetime.name == "Static"


def is_meant_to_last(symbol: Any) -> bool:
    """Whether it says `static` itself. One that is so only by default mostly lacks an `automatic`."""
    modifiers = getattr(symbol.syntax.parent, "modifiers", ()) if is_static(symbol) else ()
    return any(token.valueText == "static" for token in modifiers)


def left_over(design: Design, symbol: Any) -> LeftOverError:
    """What reading a static variable raises, until this call has assigned all of it at once."""
    problem = (
        f"{symbol.name!r} is static, and may keep its value from an earlier call, which a trace "
        "does not show. Assign it whole first, or declare it `automatic`."
    )
    return LeftOverError(str(design.error(symbol.location, problem)))


def default_of(symbol: Any) -> Expr:
    return ex.constant(width_of(symbol.type), 0, -1 if symbol.type.isFourState else 0)


def covers_its_type(case: Any, lower: Callable[[Any], Expr]) -> bool:
    """Whether a `case` has a label for each known value of its subject, or each member of its enumeration."""
    subject, kind = case.expr, case.condition.name
    while subject.kind == ast.ExpressionKind.Conversion and subject.isImplicit:
        subject = subject.operand
    if kind == "Inside" or not (subject.type.isEnum or subject.type.bitWidth <= _MOST_BITS_TRIED):
        return False
    labels = [lower(label) for item in case.items for label in item.expressions]
    patterns = [each.detail for each in labels if each.op == "const"]
    patterns = [(bits, wild) for bits, wild in patterns if kind != "Normal" or not wild]
    values = (
        [int(member.value.value) for member in subject.type.canonicalType]
        if subject.type.isEnum
        else range(1 << subject.type.bitWidth)
    )
    return all(any(value | wild == bits | wild for bits, wild in patterns) for value in values)
