"""Choose, among the clocks near an interface, the one that all its changes follow."""

from __future__ import annotations

import copy
import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from traceguard.binding.clocks import ClockRank
from traceguard.binding.wires import BlockView, Wires
from traceguard.kernels import Indexes, Ints, expect_work, kernel
from traceguard.sva import expr as ex
from traceguard.sva.expr import Expr
from traceguard.waves.changes import Changes, Steps, Times
from traceguard.waves.sampling import Clock

_ENOUGH_CHANGES = 16
_PULSED = 0.45  # of a signal's changes are back to back, if nearly all its pulses last one cycle
_FEWEST_PERIODS = 4
_LONGEST_LAG = 1 << 36  # ticks, so that a sum of lags cannot overflow


class Fit(NamedTuple):
    """How the changes of one signal lie against one clock. Each is compared with the change before it."""

    changes: int = 0
    slips: int = 0  # at another delay after a rising edge
    drifts: int = 0  # at another delay after an edge of either kind
    back_to_back: int = 0  # in the very next cycle
    while_low: int = 0
    lag: int = 0  # the sum of their delays after an edge of either kind


# A kernel's tally has the fields of a Fit, and then these of the latest change.
_CHANGES, _SLIPS, _DRIFTS, _BACK_TO_BACK, _WHILE_LOW, _LAG, _LAST_PHASE, _LAST_LAG, _LAST_CYCLE = range(9)
_NEW_TALLY = np.array([*Fit(), -1, -1, -2], np.int64)


class ClockEvidence:
    """The fit of signals to the clocks that they may be on. Clocks that tick alike share the work."""

    def __init__(self) -> None:
        self._followers: dict[Clock, set[Expr]] = defaultdict(set)
        self._wires = Wires()
        self._tracks: dict[Clock, _Track] = {}

    @property
    def exprs(self) -> list[Expr]:
        return [*self._wires.exprs.values(), *set[Expr]().union(*self._followers.values())]

    def watch(self, clocks: Mapping[Clock, ClockRank], exprs: Iterable[Expr]) -> None:
        """Add an interface. A lone candidate with a clock's name needs no evidence."""
        if len(clocks) > 1 or any(rank.is_unnamed for rank in clocks.values()):
            self._wires.watch(map(_wire, clocks))
            for clock in clocks:
                self._followers[clock].update(exprs)

    def feed(self, view: BlockView) -> None:
        self._wires.feed(view)
        alike: dict[Hashable, list[Clock]] = defaultdict(list)
        for clock in self._followers:
            alike[self._wires.likeness(_wire(clock))].append(clock)
        taken: set[_Track] = set()
        for clocks in alike.values():
            track = self._tracks.get(clocks[0]) or _Track()
            track = copy.deepcopy(track) if track in taken else track
            taken.add(track)
            self._tracks |= dict.fromkeys(clocks, track)
        moves: dict[Expr, Steps] = {}
        for clocks in alike.values():
            followers = set[Expr]().union(*(self._followers[clock] for clock in clocks))
            moves |= {expr: _moves(view.changes(expr)) for expr in followers if expr not in moves}
            track, ticks = self._tracks[clocks[0]], view.changes(_wire(clocks[0]))
            track.feed(view.block.times, ticks, {expr: moves[expr] for expr in followers})

    def choose(
        self, ranks: Mapping[Clock, ClockRank], handshake: Sequence[Expr], payload: Sequence[Expr] = ()
    ) -> Clock | None:
        """Choose the likeliest clock of these signals. Until one ticks, it is the nearest named clock."""
        known = {clock: self._tracks[clock] for clock in ranks if clock in self._tracks}
        tracks = {clock: track for clock, track in known.items() if track.may_be_clock(ranks[clock])}
        if not tracks:
            return next((clock for clock, rank in ranks.items() if not rank.is_unnamed), None)
        any_track = next(iter(tracks.values()))
        # The payload is a last resort: out of a clock crossing, it moves with the other clock too.
        is_still = sum(any_track.fit(expr).changes for expr in handshake) < _ENOUGH_CHANGES
        exprs = [*handshake, *(payload if is_still else ())]
        by_track = {track: [track.fit(expr) for expr in exprs] for track in tracks.values()}
        changes = sum(fit.changes for fit in by_track[any_track])
        rivals = by_track.values()
        multiples = {track for track, own in by_track.items() if any(_is_multiple(own, r) for r in rivals)}
        if len(multiples) == len(by_track):
            multiples.clear()
        fits = {clock: by_track[track] for clock, track in tracks.items() if track not in multiples}
        slips = {clock: sum(fit.slips for fit in own) for clock, own in fits.items()}
        tolerated = min(slips.values()) + max(1, changes // 10)  # a reset may come at any time

        def order(clock: Clock) -> tuple[object, ...]:
            # Where each side has a clock of its own, a little apart, the design's own is the nearer one.
            lags = [math.ceil(fit.lag / fit.changes) for fit in fits[clock] if fit.changes] or [0]
            while_low = sum(fit.while_low for fit in fits[clock])
            return min(lags), ranks[clock], max(lags), slips[clock], while_low, tracks[clock].cycles

        return min((clock for clock in fits if slips[clock] <= tolerated), key=order)

    def tick_alike(self, clocks: Iterable[Clock]) -> bool:
        return len({self._tracks.get(clock) for clock in clocks}) <= 1


def _is_multiple(own: Sequence[Fit], rival: Sequence[Fit]) -> bool:
    """Whether a clock is only a faster copy of a rival.

    Some signal then keeps to one edge of the rival, and changes in consecutive cycles of that, but not of
    this clock. The other signals do likewise, or keep to the rival's two edges.
    """
    if any(fit.changes > 1 and fit.back_to_back >= _PULSED * fit.changes for fit in own):
        return False  # pulses of one cycle: the rival is the copy, a divided one
    has_witness = any(
        10 * ours.back_to_back < theirs.back_to_back and 5 * (theirs.slips - 1) <= theirs.changes
        for ours, theirs in zip(own, rival, strict=True)
    )
    if not has_witness:
        return False
    ours, theirs = (Fit(*map(sum, zip(*fits, strict=True))) for fits in (own, rival))
    return 10 * ours.back_to_back < theirs.back_to_back or 20 * (theirs.drifts - len(rival)) <= theirs.changes


class _Track:
    """The edges of one clock, and the tally of each signal against them."""

    def __init__(self) -> None:
        self.cycles = 0
        self._toggled_at = 0
        self._rises: Times = np.empty(0, np.int64)  # the last two
        self._even_periods = 0
        self._tallies: dict[Expr, Times] = {}

    def may_be_clock(self, rank: ClockRank) -> bool:
        """Whether it has ticked. Without a clock's name, it has to tick evenly too."""
        if not rank.is_unnamed:
            return self.cycles > 0
        return self.cycles > _FEWEST_PERIODS and self._even_periods > 0.9 * (self.cycles - 2)

    def fit(self, expr: Expr) -> Fit:
        return Fit(*self._tallies.get(expr, _NEW_TALLY)[:_LAST_PHASE].tolist())

    def feed(self, times: Times, clock: Changes, moves: Mapping[Expr, Steps]) -> None:
        high, low = clock.values.is_true(), clock.values.is_false()
        rises = low[:-1] & high[1:]
        toggles = np.flatnonzero(rises | high[:-1] & low[1:])
        steps, rises = clock.steps.take(toggles), rises.take(toggles)
        # Entry 0 of each of these is the last edge before the block.
        toggled_at = np.append(self._toggled_at, times.take(steps))
        rise_times = toggled_at[1:].compress(rises)
        cycles = np.append(0, np.cumsum(rises))
        rose_at = np.append(self._rises[-1] if self.cycles else 0, rise_times).take(cycles)
        cycles += self.cycles
        if moving := {expr: own for expr, own in moves.items() if len(own)}:
            spans = np.diff(steps, prepend=0, append=len(times))
            latest = np.repeat(np.arange(len(cycles), dtype=np.int32), spans)
            for expr, own in moving.items():
                if expr not in self._tallies:
                    self._tallies[expr] = _NEW_TALLY.copy()
                expect_work(len(own))
                _tally(own, len(own), times, latest, toggled_at, rose_at, cycles, self._tallies[expr])
        recent = np.append(self._rises, rise_times)
        periods = np.diff(recent)
        self._even_periods += int(np.count_nonzero(abs(np.diff(periods)) <= periods[:-1] // 4))
        self.cycles, self._toggled_at, self._rises = int(cycles[-1]), int(toggled_at[-1]), recent[-2:].copy()


@kernel
def _tally(
    steps: Indexes,
    count: int,
    times: Ints,
    latest: Indexes,
    toggled_at: Ints,
    rose_at: Ints,
    cycles: Ints,
    tally: Ints,
) -> int:
    last_phase, last_lag, last_cycle = tally[_LAST_PHASE], tally[_LAST_LAG], tally[_LAST_CYCLE]
    slips = drifts = back_to_back = while_low = lags = 0
    for change in range(count):
        now, edge = times[steps[change]], latest[steps[change]]
        phase, lag, cycle = now - rose_at[edge], now - toggled_at[edge], cycles[edge]
        slips += phase != last_phase
        drifts += lag != last_lag
        back_to_back += cycle == last_cycle + 1
        while_low += lag != phase
        lags += min(lag, _LONGEST_LAG)
        last_phase, last_lag, last_cycle = phase, lag, cycle
    tally[_CHANGES] += count
    tally[_SLIPS] += slips
    tally[_DRIFTS] += drifts
    tally[_BACK_TO_BACK] += back_to_back
    tally[_WHILE_LOW] += while_low
    tally[_LAG] += lags
    tally[_LAST_PHASE], tally[_LAST_LAG], tally[_LAST_CYCLE] = last_phase, last_lag, last_cycle
    return 0


def _moves(changes: Changes) -> Steps:
    """The steps from one known value to another. A reset may make a signal known at any time."""
    if changes.values.unknown is None:
        return changes.steps
    known = ~changes.values.is_unknown()
    return changes.steps.compress(known[:-1] & known[1:])


def _wire(clock: Clock) -> Expr:
    return ex.of_signal(clock.signals[0])
