"""What trying every interleaving of a model found."""

from __future__ import annotations

import itertools
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

import numpy as np

from traceguard.checks.fsm.document import read_document
from traceguard.errors import TraceguardError
from traceguard.formal.model import Move, Promise, parse_model
from traceguard.formal.search import BATCH, DEPTH, MOVE, PARENT, STUCK, TROUBLE, Program, search
from traceguard.formal.space import Numbers, Space, Variable
from traceguard.kernels.numbering import Numbering
from traceguard.waves.logic import Mask

if TYPE_CHECKING:
    from traceguard.formal.visits import Visits

Values: TypeAlias = dict[str, int | str]  # of machines, wires and counters, by name

MOST_STATES = 250_000_000
_MOST_COMBINATIONS = 10_000  # of all the machines at once, that are looked at one by one


class Counterexample(NamedTuple):
    message: str
    moves: list[Move]
    states: Numbers  # the initial one, and that after each move but one that is itself the violation


class Exploration:
    """The reachable states of a model, and the violations among them."""

    visits: Visits | None = None  # which of the states some traces visited

    def __init__(self, space: Space, limit: int) -> None:
        self.space = space
        self.model = space.model
        self._program = Program(space)
        self.states, self._notes, self.is_complete, self._move_counts = search(space, self._program, limit)
        self._violating = self._find_violations()

    @property
    def violation_count(self) -> int:
        return len(self._violating)

    @property
    def depth(self) -> int:
        """The most moves that any state needs."""
        return int(self._notes[-1, DEPTH])

    @property
    def status(self) -> Literal["pass", "fail", "incomplete"]:
        return "fail" if self.violation_count else "pass" if self.is_complete else "incomplete"

    @property
    def exit_status(self) -> int:
        return ("pass", "fail", "incomplete").index(self.status)

    @property
    def impossible_moves(self) -> list[Move]:
        """The moves that no state allows, so that what they require was never tested."""
        counts = zip(self.model.moves, self._move_counts, strict=True)
        return [move for move, count in counts if not count and self.is_complete]

    def violations(self) -> Iterator[Counterexample]:
        """Yield a counterexample for each violating state, shortest first."""
        return map(self._counterexample, map(int, self._violating))

    @cached_property
    def unreachable(self) -> list[Values]:
        """The control states that never occur, then pairs that never meet, then any other combinations."""
        if not self.is_complete:
            return []
        controls = self.space.controls
        reached = _distinct(projected(self.states, controls))
        groups = [*itertools.combinations(controls, 1), *itertools.combinations(controls, 2)]
        if len(controls) > 2 and math.prod(each.size for each in controls) <= _MOST_COMBINATIONS:
            groups.append(tuple(controls))
        columns = {each.name: each.of(reached) for each in controls}
        found: list[Values] = []
        for group in groups:
            found += _absent(group, columns, found)
        return found

    def _find_violations(self) -> Numbers:
        trouble = self._notes[:, TROUBLE]
        is_bad = self._breaks(self.model.invariants, self.states)
        stuck = np.flatnonzero(trouble == STUCK)
        is_bad[stuck] |= self._breaks(self.model.at_end, self.states[stuck]) if self.model.at_end else True
        states = np.flatnonzero(is_bad | (trouble > 0))
        lengths = self._notes[states, DEPTH] + ~is_bad[states]
        return states[np.argsort(lengths, kind="stable")]

    def _breaks(self, promises: Sequence[Promise], states: Numbers) -> Mask:
        broken = np.zeros(len(states), bool)
        for start in range(0, len(states) if promises else 0, BATCH):
            evaluate = self.space.over(states[start : start + BATCH])
            for promise in promises:
                broken[start : start + BATCH] |= ~evaluate.truth(self.space.exprs[promise.condition])
        return broken

    def _faults_of(self, state: int) -> list[str]:
        """Describe what is wrong with a state itself, as opposed to a move from it."""
        evaluate = self.space.over(self.states[state : state + 1])

        def broken(promises: Sequence[Promise]) -> list[str]:
            return [p.words for p in promises if not evaluate.truth(self.space.exprs[p.condition])[0]]

        faults = [f'the invariant "{words}" is broken' for words in broken(self.model.invariants)]
        if self._notes[state, TROUBLE] == STUCK:
            faults += [f'nobody can move, and "{words}" does not hold' for words in broken(self.model.at_end)]
            faults += [] if self.model.at_end else ["deadlock: nobody can move"]
        return faults

    def _counterexample(self, state: int) -> Counterexample:
        path = [state]  # a shortest way there
        while path[-1]:
            path.append(self._notes.item(path[-1], PARENT))
        path.reverse()
        moves = [self.model.moves[move] for move in self._notes[path[1:], MOVE].tolist()]
        message = "; ".join(self._faults_of(state))
        if not message:
            term = self._program.terms[self._notes.item(state, TROUBLE) - 1]
            moves.append(self.model.moves[term.move])
            if term.promise:
                message = f'{moves[-1].words}, though "{term.promise.words}" does not hold'
            elif term.assigns:
                bounds = f"from 0 to {term.assigns.size - 1:,}"
                message = f"{moves[-1].words}, and {term.assigns.name} leaves its range, {bounds}"
        return Counterexample(message, moves, self.states[path])


def explore_model(
    model: str | os.PathLike[str], params: Mapping[str, int | str], max_states: int
) -> Exploration:
    """Try every move from every state of a model, given by its file or a built-in name."""
    if not 1 <= max_states <= MOST_STATES:
        raise TraceguardError(f"--max-states takes a number from 1 to {MOST_STATES:,}.")
    return Exploration(Space(parse_model(read_document(model), params)), max_states)


def projected(states: Numbers, variables: Sequence[Variable]) -> Numbers:
    """Return the states with every variable but these cleared."""
    mask = np.zeros(states.shape[1], np.int64)
    for variable in variables:
        mask[variable.word] |= (1 << variable.bits) - 1 << variable.shift
    return states & mask


def _absent(
    group: Sequence[Variable], columns: Mapping[str, Numbers], known: Sequence[Values]
) -> list[Values]:
    """List the combinations of values that no row has, except those that contain a known one."""
    is_absent = np.ones([each.size for each in group], bool)
    is_absent[tuple(columns[each.name] for each in group)] = False
    for part in known:
        if part.keys() <= {each.name for each in group}:
            places = [v.names.index(part[v.name]) if v.name in part else slice(None) for v in group]
            is_absent[tuple(places)] = False
    return [
        {each.name: each.value(number) for each, number in zip(group, numbers, strict=True)}
        for numbers in np.argwhere(is_absent).tolist()
    ]


def _distinct(rows: Numbers) -> Numbers:
    seen = Numbering(rows.shape[1])
    for start in range(0, len(rows), BATCH):  # so that the set stays as small as its contents
        seen.numbers(rows[start : start + BATCH])
    return seen.rows
