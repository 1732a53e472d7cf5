"""A model's moves as tables that a kernel can follow.

The expression evaluator works on columns, and a search may have a million levels of one state each. So each
*term* of a move is evaluated once, for every value of the few variables that it reads. A term that reads too
many is evaluated for each batch of the frontier instead.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from traceguard.formal.model import Move, Promise
from traceguard.formal.space import Numbers, Space, Variable, bounded
from traceguard.sva import expr as ex
from traceguard.sva.evaluator import Evaluator
from traceguard.sva.expr import Expr

MOST_TABULATED = 1 << 22
BATCH = 1 << 14

# The columns of `variables`, `moves`, `terms` and `inputs`. A range ends where the next one starts.
WORD, SHIFT, MASK, FIRST_CONTROL, VARIABLE_SIZE = range(5)
TARGET, GUARDS, PROMISES, ASSIGNMENTS, END, MOVE_SIZE = range(6)
VALUES_AT, ASSIGNS, FIRST_INPUT, LAST_INPUT, TERM_SIZE = range(5)
VARIABLE, STRIDE, INPUT_SIZE = range(3)


class Term(NamedTuple):
    move: int
    expr: Expr
    promise: Promise | None = None
    assigns: Variable | None = None


class Program:
    def __init__(self, space: Space) -> None:
        self._space = space
        self.terms: list[Term] = []
        self._moves = np.array([self._add_move(*item) for item in enumerate(space.model.moves)], np.int64)
        self._inputs: list[tuple[int, int]] = []
        self._tables: list[NDArray[np.int32]] = []
        self._untabulated: list[tuple[int, Term]] = []
        self._rows: dict[tuple[Expr, Variable | None], list[int]] = {}
        terms = [self._term_row(term) for term in self.terms]
        self.values = np.concatenate([np.zeros(0, np.int32), *self._tables])
        first_controls = np.cumsum([0, *(control.size for control in space.controls)])
        variables = [
            (each.word, each.shift, (1 << each.bits) - 1, first_controls[min(place, len(space.controls))])
            for place, each in enumerate(space.variables)
        ]
        sources = [self._control(move, first_controls) for move in space.model.moves]
        first_moves = np.searchsorted(sources, range(first_controls[-1] + 1))
        self.tables = [
            np.array(rows, np.int64) for rows in (variables, first_moves, self._moves, terms, self._inputs)
        ]

    @property
    def is_tabulated(self) -> bool:
        return not self._untabulated

    def prepare(self, batch: Numbers) -> None:
        evaluate = self._space.over(batch)
        for at, term in self._untabulated:
            self.values[at : at + len(batch)] = _values(term, evaluate)

    def _control(self, move: Move, first_controls: Numbers) -> int:
        control = self._space.by_name[move.machine.name]
        return int(first_controls[self._space.variables.index(control)]) + control.names.index(
            move.arc.source
        )

    def _add_move(self, number: int, move: Move) -> list[int]:
        exprs, by_name = self._space.exprs, self._space.by_name
        row = [move.machine.names.index(move.arc.target), len(self.terms)]
        for terms in (
            [Term(number, part) for guard in move.guards for part in _conjuncts(ex.nonzero(exprs[guard]))],
            [
                Term(number, part, promise)
                for promise in move.requires
                for part in _conjuncts(exprs[promise.condition])
            ],
            [Term(number, exprs[value], assigns=by_name[name]) for name, value in move.assignments.items()],
        ):
            self.terms += terms
            row.append(len(self.terms))
        return row

    def _term_row(self, term: Term) -> list[int]:
        if (term.expr, term.assigns) not in self._rows:
            variables, at, first = self._space.variables, sum(map(len, self._tables)), len(self._inputs)
            reads = self._space.reads(term.expr)
            strides = {
                each.name: math.prod(r.size for r in reads[:place]) for place, each in enumerate(reads)
            }
            size = math.prod(each.size for each in reads)
            if size <= MOST_TABULATED:
                self._inputs += [(variables.index(each), strides[each.name]) for each in reads]
                self._tables.append(self._tabulate(term, size, strides))
            else:
                self._inputs.append((len(variables), 1))  # one past the variables is the place in the batch
                self._tables.append(np.zeros(BATCH, np.int32))
                self._untabulated.append((at, term))
            assigns = variables.index(term.assigns) if term.assigns else 0
            self._rows[term.expr, term.assigns] = [at, assigns, first, len(self._inputs)]
        return self._rows[term.expr, term.assigns]

    def _tabulate(self, term: Term, size: int, strides: dict[str, int]) -> NDArray[np.int32]:
        def part(every: Numbers) -> NDArray[np.int32]:
            evaluate = self._space.evaluator(len(every), lambda each: every // strides[each.name] % each.size)
            return _values(term, evaluate)

        return np.concatenate([part(np.arange(at, min(at + BATCH, size))) for at in range(0, size, BATCH)])


def _values(term: Term, evaluate: Evaluator) -> NDArray[np.int32]:
    if term.assigns:
        return bounded(evaluate(term.expr), term.assigns.size)
    return evaluate.truth(term.expr).astype(np.int32)


def _conjuncts(expr: Expr) -> Iterator[Expr]:
    if expr.op == "and" and expr.width == 1:
        for arg in expr.args:
            yield from _conjuncts(arg)
    else:
        yield expr
