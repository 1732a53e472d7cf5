"""Lower clocking events, and find the clock of a procedural block."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from pyslang import ast

from traceguard.sva import expr as ex
from traceguard.sva.evaluator import Evaluator
from traceguard.sva.expr import TRUE, Expr
from traceguard.sva.frontend.design import Design
from traceguard.sva.tree import ClockingEvent
from traceguard.waves.logic import Logic

ANY_CHANGE = ClockingEvent("change", TRUE)
_EDGES: dict[str, Literal["posedge", "negedge", "edge"]] = {"PosEdge": "posedge", "NegEdge": "negedge"}
_Event = ast.TimingControlKind


def lower_clock(design: Design, lower: Callable[[Any], Expr], event: Any) -> ClockingEvent:
    if event.kind != _Event.SignalEvent:
        raise design.unsupported(event.sourceRange.start, "a clock of several events")
    source = event.expr
    if source.kind == ast.ExpressionKind.ClockingEvent:
        return lower_clock(design, lower, source.timingControl)
    is_symbol = source.kind == ast.ExpressionKind.ArbitrarySymbol
    if is_symbol and source.symbol.kind == ast.SymbolKind.ClockingBlock:
        return lower_clock(design, lower, source.symbol.event)
    clock, edge = lower(source), _EDGES.get(event.edge.name, "edge")
    if clock.looks_back or (clock.width > 1 and edge == "edge"):
        raise design.unsupported(event.sourceRange.start, "a clock that is a vector, or is not in the trace,")
    gate = event.iffCondition and lower(event.iffCondition)
    if gate and gate.looks_back:
        raise design.unsupported(event.sourceRange.start, "a clock gated by an earlier cycle's value")
    clock = ex.narrowed(clock.args[0] if clock.op == "two_state" else clock, 0, 1)
    if clock.op == "not" and edge != "edge":
        return ClockingEvent("negedge" if edge == "posedge" else "posedge", clock.args[0], gate)
    return ClockingEvent(edge, clock, gate)


def on_clock(value: Expr, clocking: ClockingEvent) -> Expr:
    """Mark a value as one that only makes sense in an assertion with this clock."""
    return Expr("sampled", value.width, (value,), clocking)


class Process(NamedTuple):
    """A procedural block, with its clock and its asynchronous reset."""

    body: Any
    clocking: ClockingEvent | None  # None in an `initial` block
    reset: Expr | None = None  # true while an asynchronous reset is active
    reset_arm: Expr | None = None  # the condition of the arm of the block's `if` that it always takes


def process_of(design: Design, lower: Callable[[Any], Expr], block: Any) -> Process:
    body, kind = block.body, block.procedureKind.name
    if kind == "Initial":
        return Process(body, None)
    if kind == "AlwaysComb" or block.syntax.kind.name == "ImmediateAssertionMember":
        return Process(body, ANY_CHANGE)
    body = _only_statement(body)
    if kind not in ("Always", "AlwaysFF") or body.kind != ast.StatementKind.Timed:
        raise design.unsupported(block.location, "a block that does not start with its clock")
    timing = body.timing
    events = list(timing.events) if timing.kind == _Event.EventList else [timing]
    if timing.kind == _Event.ImplicitEvent:
        return Process(body.stmt, ANY_CHANGE)
    if all(map(_is_level, events)):
        sensitivity = ex.concatenate([lower(event.expr) for event in events])
        return Process(body.stmt, ClockingEvent("change", sensitivity))
    clocks = [lower_clock(design, lower, event) for event in events]
    if len(clocks) == 1:
        return Process(body.stmt, clocks[0])
    first = _only_statement(body.stmt)
    tested = lower(first.conditions[0].expr) if first.kind == ast.StatementKind.Conditional else TRUE
    resets = [clock for clock in clocks if clock.expr in tested.walk()]
    clocks = [clock for clock in clocks if clock not in resets]
    if len(clocks) != 1:
        raise design.unsupported(
            block.location, "a block of several edges whose `if` does not test its reset"
        )
    levels = [reset.expr if reset.edge == "posedge" else ex.invert(reset.expr) for reset in resets]
    outcome = "".join({_value_after(reset, tested) for reset in resets})
    arm = {"1": tested, "0": ex.invert(ex.holds(tested))}.get(outcome)
    return Process(body.stmt, clocks[0], ex.any_of(levels), arm)


def _value_after(edge: ClockingEvent, condition: Expr) -> str:
    """The value of a condition just after an edge: 0 or 1 if the edge alone settles it, and else x."""
    evaluate = Evaluator().advance(1, None)
    for part in condition.walk():
        if not part.args and part.op != "const":
            evaluate.provide(part, Logic.constant(part.width, 0, -1))
    if edge.edge != "edge":
        evaluate.provide(edge.expr, Logic.constant(1, int(edge.edge == "posedge")))
    return evaluate(ex.nonzero(condition)).text(0)


def _is_level(event: Any) -> bool:
    is_signal = event.kind == _Event.SignalEvent and event.expr.type.isIntegral
    return bool(is_signal and event.edge.name == "None_" and event.iffCondition is None)


def _only_statement(statement: Any) -> Any:
    while statement.kind == ast.StatementKind.Block:
        statement = statement.body
    return statement
