"""Breadth-first search of a model's states, by a kernel that follows its moves as tables.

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
from traceguard.kernels import Indexes, Ints, expect_work, inline, kernel
from traceguard.kernels.numbering import Numbering, bucket_of, number_of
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

# What is noted of each state. Its trouble is 0, STUCK, or 1 more than the term that a move from it breaks.
PARENT, MOVE, DEPTH, TROUBLE, NOTE_SIZE = range(5)
STUCK = -1

_FOUND, _FETCHED, _FIRST_MOVE = range(3)  # the counts: of states, and of each move
_GROUP = 256  # successors that are looked up together
_WORK_PER_MOVE = 32  # in bytes of a dump


class MoveTerm(NamedTuple):
    move: int
    expr: Expr
    promise: Promise | None = None
    assigns: Variable | None = None


class _TermValues(NamedTuple):
    """The table of values that equal terms share."""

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
        """Fill `values` for a frontier. Returns how many states that serves, some still to be found."""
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
        promises = [MoveTerm(number, c, p) for p in move.requires for c in conjuncts(exprs[p.condition])]
        sets = [MoveTerm(number, exprs[e], assigns=by_name[name]) for name, e in move.assignments.items()]
        row = [move.machine.names.index(move.arc.target), len(self.terms)]
        for terms in (guards, promises, sets):
            self.terms += terms
            row.append(len(self.terms))
        return row

    def _lay_out(self) -> tuple[list[_TermValues], int, int]:
        """Place a table for each distinct term. Also returns how many values and inputs they take."""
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
        """Store a table's values, which start with that for inputs which add up to `first`."""
        self.values[table.values_at : table.values_at + len(values)] = values
        start, stop = table.first_input, table.first_input + len(inputs)
        self._inputs[start:stop] = np.reshape(inputs, (-1, INPUT_SIZE))
        for use in table.uses:
            self._terms[use, [VALUES_AT, FIRST_INPUT, LAST_INPUT]] = table.values_at - first, start, stop


def _combinations(variables: Sequence[Variable]) -> int:
    return math.prod(each.size for each in variables)


def _variable_tables(space: Space) -> tuple[Numbers, Numbers]:
    """Tabulate the variables, and the first move from each control state of each machine."""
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


class Reached(NamedTuple):
    states: Numbers
    notes: NDArray[np.int32]
    is_complete: bool
    move_counts: list[int]


def search(space: Space, program: Program, limit: int) -> Reached:
    """Find up to `limit` reachable states, and number them as they are found."""
    found, notes = Numbering(space.width), np.zeros((1, NOTE_SIZE), np.int32)
    found.numbers(space.initial)
    shape = len(space.variables), len(space.controls), space.width
    room = _GROUP + len(space.model.moves)
    scratch = [np.zeros(size, np.int64) for size in (len(space.variables) + 1, room * space.width, 2 * room)]
    head, counts = 0, np.zeros(_FIRST_MOVE + len(space.model.moves), np.int64)
    while head < found.count <= limit:
        first, stop = head, head + min(max(head, 64), program.prepare(found.rows[head:]))
        found.reserve(room)
        if len(notes) < len(found.store):
            known, notes = notes, np.zeros((len(found.store), NOTE_SIZE), np.int32)
            notes[: len(known)] = known
        counts[_FOUND], most = found.count, min(limit, len(found.store) - room)
        store = found.store, found.buckets, len(found.buckets), notes, counts
        head = _expand(*program.arrays, *shape, *store, *scratch, head, stop, most)
        found.count = int(counts[_FOUND])
        expect_work((head - first) * _WORK_PER_MOVE * len(space.controls))
    states = found.rows[:limit]
    return Reached(states, notes[: len(states)], found.count <= limit, counts[_FIRST_MOVE:].tolist())


@kernel
def _expand(
    variables: Ints,
    first_moves: Ints,
    moves: Ints,
    terms: Ints,
    inputs: Ints,
    values: Indexes,
    variable_count: int,
    machine_count: int,
    width: int,
    store: Ints,
    buckets: Indexes,
    size: int,
    notes: Indexes,
    counts: Ints,
    now: Ints,
    successors: Ints,
    origins: Ints,
    first: int,
    stop: int,
    most: int,
) -> int:
    """Try every move from the states from `first` on, while at most `most` are known. Returns the next."""
    head, made = first, 0
    while head < min(stop, counts[_FOUND]) and counts[_FOUND] <= most:
        if not _unpack(variables, variable_count, store, head * width, now):
            break
        now[variable_count], trouble = head - first, STUCK
        for machine in range(machine_count):
            control = variables[machine * VARIABLE_SIZE + FIRST_CONTROL] + now[machine]
            for move in range(first_moves[control], first_moves[control + 1]):
                at, state = move * MOVE_SIZE, made * width
                if _first_false(terms, inputs, values, now, moves[at + GUARDS], moves[at + PROMISES]):
                    continue
                broken = _first_false(
                    terms, inputs, values, now, moves[at + PROMISES], moves[at + ASSIGNMENTS]
                )
                for word in range(width):
                    successors[state + word] = store[head * width + word]
                _assign(variables, machine, moves[at + TARGET], successors, state)
                overflow = _assign_all(variables, moves, at, terms, inputs, values, now, successors, state)
                trouble = trouble if trouble > 0 else broken if broken else overflow
                origins[2 * made], origins[2 * made + 1] = head, move
                counts[_FIRST_MOVE + move] += 1
                made += not overflow
        notes[head * NOTE_SIZE + TROUBLE] = trouble
        head += 1
        if made >= _GROUP or head == min(stop, counts[_FOUND]):
            _admit(successors, origins, made, width, store, buckets, size, notes, counts)
            made = 0
    _admit(successors, origins, made, width, store, buckets, size, notes, counts)
    return head


@inline
def _admit(
    successors: Ints,
    origins: Ints,
    made: int,
    width: int,
    store: Ints,
    buckets: Indexes,
    size: int,
    notes: Indexes,
    counts: Ints,
) -> None:
    """Add the successors that are new. The first loop only fetches their buckets, many at a time."""
    count, fetched = counts[_FOUND], 0
    for place in range(made):
        fetched ^= buckets[bucket_of(successors, place * width, width, size)]
    for place in range(made):
        if number_of(successors, place * width, width, store, count, buckets, size) == count:
            parent, note = origins[2 * place], count * NOTE_SIZE
            notes[note + PARENT], notes[note + MOVE] = parent, origins[2 * place + 1]
            notes[note + DEPTH] = notes[parent * NOTE_SIZE + DEPTH] + 1
            count += 1
    counts[_FOUND], counts[_FETCHED] = count, fetched  # unless it is kept, the compiler drops the first loop


@inline
def _unpack(variables: Ints, count: int, store: Ints, state: int, now: Ints) -> bool:
    """Unpack a state into `now`. Returns whether it is inside the program's window."""
    margins = 0
    for variable in range(count):
        at = variable * VARIABLE_SIZE
        value = store[state + variables[at + WORD]] >> variables[at + SHIFT] & variables[at + MASK]
        margins |= (value - variables[at + LOWEST]) | (variables[at + HIGHEST] - value)
        now[variable] = value
    return margins >= 0


@inline
def _value(terms: Ints, inputs: Ints, values: Indexes, now: Ints, term: int) -> int:
    place = terms[term * TERM_SIZE + VALUES_AT]
    for read in range(terms[term * TERM_SIZE + FIRST_INPUT], terms[term * TERM_SIZE + LAST_INPUT]):
        place += now[inputs[read * INPUT_SIZE + VARIABLE]] * inputs[read * INPUT_SIZE + STRIDE]
    return values[place]


@inline
def _first_false(terms: Ints, inputs: Ints, values: Indexes, now: Ints, start: int, stop: int) -> int:
    """Return 1 more than the first term that is false, or 0 if all are true."""
    for term in range(start, stop):
        if not _value(terms, inputs, values, now, term):
            return term + 1
    return 0


@inline
def _assign_all(
    variables: Ints,
    moves: Ints,
    at: int,
    terms: Ints,
    inputs: Ints,
    values: Indexes,
    now: Ints,
    rows: Ints,
    state: int,
) -> int:
    """Make a move's assignments. Returns 0, or 1 more than the term whose value does not fit."""
    for term in range(moves[at + ASSIGNMENTS], moves[at + END]):
        value = _value(terms, inputs, values, now, term)
        if value < 0:
            return term + 1
        _assign(variables, terms[term * TERM_SIZE + ASSIGNS], value, rows, state)
    return 0


@inline
def _assign(variables: Ints, variable: int, value: int, rows: Ints, state: int) -> None:
    at = variable * VARIABLE_SIZE
    word, shift = state + variables[at + WORD], variables[at + SHIFT]
    rows[word] = rows[word] & ~(variables[at + MASK] << shift) | value << shift
