"""Evaluate expressions on the samples of a block, or on its changes."""

from __future__ import annotations

from collections.abc import Callable, Container
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from traceguard.sva.automaton import Endings
from traceguard.sva.expr import Expr
from traceguard.sva.operators import OPERATORS
from traceguard.waves.changes import NO_STEPS, Changes, combine
from traceguard.waves.hierarchy.signals import Signal
from traceguard.waves.logic import Logic, Mask, Plane
from traceguard.waves.sampling import Edges

_constant = lru_cache(maxsize=1024)(Logic.constant)
_NEVER = 1 << 62


class Samples(NamedTuple):
    """A block as one clock sees it."""

    changes: Callable[[Signal], Changes]
    edges: Edges
    sampled_after: Container[tuple[int, ...]] = ()  # wires that are read at the end of the edge's timestamp

    def of(self, signal: Signal) -> Logic:
        return self.edges.sample(self.changes(signal), after=signal.wires in self.sampled_after)


class Evaluator:
    """Evaluates over the rows of one block after another, and keeps the history that `$past` needs.

    An expression that looks back has to be evaluated in every block.
    """

    def __init__(self) -> None:
        self._history: dict[Expr, Logic] = {}
        self._results: dict[Expr, Logic] = {}
        self._column: Callable[[Signal], Logic] | None = None
        self.rows = 0
        self._rows_before = 0  # in this segment
        self.at_power_on = False  # nothing came before the segment, so registers start with their values
        self._endings: dict[Expr, Endings] = {}
        self._ticks: dict[Expr, int] = {}  # how often a gate has opened, until the history is full
        self._full_from: dict[Expr, int] = {}

    def advance(self, rows: int, column: Callable[[Signal], Logic] | None) -> Evaluator:
        self._rows_before += self.rows
        self.rows, self._column, self._results = rows, column, {}
        return self

    def release(self) -> None:
        """Free the block's memory."""
        self.advance(0, None)

    def __call__(self, expr: Expr) -> Logic:
        result = self._results.get(expr)
        if result is None:
            result = self._results[expr] = self._evaluate(expr)
        return result

    def provide(self, expr: Expr, values: Logic) -> None:
        """Give this block's values of something that the samples do not show."""
        self._results[expr] = values

    def truth(self, expr: Expr) -> Mask:
        return self(expr).is_true()

    def rows_without_history(self, expr: Expr) -> int:
        """How many rows at the start of this block need a value from before the segment."""
        return max(0, self._first_known(expr) - self._rows_before)

    def _first_known(self, expr: Expr) -> int:
        if (reach := _reach(expr)) < _NEVER:
            return reach
        if expr.op == "gated_past":
            self(expr)
            return self._full_from.get(expr, _NEVER)
        first = max(map(self._first_known, expr.args), default=0)
        if expr.op == "triggered" and (first or not self.at_power_on):
            first += expr.detail.depth
        elif expr.op == "past":
            first += expr.detail
        return first

    def _evaluate(self, expr: Expr) -> Logic:
        if expr.op == "signal":
            assert self._column is not None
            return self._column(expr.detail)
        if expr.op == "const":
            return _constant(expr.width, *expr.detail).repeated(self.rows)
        operands = [self(arg) for arg in expr.args]
        if expr.op == "past":
            return self._past(expr, operands[0])
        if expr.op == "gated_past":
            return self._gated_past(expr, *operands)
        if expr.op == "triggered":
            if expr not in self._endings:
                self._endings[expr] = Endings(expr.detail)
            return Logic(1, self._endings[expr].advance([term.is_true() for term in operands], self.rows))
        return OPERATORS[expr.op](expr, *operands)

    def _past(self, expr: Expr, operand: Logic) -> Logic:
        history = self._history.get(expr) or _constant(expr.width, 0).repeated(expr.detail)  # never judged
        joined = Logic.stack([history, operand])
        self._history[expr] = joined[self.rows :].copy().compact()
        return joined[: self.rows]

    def _gated_past(self, expr: Expr, operand: Logic, gate: Logic, initial: Logic | None = None) -> Logic:
        ticks = gate.is_true()
        history = self._history.get(expr)
        if history is None:
            history = initial[:1] if initial else _constant(expr.width, 0).repeated(expr.detail)
        joined = Logic.stack([history, operand[ticks]])
        self._history[expr] = joined[-expr.detail :].copy().compact()
        if expr not in self._full_from:
            self._count_ticks(expr, ticks)
        return joined[np.cumsum(ticks) - ticks]

    def _count_ticks(self, expr: Expr, ticks: Mask) -> None:
        start = max(map(self.rows_without_history, expr.args))
        rows, seen = np.flatnonzero(ticks[start:]), self._ticks.get(expr, 0)
        self._ticks[expr] = seen + len(rows)
        if len(expr.args) == 3 and self.at_power_on and not start and not self._rows_before:
            self._full_from[expr] = 0
        elif seen + len(rows) >= expr.detail:
            self._full_from[expr] = self._rows_before + start + int(rows[expr.detail - seen - 1]) + 1


@lru_cache(maxsize=1 << 14)
def _reach(expr: Expr) -> int:
    """How many cycles an expression looks back, or _NEVER and more where that depends on the trace."""
    if expr.op in ("gated_past", "triggered"):
        return _NEVER
    own: int = expr.detail if expr.op == "past" else 0
    return own + max(map(_reach, expr.args), default=0)


@lru_cache(maxsize=1 << 14)
def reads_locals(expr: Expr) -> bool:
    return bool(expr.locals)


class AtRows(Evaluator):
    """Evaluates in chosen rows of a block, each with its own values of the local variables."""

    def __init__(self, block: Evaluator, rows: Plane, local: Callable[[Expr], Logic]) -> None:
        super().__init__()
        self._block, self._chosen, self._local = block, rows, local
        self.advance(len(rows), None)

    def _evaluate(self, expr: Expr) -> Logic:
        if expr.op == "local":
            return self._local(expr)
        if expr.op == "const" or reads_locals(expr):
            return super()._evaluate(expr)
        return self._block(expr)[self._chosen]


def changes_of(expr: Expr, changes: Callable[[Signal], Changes]) -> Changes:
    """The changes of an expression at every moment, not only at clock edges. It cannot look back."""
    if expr.op == "signal":
        return changes(expr.detail)
    signals = expr.signals
    if not signals:
        return Changes(NO_STEPS, Evaluator().advance(1, None)(expr))

    def evaluate(columns: list[Logic]) -> Logic:
        column_of = dict(zip(signals, columns, strict=True))
        return Evaluator().advance(len(columns[0]), column_of.__getitem__)(expr)

    return combine([changes(signal) for signal in signals], evaluate)
