"""A sequence as an automaton, for `.triggered` and the operators that compare their operands' matches.

A state is what remains of the sequence to be matched: one of its partial derivatives.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple, TypeAlias

import numpy as np

from traceguard.errors import TraceguardError
from traceguard.kernels import Bytes, Indexes, expect_work, kernel
from traceguard.sva import tree
from traceguard.sva.graphs import reachable
from traceguard.sva.tree import ANY_CYCLE, EMPTY, Temporal
from traceguard.waves.logic import Mask

MAX_WORK = 60_000  # moves tried, those of operands included


class Guard(NamedTuple):
    atom: int  # a boolean to test, or an assignment to make
    holds: bool = True


class Transition(NamedTuple):
    """One cycle. If its actions succeed, in their order, a match may end here, and may go on in `target`."""

    actions: tuple[Guard, ...]
    ends: bool
    target: int | None


class Automaton(NamedTuple):
    """A nondeterministic automaton that starts in state 0. Every state can lead to a match."""

    moves: tuple[tuple[Transition, ...], ...]
    atoms: tuple[Temporal, ...]
    depth: int  # the cycles that it takes to reach every state


_Step: TypeAlias = tuple[tuple[Guard, ...], Temporal]


@cache
def automaton_of(sequence: Temporal) -> Automaton:
    derivatives = _Derivatives()
    states, numbers, depths, moves = [sequence], {sequence: 0}, [0], []
    for number, state in enumerate(states):
        own = []
        for actions, rest in derivatives.steps(state):
            if rest != EMPTY and numbers.setdefault(rest, len(states)) == len(states):
                states.append(rest)
                depths.append(depths[number] + 1)
            own.append(Transition(actions, rest.may_be_empty, numbers[rest] if rest != EMPTY else None))
        moves.append(own)
    return Automaton(_trimmed(moves), tuple(derivatives.atoms), depths[-1])


def _trimmed(moves: Sequence[Sequence[Transition]]) -> tuple[tuple[Transition, ...], ...]:
    """The moves without the states from which no match can be reached."""
    sources: dict[int | None, list[int]] = {}
    for state, own in enumerate(moves):
        for move in own:
            sources.setdefault(move.target, []).append(state)
    ending = (state for state, own in enumerate(moves) if any(move.ends for move in own))
    alive = reachable(ending, lambda state: sources.get(state, []))
    numbers: dict[int | None, int] = {state: new for new, state in enumerate(sorted(alive))}
    kept = (
        tuple(m._replace(target=numbers.get(m.target)) for m in moves[state] if m.ends or m.target in alive)
        for state in sorted(alive)
    )
    return tuple(kept) or ((),)


class _Derivatives:
    def __init__(self) -> None:
        self.atoms: dict[Temporal, int] = {}
        self._steps: dict[Temporal, list[_Step]] = {}
        self._order: dict[Temporal, int] = {}
        self._work = 0

    def steps(self, sequence: Temporal) -> list[_Step]:
        """Each way to spend the first cycle, with what then remains."""
        if (known := self._steps.get(sequence)) is None:
            found: dict[_Step, None] = {}
            for step in getattr(self, f"_{sequence.op}")(sequence):
                self._spend(1)
                found[step] = None
            known = self._steps[sequence] = list(found)
        return known

    def _spend(self, work: int) -> None:
        self._work += work
        if self._work > MAX_WORK:
            raise TraceguardError(
                "`and`, `intersect`, `within`, `first_match` and `.triggered` follow every combination of "
                "their operands' states, and here there are too many. Narrow the ranges, or use `$`"
            )

    def _boolean(self, atom: Temporal) -> Iterator[_Step]:
        yield () if atom == ANY_CYCLE else (Guard(self.atoms.setdefault(atom, len(self.atoms))),), EMPTY

    _assign = _boolean

    def _or(self, sequence: Temporal) -> Iterator[_Step]:
        for option in sequence.args:
            yield from self.steps(option)

    def _repeat(self, sequence: Temporal) -> Iterator[_Step]:
        (inner,), low, high = sequence.args, sequence.low, sequence.high
        if high != 0:
            again = _repeated(inner, 0 if inner.may_be_empty else low - 1, high)
            yield from ((actions, _joined(rest, again)) for actions, rest in self.steps(inner))

    def _delay(self, sequence: Temporal) -> Iterator[_Step]:
        (first, second), low, high = sequence.args, sequence.low, sequence.high
        if low == 0:
            for actions, rest in self.steps(first):
                if rest != EMPTY:
                    yield actions, tree.delay(rest, 0, 0, second)
                if rest.may_be_empty:
                    yield from ((actions + more, later) for more, later in self.steps(second))
        if high != 0:
            later = _joined(_repeated(ANY_CYCLE, low - 1, high), second)
            yield from ((actions, _joined(rest, later)) for actions, rest in self.steps(first))
            if first.may_be_empty:
                yield from self.steps(later)

    def _pairs(self, sequence: Temporal) -> Iterator[tuple[tuple[Guard, ...], Temporal, Temporal]]:
        for (actions, left), (more, right) in product(*map(self.steps, sequence.args)):
            yield actions + more, left, right

    def _intersect(self, sequence: Temporal) -> Iterator[_Step]:
        for actions, left, right in self._pairs(sequence):
            if EMPTY not in (left, right):
                yield actions, Temporal("intersect", (left, right))
            elif left.may_be_empty and right.may_be_empty:
                yield actions, EMPTY

    def _and(self, sequence: Temporal) -> Iterator[_Step]:
        for actions, left, right in self._pairs(sequence):
            yield actions, right if left == EMPTY else left if right == EMPTY else tree.both(left, right)
        for one, other in (sequence.args, sequence.args[::-1]):
            if one.may_be_empty:
                yield from self.steps(other)

    def _first_match(self, sequence: Temporal) -> Iterator[_Step]:
        if not sequence.may_be_empty:
            yield from self._determined(self.steps(sequence.args[0]), ())

    def _determined(self, steps: Sequence[_Step], decided: tuple[Guard, ...]) -> Iterator[_Step]:
        """Decide one boolean after another, until it is known which of the steps are taken."""
        self._spend(len(steps))
        undecided = next((actions[0].atom for actions, _ in steps if actions), None)
        if any(not actions and rest.may_be_empty for actions, rest in steps):
            yield decided, EMPTY
        elif undecided is not None:
            for case in (Guard(undecided, True), Guard(undecided, False)):
                possible = [
                    (tuple(action for action in actions if action != case), rest)
                    for actions, rest in steps
                    if Guard(undecided, not case.holds) not in actions
                ]
                yield from self._determined(possible, (*decided, case))
        elif steps:
            ranked = {self._order.setdefault(rest, len(self._order)): rest for _, rest in steps}
            yield decided, Temporal("first_match", (tree.either(*(ranked[n] for n in sorted(ranked))),))


def _repeated(sequence: Temporal, low: int, high_plus_one: int | None) -> Temporal:
    if high_plus_one == 1:
        return EMPTY
    return tree.repeat(sequence, max(low, 0), high_plus_one and high_plus_one - 1)


def _joined(first: Temporal, second: Temporal) -> Temporal:
    return second if first == EMPTY else first if second == EMPTY else tree.delay(first, 1, 1, second)


class Endings:
    """Evaluates `.triggered`: the cycles in which a match of a sequence ends, wherever it began."""

    def __init__(self, automaton: Automaton) -> None:
        states = len(automaton.moves)  # one more, past these, takes the moves that lead nowhere
        moves = [(state, move) for state, own in enumerate(automaton.moves) for move in own]
        distinct = dict.fromkeys(move.actions for _, move in moves)
        self._guards = {actions: row for row, actions in enumerate(distinct)}
        lines = [
            (state, self._guards[actions], ends, states if target is None else target)
            for state, (actions, ends, target) in moves
        ]
        self._program = np.array(lines, np.int32)
        self._active = np.zeros(states + 1, np.uint8)

    def advance(self, atoms: Sequence[Mask], rows: int) -> Mask:
        guards = np.ones((len(self._guards), rows), bool)
        for guard, actions in zip(guards, self._guards, strict=True):
            for atom, holds in actions:
                guard &= atoms[atom] == holds
        moves, states = len(self._program), len(self._active)
        ended, scratch = np.zeros(rows, np.uint8), np.zeros(states, np.uint8)
        expect_work(rows * moves)
        _follow(self._program, moves, guards.view(np.uint8), self._active, scratch, states, ended, rows)
        return ended.view(bool)


@kernel
def _follow(
    program: Indexes,
    moves: int,
    guards: Bytes,
    active: Bytes,
    coming: Bytes,
    states: int,
    ended: Bytes,
    rows: int,
) -> int:
    for row in range(rows):
        active[0] = 1
        for line in range(0, 4 * moves, 4):
            taken = active[program[line]] & guards[program[line + 1] * rows + row]
            ended[row] |= taken & program[line + 2]
            coming[program[line + 3]] |= taken
        for state in range(states):
            active[state] = coming[state]
            coming[state] = 0
    return rows
