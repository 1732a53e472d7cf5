"""Follow the attempts of a property that has local variables.

Each attempt has a state, its slots and its own row in the block. All those in one state take their next
step together, as columns, and those that only wait skip to the cycle that moves them on. Those
that count while they wait leap ahead: their counts are guessed for many rows at once, and then verified.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from traceguard.errors import TraceguardError
from traceguard.sva.attempts import Culprit, Disabling, Failures, needed
from traceguard.sva.evaluator import AtRows, Evaluator, reads_locals
from traceguard.sva.nodes import Circuit
from traceguard.sva.states import FAILED, PASSED, START, States
from traceguard.waves.logic import Logic, Mask, Plane, numbers, words
from traceguard.waves.sampling import Edges

Numbers: TypeAlias = NDArray[np.int64]

MAX_WAITING = 1_000_000
MAX_STEPS_PER_CYCLE = 2000
_FREE_STEPS = 20_000_000
_STEPS_PER_TEST = 400  # what evaluating a test costs, however few attempts need it
_MOST_AT_ONCE = 1 << 18
_MOST_GUESSED = 6  # tests whose every outcome is tried, to learn whether a cycle can be skipped
_STEPS_PER_LEAP = 16  # so that wrong guesses cost little
_MOST_LEAPING = 64  # more attempts than this share the cost of a step well enough


class _Group(NamedTuple):
    """Attempts in one state."""

    starts: Numbers
    times: Numbers
    rows: Numbers
    slots: Sequence[Logic]

    def part(self, chosen: Plane) -> _Group:
        slots = [slot[chosen] for slot in self.slots]
        return _Group(self.starts[chosen], self.times[chosen], self.rows[chosen], slots)


def _merged(groups: Sequence[_Group]) -> _Group:
    if len(groups) == 1:
        return groups[0]
    starts, times, rows, slots = zip(*groups, strict=True)
    columns = [Logic.stack(parts) for parts in zip(*slots, strict=True)]
    return _Group(np.concatenate(starts), np.concatenate(times), np.concatenate(rows), columns)


class Threads:
    """Follows the attempts of a circuit that has local variables, with the methods of `Attempts`."""

    def __init__(self, circuit: Circuit) -> None:
        self._circuit = circuit
        self._states = States(circuit)
        self._waiting: dict[int, _Group] = {}
        self.explains = False

    @property
    def pending(self) -> int:
        return sum(len(group.starts) for group in self._waiting.values())

    @property
    def oldest_pending(self) -> tuple[int, int] | None:
        oldest = ((int(group.starts.min()), int(group.times.min())) for group in self._waiting.values())
        return min(oldest, default=None)

    @property
    def is_unfinished(self) -> bool:
        return any(map(self._states.is_unmet, self._waiting))

    def abandon(self) -> None:
        self._waiting = {}

    def advance(self, evaluate: Evaluator, edges: Edges, disabling: Disabling | None) -> Failures | None:
        rows = np.arange(len(edges)) if disabling is None else np.flatnonzero(~disabling.at_edge)
        run = _Stepper(self._circuit, self._states, evaluate)
        run.finish(self._waiting | {START: _Group(rows + edges.first_cycle, edges.times(rows), rows, [])})

        def spared(group: _Group) -> _Group:
            if disabling is None:
                return group
            return group.part(disabling.spares(group.starts - edges.first_cycle, group.rows))

        waiting = {state: spared(_merged(groups)) for state, groups in run.waiting.items()}
        self._waiting = {
            state: group._replace(rows=np.zeros_like(group.rows))
            for state, group in waiting.items()
            if len(group.rows)
        }
        if self.pending > MAX_WAITING:
            raise TraceguardError(f"more than {MAX_WAITING:,} of its attempts wait at once. Bound the wait")
        if not run.failed:
            return None
        failed = spared(_merged([group._replace(slots=[]) for _, _, group in run.failed]))
        if not len(failed.rows):
            return None
        failed = failed.part(failed.starts.argsort())
        first = int(failed.rows.argmin())
        culprits = run.culprits(int(failed.starts[first])) if self.explains else []
        return Failures(failed.starts, failed.rows + edges.first_cycle, first, failed.times, culprits)


class _Stepper:
    """Takes attempts to their verdicts, or to the end of one block."""

    def __init__(self, circuit: Circuit, states: States, evaluate: Evaluator) -> None:
        self._circuit, self._states, self._block = circuit, states, evaluate
        self.waiting: dict[int, list[_Group]] = {}
        self.failed: list[tuple[int, int, _Group]] = []  # each with its last state and outcomes
        self._wakeups: dict[int, Numbers] = {}  # for a state that is seen to wait, rows that may end that
        self._visits, self._longest_leap = Counter[int](), Counter[int]()
        self._steps_left = _FREE_STEPS + MAX_STEPS_PER_CYCLE * evaluate.rows

    def finish(self, groups: dict[int, _Group]) -> None:
        queue = {state: [group] for state, group in groups.items()}
        while queue:
            state = min(queue)  # states are numbered as they are reached, so stragglers catch up
            group = _merged(queue.pop(state))
            self._visits[state] += 1
            if self._visits[state] % _STEPS_PER_LEAP == 0 and 0 < len(group.rows) <= _MOST_LEAPING:
                group = self._leap(state, group)
            if state in self._wakeups:
                group = group._replace(rows=self._end_of_wait(state, group))
            if (is_over := group.rows == self._block.rows).any():
                self.waiting.setdefault(state, []).append(group.part(is_over))
                group = group.part(~is_over)
            for target, moved in self._step(state, group):
                queue.setdefault(target, []).append(moved)

    def culprits(self, start: int) -> list[Culprit]:
        state, outcomes, group = next(entry for entry in self.failed if start in entry[2].starts)
        attempt, tests = group.part(group.starts == start), list(self._states.tests(state))

        def fails_without(bits: list[int]) -> bool:
            return self._states.step(state, outcomes | sum(1 << bit for bit in bits)).target == FAILED

        guilty = needed((bit for bit in range(len(tests)) if not outcomes >> bit & 1), fails_without)
        evaluate = self._at(attempt.rows, attempt.slots)
        return [
            Culprit(tests[bit].leaf, {local: evaluate(value) for local, value in tests[bit].values})
            for bit in guilty
        ]

    def _at(self, rows: Numbers, slots: Sequence[Logic]) -> AtRows:
        return AtRows(self._block, rows, lambda slot: slots[slot.detail])

    def _step(self, state: int, group: _Group) -> Iterator[tuple[int, _Group]]:
        outcomes = self._outcomes(state, group.rows, group.slots)
        for each in _distinct(outcomes):
            target, values = self._states.step(state, each)
            if target == PASSED:
                continue
            moved = group.part(np.flatnonzero(outcomes == each))
            if target == FAILED:
                self.failed.append((state, each, moved))
                continue
            if state not in self._wakeups and self._states.stays(state, each):
                self._wakeups[state] = self._wakeup_rows(state)
            if unknown := max(map(self._block.rows_without_history, values), default=0):
                moved = moved.part(moved.rows >= unknown)  # the others would keep a value that nobody saw
            evaluate = self._at(moved.rows, moved.slots)
            yield target, moved._replace(rows=moved.rows + 1, slots=[evaluate(value) for value in values])

    def _outcomes(self, state: int, rows: Numbers, slots: Sequence[Logic] | None) -> Numbers:
        """Each row's outcomes of the state's tests, as bits. Without slots, those that read any are false."""
        self._steps_left -= len(rows) + _STEPS_PER_TEST * len(self._states.tests(state))
        if self._steps_left < 0:
            raise TraceguardError(
                "too many different values of its local variables wait at once. Bound the wait"
            )
        evaluate, outcomes = self._at(rows, slots or []), np.zeros(len(rows), np.int64)
        for bit, (test, term) in enumerate(self._states.tests(state).items()):
            if slots is not None or not reads_locals(term):
                holds = evaluate.truth(term) != self._circuit.leaves[test.leaf].negated
                if unknown := self._block.rows_without_history(term):
                    holds |= rows < unknown
                outcomes |= holds.astype(np.int64) << bit
        return outcomes

    def _leap(self, state: int, group: _Group) -> _Group:
        """Guess that each row adds to a slot what it would add now. Go as far as that proves true."""
        count = len(group.rows)
        span = min(4 * (self._longest_leap[state] + _STEPS_PER_LEAP), _MOST_AT_ONCE // count)
        ahead = group.rows[:, None] + np.arange(span)
        rows = np.minimum(ahead, self._block.rows - 1).ravel()
        present = [slot[np.arange(count).repeat(span)] for slot in group.slots]
        stepped = self._looped(state, rows, present)[1]
        guessed = [_summed(old, new, span) for old, new in zip(present, stepped, strict=True)]
        is_right, stepped = self._looped(state, rows, guessed)
        for guess, slot in zip(guessed, stepped, strict=True):
            is_right[:-1] &= ~guess[1:].differs(slot[:-1])
        goes_on = is_right.reshape(ahead.shape) & (ahead < self._block.rows)
        goes_on[:, -1] = False
        leaps = goes_on.argmin(axis=1)
        self._longest_leap[state] = int(leaps.max())
        landings = np.arange(count) * span + leaps
        return group._replace(rows=group.rows + leaps, slots=[slot[landings] for slot in guessed])

    def _looped(self, state: int, rows: Numbers, slots: list[Logic]) -> tuple[Mask, list[Logic]]:
        """Which attempts a step leads back to this state, and their slots after it."""
        outcomes, evaluate = self._outcomes(state, rows, slots), self._at(rows, slots)
        loops = np.zeros(len(rows), bool)
        for each in _distinct(outcomes):
            target, values = self._states.step(state, each)
            if target == state:
                unknown = max(map(self._block.rows_without_history, values), default=0)
                loops |= (own := (outcomes == each) & (rows >= unknown))
                places = np.arange(len(rows)) + own * len(rows)
                slots = [Logic.stack([s, evaluate(v)])[places] for s, v in zip(slots, values, strict=True)]
        return loops, slots

    def _wakeup_rows(self, state: int) -> Numbers:
        rows, guesses = np.arange(self._block.rows), [0]
        bits = [bit for bit, term in enumerate(self._states.tests(state).values()) if reads_locals(term)]
        if len(bits) > _MOST_GUESSED:
            return rows
        for bit in bits:
            guesses += [guess | 1 << bit for guess in guesses]
        return np.flatnonzero(self._moves_on(state, self._outcomes(state, rows, None), guesses))

    def _moves_on(self, state: int, outcomes: Numbers, guesses: Sequence[int] = (0,)) -> Mask:
        """Where an attempt may do anything but wait."""
        moves_on = np.ones(len(outcomes), bool)
        for each in _distinct(outcomes):
            if all(self._states.stays(state, each | guess) for guess in guesses):
                moves_on &= outcomes != each
        return moves_on

    def _end_of_wait(self, state: int, group: _Group) -> Numbers:
        """The row in which each attempt stops waiting.

        An attempt that catches up with one that has the same values shares its fate, and stops looking.
        """
        wakeups = self._wakeups[state]
        planes = [plane for slot in group.slots for plane in (slot.value, slot.unknown) if plane is not None]
        keys = [column for plane in planes for column in words(plane).T]
        order = np.lexsort([group.rows, *keys])
        group = group.part(order)
        places, has_twin = np.searchsorted(wakeups, group.rows), np.arange(len(order)) < len(order) - 1
        for key in keys:
            has_twin[:-1] &= np.diff(key[order]) == 0
        limits = np.where(has_twin, np.roll(places, -1), len(wakeups))
        places = self._search(state, group, places, limits)
        own = np.flatnonzero((places < limits) | ~has_twin)
        rows = np.empty_like(places)
        leaders = own[np.searchsorted(own, np.arange(len(order)))]
        rows[order] = np.append(wakeups, self._block.rows)[places[leaders]]
        return rows

    def _search(self, state: int, group: _Group, places: Numbers, limits: Numbers) -> Numbers:
        """For each attempt, the first of the state's wake-up rows that ends the wait, or else its limit."""
        wakeups, span = self._wakeups[state], 1
        active = np.flatnonzero(places < limits)
        while len(active):
            tried = np.minimum(places[active, None] + np.arange(span), limits[active, None] - 1)
            owners = active.repeat(span)
            outcomes = self._outcomes(state, wakeups[tried.ravel()], [slot[owners] for slot in group.slots])
            moves_on = self._moves_on(state, outcomes).reshape(tried.shape)
            found = moves_on.any(axis=1)
            places[active] = np.where(found, places[active] + moves_on.argmax(axis=1), tried[:, -1] + 1)
            active = active[~found & (places[active] < limits[active])]
            span = max(1, min(2 * span, _MOST_AT_ONCE // (len(active) + 1)))
        return places


def _summed(old: Logic, new: Logic, span: int) -> Logic:
    """Each old value, plus the changes in the rows before it among its `span`."""
    changes = (numbers(new.value) - numbers(old.value)).reshape(-1, span)
    sums = numbers(old.value) + (changes.cumsum(axis=1) - changes).ravel()
    return Logic(old.width, Logic.from_numbers(old.width, sums).value, old.unknown)


def _distinct(outcomes: Numbers) -> list[int]:
    is_small = len(outcomes) and outcomes.max() < 1024
    values = np.flatnonzero(np.bincount(outcomes)) if is_small else np.unique(outcomes)
    distinct: list[int] = values.tolist()
    return distinct
