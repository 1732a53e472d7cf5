"""A property on real signals, and what it needs to know of the time between edges."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from traceguard.sva.attempts import Attempts, Disabling, Failures
from traceguard.sva.circuit import compile_property
from traceguard.sva.evaluator import Evaluator, Samples, changes_of
from traceguard.sva.expr import Expr
from traceguard.sva.tree import Temporal
from traceguard.waves.logic import Logic, Mask
from traceguard.waves.sampling import Edges

if TYPE_CHECKING:
    from traceguard.sva.threads import Threads


class BoundProperty:
    """A compiled property with signals for its ports, and its attempts so far."""

    def __init__(self, body: Temporal, ports: Mapping[str, Expr]) -> None:
        self.circuit = compile_property(body).bind(ports)
        self.attempts: Attempts | Threads = Attempts(self.circuit)
        if self.circuit.assignments:
            from traceguard.sva import threads

            self.attempts = threads.Threads(self.circuit)
        self._looking_back = [
            (row, term) for row, (term, _) in enumerate(self.circuit.leaves) if term.looks_back
        ]

    def advance(self, evaluate: Evaluator, edges: Edges, disabling: Disabling | None) -> Failures | None:
        if not isinstance(self.attempts, Attempts):
            return self.attempts.advance(evaluate, edges, disabling)
        return self.attempts.advance(self._truths(evaluate), edges, disabling)

    def count_failures(self, evaluate: Evaluator, edges: Edges, disabling: Disabling | None) -> int:
        if isinstance(self.attempts, Attempts):
            return self.attempts.count_failures(self._truths(evaluate), edges, disabling)
        failures = self.advance(evaluate, edges, disabling)
        return len(failures.starts) if failures else 0

    def _truths(self, evaluate: Evaluator) -> Mask:
        """The truth of each leaf in each row. One that needs a value from before the segment holds."""
        rows = np.empty((len(self.circuit.leaves), evaluate.rows), bool)
        for row, (term, negated) in zip(rows, self.circuit.leaves, strict=True):
            np.not_equal(evaluate.truth(term), negated, out=row)
        for place, term in self._looking_back:
            rows[place, : evaluate.rows_without_history(term)] = True
        return rows


def disabling_of(condition: Expr, samples: Samples) -> Disabling | None:
    changes = changes_of(condition, samples.changes)
    return Disabling(*samples.edges.overlaps(changes)) if changes.values.is_true().any() else None


class Pulses:
    """Evaluates `pulsed`: the condition is sampled true, or has ended since the edge before."""

    def __init__(self, exprs: Iterable[Expr]) -> None:
        self._ended_after_last_edge = dict.fromkeys(exprs, False)

    def forget(self) -> None:
        self._ended_after_last_edge = dict.fromkeys(self._ended_after_last_edge, False)

    def advance(self, samples: Samples) -> dict[Expr, Logic]:
        edges, found = samples.edges, {}
        for expr, carried in self._ended_after_last_edge.items():
            changes = changes_of(expr.args[0], samples.changes)
            endings = np.setdiff1d(changes.steps[changes.values.is_true()[:-1]], edges.steps)
            seen = np.append(edges.sample(changes).is_true(), False)
            seen[np.searchsorted(edges.steps, endings)] = True
            seen[0] |= carried
            self._ended_after_last_edge[expr], found[expr] = bool(seen[-1]), Logic(1, seen[:-1])
        return found
