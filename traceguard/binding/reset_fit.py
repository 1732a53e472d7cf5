"""Choose, among the resets near an interface, those that work, and the level at which each is asserted."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from traceguard.binding.binding import BoundSignal
from traceguard.binding.resets import ResetNames
from traceguard.binding.wires import BlockView, Wires
from traceguard.sva import expr as ex
from traceguard.sva.expr import Expr
from traceguard.waves.changes import Changes, Steps
from traceguard.waves.hierarchy.paths import Scope
from traceguard.waves.hierarchy.signals import Signal

_MOST_RESETS = 2  # a line that is asserted more often, and every few transfers, is part of the design's work
_TRANSFERS_BETWEEN_RESETS = 8


class ResetLine(NamedTuple):
    """A reset or a flush, and the level at which it is asserted."""

    signal: BoundSignal
    level: bool

    @property
    def condition(self) -> BoundSignal:
        """What is true while it is asserted."""
        return self.signal if self.level else self.signal.inverted()


def condition_text(lines: Iterable[ResetLine]) -> str | None:
    """The condition that any of some lines is asserted, as `--reset` would take it."""
    return " || ".join(line.condition.path for line in lines) or None


@dataclass
class _History:
    """What one line did. The counters go by its level."""

    first: bool | None = None
    last: bool | None = None
    stretches: Counter[bool] = field(default_factory=Counter)
    ticks: Counter[bool] = field(default_factory=Counter)
    rises: Counter[tuple[Expr, bool]] = field(default_factory=Counter)  # of the handshake signals near it


class ResetEvidence:
    """The levels of reset lines, and how often each handshake signal rose at each level."""

    def __init__(self, wires: Wires) -> None:
        self.wires = wires  # it is fed each block first
        self._neighbours: dict[Expr, set[Expr]] = defaultdict(set)
        self._lines: dict[tuple[int, ...], Expr] = {}
        self._histories: dict[tuple[int, ...], _History] = defaultdict(_History)
        self._rises: dict[Expr, int] = {}  # before the block
        self._time: int | None = None

    def watch(self, lines: Sequence[Signal], handshake: Sequence[Expr]) -> None:
        self.wires.watch([*handshake, *map(ex.of_signal, lines)])
        for line in lines:
            self._neighbours[self._lines.setdefault(line.wires, ex.of_signal(line))].update(handshake)
        for expr in handshake if lines else ():
            self._rises.setdefault(expr, 0)

    def history(self, line: Signal) -> _History:
        return self._histories[line.wires]

    def feed(self, view: BlockView) -> None:
        times, before = view.block.times, self._rises
        self._rises = {expr: self.wires.rises(expr) for expr in before}
        rising = {expr: count - before[expr] for expr, count in self._rises.items() if count > before[expr]}
        start = times[0] if self._time is None else self._time
        for line, handshake in self._neighbours.items():
            history, (steps, values) = self.history(line.detail), view.changes(line)
            spans = np.diff(times[steps], prepend=start, append=times[-1])
            levels = {True: values.is_true(), False: values.is_false()}
            if len(known := values.value[levels[True] | levels[False]]):
                history.first = bool(known[0]) if history.first is None else history.first
                history.last = bool(known[-1])
            for level, rows in levels.items():
                history.stretches[level] += int(np.count_nonzero(rows if self._time is None else rows[1:]))
                history.ticks[level] += int(spans[rows].sum())
            for expr in rising.keys() & handshake:
                places = steps.searchsorted(_rises(view.changes(expr)), side="right") if len(steps) else None
                for level, rows in levels.items():
                    count = rows[0] * rising[expr] if places is None else np.count_nonzero(rows[places])
                    history.rises[expr, level] += int(count)
        self._time = int(times[-1])


def _rises(changes: Changes) -> Steps:
    return changes.steps.compress(changes.values.is_false()[:-1] & changes.values.is_true()[1:])


class ResetChoice:
    """What the evidence says of the lines near one interface."""

    def __init__(
        self, evidence: ResetEvidence, names: ResetNames, valids: Sequence[Expr], answers: Sequence[Expr]
    ) -> None:
        self._evidence, self._names, self._valids, self._answers = evidence, names, valids, answers

    @property
    def requests(self) -> int:
        """How often a valid has risen."""
        return sum(map(self._evidence.wires.rises, self._valids))

    def resets(self, scopes: Sequence[Scope], hints: Sequence[str]) -> tuple[ResetLine, ...]:
        """Choose the nearest resets that work or, failing those, the ones that are tied off or held."""
        names = self._names
        named = names.candidates(scopes, hints)
        held = [line for line in named if self.is_held(line)]
        labelled = (line for line in named if names.strange_words(line.name, ()))
        has_own = any(not names.strange_words(line.name, hints) for line in labelled)

        def works(line: Signal) -> bool:
            if not self.has_moved(line):
                return False
            # Where the interface has a reset with its own label, another domain's does not stand in for it.
            return not names.strange_words(line.name, hints) or not (has_own or self._is_local(line))

        if held and not any(map(self._evidence.wires.was_high, self._valids)):
            chosen = held
        else:
            chosen = (
                names.candidates(scopes, hints, works)
                or [line for line in named if self._was_released(line) and not self.has_moved(line)]
                or held
                or [line for line in names.guesses(scopes) if self._is_power_on_reset(line)]
            )
        return tuple(ResetLine(BoundSignal.of(line), self._reset_level(line)) for line in chosen)

    def flushes(self, named_levels: Mapping[Signal, bool]) -> tuple[ResetLine, ...]:
        """The flushes that are not stuck or unconnected, which would hide every violation."""
        levels = {line: self._level(line, named) for line, named in named_levels.items()}
        released = [line for line in levels if self._evidence.history(line).stretches[not levels[line]]]
        return tuple(ResetLine(BoundSignal.of(line), levels[line]) for line in released)

    def has_moved(self, line: Signal) -> bool:
        stretches = self._evidence.history(line).stretches
        return bool(stretches[True] and stretches[False])

    def is_held(self, line: Signal) -> bool:
        """Whether a reset has been asserted all along, and the traffic does not belie that."""
        is_known = self._evidence.history(line).first is not None
        return is_known and not self._was_released(line) and not self._has_traffic_in_reset(line)

    def _was_released(self, line: Signal) -> bool:
        return bool(self._evidence.history(line).stretches[not self._reset_level(line)])

    def _has_traffic_in_reset(self, line: Signal) -> bool:
        return self._runs_at(line, self._reset_level(line))

    def _runs_at(self, line: Signal, level: bool) -> bool:
        """Whether both sides move there. A testbench may drive its own in reset, which may raise a ready."""
        stretches = self._evidence.history(line).stretches[level]
        return all(self._rises_at(line, level, side) > stretches for side in (self._valids, self._answers))

    def _is_local(self, line: Signal) -> bool:
        """Whether it resets only some part of the design, such as one state machine."""
        resets = self._evidence.history(line).stretches[self._reset_level(line)]
        is_frequent = resets > _MOST_RESETS and resets * _TRANSFERS_BETWEEN_RESETS > self.requests
        return is_frequent or self._has_traffic_in_reset(line)

    def _is_power_on_reset(self, line: Signal) -> bool:
        starts_asserted = self._evidence.history(line).first == self._reset_level(line)
        return starts_asserted and self.has_moved(line) and not self._is_local(line)

    def _reset_level(self, line: Signal) -> bool:
        if self._names.is_surely_low(line.name):
            return False
        return self._level(line, self._names.guessed_level(line.name))

    def _level(self, line: Signal, named: bool) -> bool:
        """The level that its name gives, unless the line comes to rest there and the traffic runs there."""
        history = self._evidence.history(line)
        if not self.has_moved(line) or (history.first, history.last) == (named, not named):
            return named
        at_named, at_other = (self._rises_at(line, level, self._valids) for level in (named, not named))
        stays_longer = history.ticks[named] > history.ticks[not named]
        if at_named or at_other:
            rests = history.last == named or stays_longer
            return named != (rests and at_named > 2 * at_other and not self._runs_at(line, not named))
        return named != (history.last == named and (history.first != named or stays_longer))

    def _rises_at(self, line: Signal, level: bool, exprs: Sequence[Expr]) -> int:
        return sum(self._evidence.history(line).rises[expr, level] for expr in exprs)
