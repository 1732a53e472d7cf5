"""Say which term of a user's assertion failed, and on what values."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from traceguard.checks.results import Reading
from traceguard.sva.attempts import Culprit
from traceguard.sva.evaluator import AtRows, Evaluator
from traceguard.sva.expr import Expr
from traceguard.sva.nodes import Circuit
from traceguard.sva.tree import Assertion, Term


class Explanation:
    """The terms that failed an attempt in one row of a block, and their values that are not signals."""

    def __init__(
        self, assertion: Assertion, circuit: Circuit, culprits: Sequence[Culprit], block: Evaluator, row: int
    ) -> None:
        self._written = assertion.terms
        self._locals = {local: value for culprit in culprits for local, value in culprit.values.items()}
        self._evaluate = AtRows(block, np.array([row]), self._locals.__getitem__)
        by_leaf = [list(self._terms_of(*circuit.leaves[leaf])) for leaf, _ in culprits]
        guilty = [term for own in by_leaf for term in own]
        # The antecedent held, as it should. It is to blame only where nothing else is.
        guilty = [term for term in guilty if not term.is_premise] or guilty
        # A term that closed every way on, as that of a `throughout` does, is the whole story.
        ways = [own for own in by_leaf if any(term in guilty for term in own)]
        self.terms = list(dict.fromkeys([t for t in guilty if all(t in own for own in ways)] or guilty))
        operands = {text: expr for term in self.terms for text, expr in term.operands}
        self.readings = [
            Reading(text, None, self._evaluate(expr).text(0))
            for text, expr in operands.items()
            if expr.locals <= self._locals.keys()
        ]

    @property
    def details(self) -> dict[str, object]:
        terms = [{"file": t.place.file, "line": t.place.line, "text": t.place.text} for t in self.terms]
        return {"terms": terms} if terms else {}

    def _terms_of(self, expr: Expr, held: bool) -> Iterator[Term]:
        if same := [term for term in self._written if term.expr == expr]:
            yield min(same, key=lambda term: term.is_premise != held)
        elif any(part == term.expr for part in expr.walk() for term in self._written):
            is_conjunction = expr.op == "and" and not held
            for part in expr.args:
                if not (is_conjunction and self._evaluate.truth(part)[0]):
                    yield from self._terms_of(part, held != (expr.op == "not"))
        elif expr.op != "const" and (around := [t for t in self._written if expr in t.expr.walk()]):
            yield min(around, key=lambda term: term.is_premise != held)


def message(assertion: Assertion, ports: Mapping[str, Expr], block: Evaluator, row: int, time: int) -> str:
    if not assertion.template:
        default = f"the {'assumption' if assertion.is_assumption else 'assertion'} does not hold"
        return assertion.message or default
    parts = []
    for part in assertion.template:
        if isinstance(part, str):
            parts.append(part)
        elif part.value is None:
            parts.append(str(time))
        else:
            expr = part.value.bind(ports)
            is_seen = row >= block.rows_without_history(expr)
            parts.append(part.text(block(expr).text(row) if is_seen else "x" * expr.width))
    return "".join(parts).strip()
