"""Pass one-cycle rules about a request by looking only at the cycles in which it is presented.

A bus may have dozens of them, with arithmetic, and most are about kinds of request that a block lacks.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from traceguard.sva import expr as ex
from traceguard.sva.evaluator import Evaluator
from traceguard.sva.expr import Expr
from traceguard.sva.tree import Assertion
from traceguard.waves.hierarchy.signals import Signal
from traceguard.waves.logic import Logic, Mask


def about_requests(assertion: Assertion, ports: Mapping[str, Expr], valid: Expr) -> tuple[Expr, Expr] | None:
    """The two sides of `condition |-> claim`, if the condition needs a valid and the rule reads a vector."""
    body = assertion.body
    if body.op != "implication" or any(side.op != "boolean" or side.term.looks_back for side in body.args):
        return None
    condition, claim = (side.term.bind(ports) for side in body.args)
    needs_valid = set(ex.conjuncts(valid)) <= set(ex.conjuncts(condition))
    is_worthwhile = any(signal.width > 1 for signal in (*condition.signals, *claim.signals))
    return (condition, claim) if needs_valid and is_worthwhile else None


class Screen:
    """The cycles of a block in which the valid of one channel is high."""

    def __init__(self, evaluate: Evaluator, presented: Mask) -> None:
        rows = np.flatnonzero(presented)

        def column(signal: Signal) -> Logic:
            return evaluate(ex.of_signal(signal)).map(lambda plane: plane.take(rows, axis=0)).compact()

        self._evaluate = Evaluator().advance(len(rows), column)

    def passes(self, condition: Expr, claim: Expr) -> int | None:
        """How many attempts pass, or None if any fails."""
        tried = self._evaluate.truth(condition)
        if tried.any() and (tried & ~self._evaluate.truth(claim)).any():
            return None
        return int(np.count_nonzero(tried))
