"""A model's moves as tables that a kernel can follow.

The expression evaluator works on columns, and a search may have a million levels of one state each. So each
*term* of a move is evaluated once, for every value of the few variables that it reads. A term that reads too
many is evaluated for each batch of the frontier instead or, while that is narrow, for a *window* of values
around it, which the search follows until it leaves.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from traceguard.formal.model import Move, Promise
from traceguard.formal.space import Numbers, Space, Variable, bounded
from traceguard.sva.evaluator import Evaluator
from traceguard.sva.expr import Expr, conjuncts

MOST_TABULATED = 1 << 20
BATCH = 1 << 14
_WINDOW = 1 << 12  # combinations of values
_NARROW = 64  # states

# The columns of `variables`, `moves`, `terms` and `inputs`. A move's terms are three ranges in a row.
WORD, SHIFT, MASK, FIRST_CONTROL, LOWEST, HIGHEST, VARIABLE_SIZE = range(7)
TARGET, GUARDS, PROMISES, ASSIGNMENTS, END, MOVE_SIZE = range(6)
VALUES_AT, ASSIGNS, FIRST_INPUT, LAST_INPUT, TERM_SIZE = range(5)
VARIABLE, STRIDE, INPUT_SIZE = range(3)


class MoveTerm(NamedTuple):
    move: int
    expr: Expr
    promise: Promise | None = None
    assigns: Variable | None = None


class _TermValues(NamedTuple):
    """The values of the terms that are alike."""

    term: MoveTerm
    reads: list[Variable]
    uses: list[int]  # places in `Program.terms`
    values_at: int
    first_input: int


class Program:
    def __init__(self, space: Space) -> None:
        self._space = space
        self.terms: list[MoveTerm] = []
        moves = np.array([self._add_move(*item) for item in enumerate(space.model.moves)], np.int64)
        tables, size, inputs = self._lay_out()
        self._variables, first_moves = _variable_tables(space)
        self._terms = np.zeros((len(self.terms), TERM_SIZE), np.int64)
        self._terms[:, ASSIGNS] = [space.variables.index(t.assigns) if t.assigns else 0 for t in self.terms]
        self._inputs = np.zeros((inputs, INPUT_SIZE), np.int64)
        self.values = np.zeros(size, np.int32)
        self.arrays = self._variables, first_moves, moves, self._terms, self._inputs, self.values
        self._large = [table for table in tables if _combinations(table.reads) > MOST_TABULATED]
        self._spans = _spans([table.reads for table in self._large])
        for table in tables:
            if _combinations(table.reads) <= MOST_TABULATED:
                self._tabulate(table, {each: range(each.size) for each in table.reads})

    def prepare(self, frontier: Numbers) -> int:
        """Make `values` ready for these states. Returns for how many, counting those still to be found."""
        if not self._large:
            return BATCH
        window = self._window(frontier) if len(frontier) <= _NARROW else None
        for each in self._spans:
            allowed = window[each] if window else range(each.size)
            self._variables[self._space.variables.index(each), [LOWEST, HIGHEST]] = allowed[0], allowed[-1]
        if window:
            for table in self._large:
                self._tabulate(table, {each: window[each] for each in table.reads})
            return BATCH
        evaluate = self._space.over(frontier[:BATCH])
        place_in_batch = len(self._space.variables)  # the kernel keeps it after the variables
        for table in self._large:
            self._install(table, _values(table.term, evaluate), [(place_in_batch, 1)], 0)
        return evaluate.rows

    def _window(self, frontier: Numbers) -> dict[Variable, range] | None:
        window = {}
        for each, span in self._spans.items():
            values = each.of(frontier)
            slack = span - 1 - int(values.max() - values.min())
            if slack < 0:
                return None
            lowest = min(max(0, int(values.min()) - slack // 4), each.size - span)  # most counters count up
            window[each] = range(lowest, lowest + span)
        return window

    def _add_move(self, number: int, move: Move) -> list[int]:
        exprs, by_name = self._space.exprs, self._space.by_name
        guards = [MoveTerm(number, part) for guard in move.guards for part in conjuncts(exprs[guard])]
        promises = [
            MoveTerm(number, part, p) for p in move.requires for part in conjuncts(exprs[p.condition])
        ]
        sets = [
            MoveTerm(number, exprs[value], None, by_name[name]) for name, value in move.assignments.items()
        ]
        row = [move.machine.names.index(move.arc.target), len(self.terms)]
        for terms in (guards, promises, sets):
            self.terms += terms
            row.append(len(self.terms))
        return row

    def _lay_out(self) -> tuple[list[_TermValues], int, int]:
        """The tables, and how many values and inputs they have in all."""
        tables: dict[tuple[Expr, Variable | None], _TermValues] = {}
        size = inputs = 0
        for place, term in enumerate(self.terms):
            if (term.expr, term.assigns) not in tables:
                reads = self._space.reads(term.expr)
                tables[term.expr, term.assigns] = _TermValues(term, reads, [], size, inputs)
                size += _combinations(reads) if _combinations(reads) <= MOST_TABULATED else BATCH
                inputs += len(reads)
            tables[term.expr, term.assigns].uses.append(place)
        return list(tables.values()), size, inputs

    def _tabulate(self, table: _TermValues, ranges: Mapping[Variable, range]) -> None:
        strides, size = {}, 1
        for each, values in ranges.items():
            strides[each], size = size, size * len(values)

        def part(places: Numbers) -> NDArray[np.int32]:
            columns = {v: places // strides[v] % len(values) + values.start for v, values in ranges.items()}
            return _values(table.term, self._space.evaluator(len(places), columns.__getitem__))

        parts = [part(np.arange(at, min(at + BATCH, size))) for at in range(0, size, BATCH)]
        inputs = [(self._space.variables.index(each), stride) for each, stride in strides.items()]
        first = sum(ranges[each].start * strides[each] for each in ranges)
        self._install(table, np.concatenate(parts), inputs, first)

    def _install(
        self, table: _TermValues, values: NDArray[np.int32], inputs: list[tuple[int, int]], first: int
    ) -> None:
        """`values` starts with that for inputs which add up to `first`."""
        self.values[table.values_at : table.values_at + len(values)] = values
        start, stop = table.first_input, table.first_input + len(inputs)
        self._inputs[start:stop] = np.reshape(inputs, (-1, INPUT_SIZE))
        for use in table.uses:
            self._terms[use, [VALUES_AT, FIRST_INPUT, LAST_INPUT]] = table.values_at - first, start, stop


def _combinations(variables: Sequence[Variable]) -> int:
    return math.prod(each.size for each in variables)


def _variable_tables(space: Space) -> tuple[Numbers, Numbers]:
    """The variables, and the first move from each control state of each machine."""
    firsts, count = {}, 0
    for control in space.controls:
        firsts[control.name], count = count, count + control.size
    variables = [
        (each.word, each.shift, (1 << each.bits) - 1, firsts.get(each.name, 0), 0, each.size - 1)
        for each in space.variables
    ]
    sources = [firsts[m.machine.name] + m.machine.names.index(m.arc.source) for m in space.model.moves]
    return np.array(variables, np.int64), np.searchsorted(sources, range(count + 1))


def _spans(groups: Sequence[Sequence[Variable]]) -> dict[Variable, int]:
    """How many values of each variable a window holds, so that no group has too many combinations."""
    spans: dict[Variable, int] = {}
    for group in groups:
        room = _WINDOW
        for place, each in enumerate(sorted(group, key=lambda variable: variable.size)):
            span = min(each.size, int(room ** (1 / (len(group) - place))))
            spans[each], room = min(span, spans.get(each, span)), room // span
    return spans


def _values(term: MoveTerm, evaluate: Evaluator) -> NDArray[np.int32]:
    if term.assigns:
        return bounded(evaluate(term.expr), term.assigns.size)
    return evaluate.truth(term.expr).astype(np.int32)
