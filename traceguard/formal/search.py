"""Breadth-first search of a model's product states. States are numbered as they are found."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from traceguard.formal.program import (
    ASSIGNMENTS,
    ASSIGNS,
    END,
    FIRST_CONTROL,
    FIRST_INPUT,
    GUARDS,
    HIGHEST,
    INPUT_SIZE,
    LAST_INPUT,
    LOWEST,
    MASK,
    MOVE_SIZE,
    PROMISES,
    SHIFT,
    STRIDE,
    TARGET,
    TERM_SIZE,
    VALUES_AT,
    VARIABLE,
    VARIABLE_SIZE,
    WORD,
    Program,
)
from traceguard.formal.space import Numbers, Space
from traceguard.kernels import Indexes, Ints, expect_work, inline, kernel
from traceguard.kernels.numbering import Numbering, bucket_of, number_of

# What is noted of each state. Its trouble is 0, STUCK, or 1 more than the term that a move from it breaks.
PARENT, MOVE, DEPTH, TROUBLE, NOTE_SIZE = range(5)
STUCK = -1

_FOUND, _FETCHED, _FIRST_MOVE = range(3)  # the counts: of states, and of each move
_GROUP = 256  # successors that are looked up together
_WORK_PER_MOVE = 32  # in bytes of a dump


class Reached(NamedTuple):
    states: Numbers
    notes: NDArray[np.int32]
    is_complete: bool
    move_counts: list[int]


def search(space: Space, program: Program, limit: int) -> Reached:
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
    """Returns whether the state is inside the program's window."""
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
    """Plus 1, so that 0 says that all are true."""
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
    """Returns 0, or 1 more than the term whose value does not fit."""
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
