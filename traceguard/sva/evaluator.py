"""Evaluate expressions on the samples of a block, or on its changes."""

from __future__ import annotations

from collections.abc import Callable, Container
from functools import lru_cache
from typing import NamedTuple

from traceguard.sva.expr import Expr
from traceguard.sva.operators import OPERATORS
from traceguard.waves.changes import NO_STEPS, Changes, combine
from traceguard.waves.logic import Logic, Mask
from traceguard.waves.sampling import Edges
from traceguard.waves.signals import Signal

_constant = lru_cache(maxsize=1024)(Logic.constant)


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

    def advance(self, rows: int, column: Callable[[Signal], Logic] | None) -> Evaluator:
        self._rows_before += self.rows
        self.rows, self._column, self._results = rows, column, {}
        return self

    def release(self) -> None:
        """Let go of the block's memory."""
        self.advance(0, None)

    def __call__(self, expr: Expr) -> Logic:
        result = self._results.get(expr)
        if result is None:
            result = self._results[expr] = self._evaluate(expr)
        return result

    def truth(self, expr: Expr) -> Mask:
        return self(expr).is_true()

    def rows_without_history(self, expr: Expr) -> int:
        """How many rows at the start of this block need a value from before the segment."""
        return max(0, _reach(expr) - self._rows_before)

    def _evaluate(self, expr: Expr) -> Logic:
        if expr.op == "signal":
            assert self._column is not None
            return self._column(expr.detail)
        if expr.op == "const":
            return _constant(expr.width, *expr.detail).repeated(self.rows)
        operands = [self(arg) for arg in expr.args]
        if expr.op == "past":
            return self._past(expr, operands[0])
        return OPERATORS[expr.op](expr, *operands)

    def _past(self, expr: Expr, operand: Logic) -> Logic:
        history = self._history.get(expr) or _constant(expr.width, 0).repeated(expr.detail)  # never judged
        joined = Logic.stack([history, operand])
        self._history[expr] = joined[self.rows :].copy().compact()
        return joined[: self.rows]


@lru_cache(maxsize=1 << 14)
def _reach(expr: Expr) -> int:
    own: int = expr.detail if expr.op == "past" else 0
    return own + max(map(_reach, expr.args), default=0)


def changes_of(expr: Expr, changes: Callable[[Signal], Changes]) -> Changes:
    """An expression at every moment, not only at clock edges. It cannot look back."""
    if expr.op == "signal":
        return changes(expr.detail)
    signals = expr.signals
    if not signals:
        return Changes(NO_STEPS, Evaluator().advance(1, None)(expr))

    def evaluate(columns: list[Logic]) -> Logic:
        return Evaluator().advance(len(columns[0]), dict(zip(signals, columns, strict=True)).__getitem__)(
            expr
        )

    return combine([changes(signal) for signal in signals], evaluate)
