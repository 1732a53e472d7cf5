"""Run a monitor on the clock and under the reset that the values call for."""

from __future__ import annotations

import typing
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from traceguard.binding.binding import BoundSignal
from traceguard.binding.clocks import ClockNames, ClockRank
from traceguard.binding.conventions import Conventions
from traceguard.binding.evidence import Evidence
from traceguard.binding.reset_fit import ResetChoice, ResetLine, condition_text
from traceguard.binding.resets import ResetNames
from traceguard.binding.wires import BlockView
from traceguard.diagnostics import Diagnostic, Notice
from traceguard.protocols.channel import FLUSH_SIGNAL, RESET_SIGNAL
from traceguard.sva import expr as ex
from traceguard.sva.evaluator import Samples
from traceguard.sva.expr import Expr
from traceguard.text import listed
from traceguard.waves.changes import NO_STEPS, Changes, Steps, combine
from traceguard.waves.hierarchy.paths import Scope
from traceguard.waves.hierarchy.signals import Hierarchy, Signal
from traceguard.waves.logic import Logic
from traceguard.waves.sampling import Clock

_ENOUGH_REQUESTS = 16  # before that, a wrong clock or reset level may fit by chance


class SampleConsumer(typing.Protocol):
    """A monitor, as a domain sees it."""

    def feed(self, samples: Samples) -> None: ...
    def end_segment(self) -> None: ...


Consumer = TypeVar("Consumer", bound=SampleConsumer)


class TraceClocking:
    """The names of a trace's clocks and resets, the evidence on them, and the domains that use them."""

    def __init__(self, hierarchy: Hierarchy, conventions: Conventions, evidence: Evidence) -> None:
        self.evidence = evidence
        self.clock_names = ClockNames(hierarchy, conventions)
        self.reset_names = ResetNames(hierarchy, conventions)
        self.domains: dict[Domain[Any], Sequence[Expr]] = {}  # each with its handshake
        self._by_wires: dict[Hashable, list[Domain[Any]]] = {}
        self._time: int | None = None

    def __deepcopy__(self, _: object) -> TraceClocking:
        return self  # it belongs to the trace, not to a checker

    def aliases(self, handshake: Sequence[Expr]) -> list[Domain[Any]]:
        """The domains whose handshakes are on the same wires as this one, whatever their id codes."""
        if self._time != self.evidence.time:
            self._time, self._by_wires = self.evidence.time, {}
            for domain, own in self.domains.items():
                self._by_wires.setdefault(self._wires(own), []).append(domain)
        wires = self._wires(handshake)
        return self._by_wires[wires] if wires else []

    def _wires(self, handshake: Sequence[Expr]) -> frozenset[Hashable]:
        wires = self.evidence.wires
        return frozenset(wires.likeness(expr) for expr in handshake if wires.toggled(expr))


class ClockedSignals(NamedTuple):
    """The signals whose changes tell a monitor's clock and reset."""

    scopes: Sequence[Scope]
    stem: str
    valids: Sequence[Expr]  # or a machine's state
    answers: Sequence[Expr] = ()  # the other handshake signals, or a machine's inputs
    payload: Sequence[Expr] = ()  # enough of it to tell the clock where valid stands still
    flushes: Mapping[Signal, bool] = {}


class Clocking(NamedTuple):
    """The clock, the resets and the flushes of an interface."""

    clock: Clock | None
    resets: tuple[ResetLine, ...]
    flushes: tuple[ResetLine, ...]


class ClockingReport(NamedTuple):
    """The clocking that a monitor ran under, and what was amiss with it."""

    clock: Clock | None  # None if no candidate ever ticked
    resets: tuple[ResetLine, ...]
    flushes: tuple[ResetLine, ...]
    candidates: Sequence[Clock]
    ignored_resets: Sequence[Signal]  # their names make them its resets, but their values do not
    stayed_in_reset: bool
    hid_traffic: bool  # it was in use while its reset was unknown
    is_firm: bool  # the rest of the trace will not change it

    def obstacle(self, subject: str, verb: str = "checked") -> Diagnostic | None:
        """The reason why the monitor has seen nothing, or None if it could run."""
        if self.clock is None:
            tried = listed(clock.signals[0].path for clock in self.candidates)
            return Notice.NO_CLOCK(subject, verb=verb, tried=f" (tried {tried})" if tried else "")
        if self.stayed_in_reset:
            return Notice.ALWAYS_IN_RESET(subject, verb=verb, reset=condition_text(self.resets))
        return None


class Domain(Generic[Consumer]):
    """Feeds a monitor on its clock and under its reset. Those that are not given are chosen by the values."""

    def __init__(
        self,
        watched: ClockedSignals,
        trace: TraceClocking,
        new_monitor: Callable[[], Consumer],
        clock: Clock | None,
        reset: BoundSignal | None,
    ) -> None:
        self._watched, self._trace, self._new_monitor = watched, trace, new_monitor
        self._given, self._given_reset = clock, reset
        handshake = self._handshake = list(dict.fromkeys([*watched.valids, *watched.answers]))
        exprs = [*handshake, *watched.payload]
        self._ranks: dict[Clock, ClockRank] = {}
        if not self._given:
            own = {signal.wires for expr in exprs for signal in expr.signals}
            near = trace.clock_names.candidates(watched.scopes, watched.stem)
            self._ranks = {clock: rank for clock, rank in near.items() if clock.signals[0].wires not in own}
            trace.evidence.clocks.watch(self._ranks, exprs)
        self.clocks = [self._given] if self._given else list(self._ranks)
        lines = [*([] if reset else trace.reset_names.near(watched.scopes)), *watched.flushes]
        trace.evidence.resets.watch(lines, handshake)
        self._lines = ResetChoice(trace.evidence.resets, trace.reset_names, watched.valids, watched.answers)
        self.signals = [*lines, *(reset.expr.signals if reset else ())]
        self._has_ticked = False
        trace.domains[self] = handshake

    @cached_property
    def clocking(self) -> Clocking:
        return self._trace.evidence.decide(self._choose)

    @cached_property
    def monitor(self) -> Consumer:
        return self._new_monitor()

    @cached_property
    def reset(self) -> ResetWatch:
        return ResetWatch(self.clocking.resets)

    @cached_property
    def _flushes(self) -> list[LineWatch]:
        return list(map(LineWatch, self.clocking.flushes))

    @property
    def clock(self) -> Clock | None:
        """Its clock; None if no candidate ever ticked."""
        return self._given or (self.clocking.clock if self._has_ticked else None)

    def report(self) -> ClockingReport:
        chosen = {signal.wires for line in self.clocking.resets for signal in line.signal.expr.signals}
        hints = self._hints(self.clocking.clock)
        named = [] if self._given_reset else self._trace.reset_names.candidates(self._watched.scopes, hints)
        return ClockingReport(
            self.clock,
            self.reset.lines,
            self.clocking.flushes,
            candidates=self.clocks,
            ignored_resets=[signal for signal in named if signal.wires not in chosen],
            stayed_in_reset=self.reset.never_released,
            hid_traffic=self.reset.hid_traffic,
            is_firm=self._is_firm(named),
        )

    def _is_firm(self, named_resets: Sequence[Signal]) -> bool:
        """Whether there is enough evidence that the rest of the trace will not change its clocking."""
        if any(map(self._lines.is_held, named_resets)):
            return False
        has_one_clock = self._trace.evidence.clocks.tick_alike(self._ranks)
        is_plain = has_one_clock and all(map(self._lines.has_moved, named_resets))
        return is_plain or self._lines.requests >= _ENOUGH_REQUESTS

    def feed(self, view: BlockView) -> None:
        if clock := self.clocking.clock:
            self._has_ticked |= bool(len(view.edges[clock]))
            if view.block.starts_segment:
                self.monitor.end_segment()
            self.monitor.feed(self.samples(view))

    def samples(self, view: BlockView) -> Samples:
        """Sample the next block on its clock, with its reset and its flush as signals."""
        assert self.clocking.clock
        block, valid = view.block, view.changes(self._watched.valids[0])
        own = {
            RESET_SIGNAL.wires: self.reset.feed(view, valid),
            FLUSH_SIGNAL.wires: _any_asserted([watch.asserted(view, valid) for watch in self._flushes]),
        }
        edges = view.edges[self.clocking.clock]
        return Samples(lambda s: own[s.wires] if s.wires in own else block[s], edges, view.sampled_after)

    def _choose(self) -> Clocking:
        """Choose on the evidence so far. Either end may reset an interface, so its aliases' lines count."""
        clock, resets, flushes = own = self._own_clocking()
        aliases = self._trace.aliases(self._handshake)
        others = [alias._own_clocking() for alias in aliases if alias is not self]
        if not others:
            return own
        if not self._given_reset:
            hints, strange_words = self._hints(clock), self._trace.reset_names.strange_words
            theirs = (line for other in others for line in other.resets)
            fitting = (line for line in theirs if not strange_words(line.signal.label, hints))
            resets = self._joined(resets, fitting)
        flushes = self._joined(flushes, (line for other in others for line in other.flushes))
        return Clocking(clock, resets, flushes)

    def _joined(self, own: tuple[ResetLine, ...], theirs: Iterable[ResetLine]) -> tuple[ResetLine, ...]:
        """Add the aliases' lines that toggle and are new. If there are any, its own idle ones are dropped."""
        wires = self._trace.evidence.wires
        known = {wires.likeness(line.signal.expr) for line in own}
        added = {wires.likeness(line.signal.expr): line for line in theirs if wires.toggled(line.signal.expr)}
        new = [line for wire, line in added.items() if wire not in known]
        return (*(line for line in own if wires.toggled(line.signal.expr)), *new) if new else own

    def _own_clocking(self) -> Clocking:
        trace, watched = self._trace, self._watched
        clock = self._given or trace.evidence.clocks.choose(self._ranks, self._handshake, watched.payload)
        if given := self._given_reset:
            resets: tuple[ResetLine, ...] = (ResetLine(given._replace(expr=ex.nonzero(given.expr)), True),)
        else:
            resets = self._lines.resets(watched.scopes, self._hints(clock))
        return Clocking(clock, resets, self._lines.flushes(watched.flushes))

    def _hints(self, clock: Clock | None) -> list[str]:
        """The names that its reset may be named after: its stem, then its clock's."""
        signals = clock.signals if clock and clock.name else ()
        return [self._watched.stem, *(signal.name for signal in signals)]


class LineWatch:
    """Follows one reset or flush line from block to block."""

    def __init__(self, line: ResetLine) -> None:
        self.line = line
        self.was_released = False
        self.hid_traffic = False  # after its release it was unknown, while valid went on changing
        self.releases: Steps = NO_STEPS  # in the latest block

    def asserted(self, view: BlockView, valid: Changes) -> Changes:
        """Where it is asserted or unknown, since an unknown reset holds the design in reset."""
        steps, values = view.changes(self.line.signal.expr)
        high, low = values.is_true(), values.is_false()
        asserted, released = (high, low) if self.line.level else (low, high)
        if values.unknown is not None:
            is_lost = ~(high | low) & (np.logical_or.accumulate(released) | self.was_released)
            moves = valid.steps[~valid.values.is_unknown()[1:]]
            self.hid_traffic |= bool(is_lost[np.searchsorted(steps, moves, side="right")].any())
        self.was_released = self.was_released or bool(released.any())
        self.releases = steps[asserted[:-1] & released[1:]]
        return Changes.settled(steps, Logic(1, ~released))


class ResetWatch:
    """Tells when an interface is in reset. At first it is, until a reset is released or valid is known."""

    def __init__(self, lines: Sequence[ResetLine]) -> None:
        self._watches = list(map(LineWatch, lines))
        self._distinct = set(self._watches[:1])  # from the first line
        self._started = False

    @property
    def lines(self) -> tuple[ResetLine, ...]:
        """Its lines, without those that only repeated the first."""
        return tuple(watch.line for watch in self._watches if watch in self._distinct)

    @property
    def hid_traffic(self) -> bool:
        return any(watch.hid_traffic for watch in self._watches)

    @property
    def never_released(self) -> bool:
        return not all(watch.was_released for watch in self._watches)

    def feed(self, view: BlockView, valid: Changes) -> Changes:
        lines = {watch: watch.asserted(view, valid) for watch in self._watches}
        first = next(iter(lines.values()), None)
        distinct = [w for w, own in lines.items() if first and (own is first or not own.equals(first))]
        self._distinct.update(distinct)
        asserted = _any_asserted([lines[watch] for watch in distinct])
        return asserted if self._started else _any_asserted([asserted, self._before_start(valid)])

    def _before_start(self, valid: Changes) -> Changes:
        known = ~valid.values.is_unknown()
        events = [valid.steps[known[1:]], *(watch.releases for watch in self._watches)]
        starts = [steps[0] for steps in events if len(steps)]
        self._started = bool(known[0] or starts)
        if known[0] or not starts:
            return Changes(NO_STEPS, Logic(1, ~known[:1]))
        return Changes(np.array([min(starts)], np.int32), Logic(1, np.array([True, False])))


def _any_asserted(conditions: Sequence[Changes]) -> Changes:
    if len(conditions) <= 1:
        return conditions[0] if conditions else Changes(NO_STEPS, Logic(1, np.zeros(1, bool)))
    return combine(conditions, lambda parts: Logic(1, np.logical_or.reduce([part.value for part in parts])))
