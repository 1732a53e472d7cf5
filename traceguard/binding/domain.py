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
    """The names of a trace's clocks and resets, and the evidence on them."""

    def __init__(self, hierarchy: Hierarchy, conventions: Conventions, evidence: Evidence) -> None:
        self.evidence, self.aliases = evidence, Aliases(evidence)
        self.clock_names, self.reset_names = (
            ClockNames(hierarchy, conventions),
            ResetNames(hierarchy, conventions),
        )

    def __deepcopy__(self, _: object) -> TraceClocking:
        return self  # it belongs to the trace, not to a checker


class ClockedSignals(NamedTuple):
    """The signals whose changes tell a monitor's clock and reset."""

    scopes: Sequence[Scope]
    stem: str
    valids: Sequence[Expr]  # or a machine's state
    answers: Sequence[Expr] = ()  # the other handshake signals, or a machine's inputs
    payload: Sequence[Expr] = ()  # enough of it to tell the clock where valid stands still
    flushes: Mapping[Signal, bool] = {}


class Aliases:
    """Finds the domains whose handshakes are one set of wires, whatever their id codes."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._domains: dict[Domain[Any], ClockedSignals] = {}
        self._by_wires: dict[Hashable, list[Domain[Any]]] = {}
        self._time: int | None = None

    def add(self, domain: Domain[Any], watched: ClockedSignals) -> None:
        self._domains[domain] = watched

    def of(self, watched: ClockedSignals) -> list[Domain[Any]]:
        if self._time != self._evidence.time:
            self._time, self._by_wires = self._evidence.time, {}
            for domain, own in self._domains.items():
                self._by_wires.setdefault(self._wires(own), []).append(domain)
        wires = self._wires(watched)
        return self._by_wires[wires] if wires else []

    def _wires(self, watched: ClockedSignals) -> frozenset[Hashable]:
        wires = self._evidence.wires
        return frozenset(wires.likeness(e) for e in (*watched.valids, *watched.answers) if wires.toggled(e))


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
        """Why the monitor has seen nothing."""
        if self.clock is None:
            tried = listed(clock.signals[0].path for clock in self.candidates)
            return Notice.NO_CLOCK(subject, verb=verb, tried=f" (tried {tried})" if tried else "")
        is_stuck = self.stayed_in_reset
        return (
            Notice.ALWAYS_IN_RESET(subject, verb=verb, reset=condition_text(self.resets))
            if is_stuck
            else None
        )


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
        trace.aliases.add(self, watched)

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
        ignored = [signal for signal in self._named_resets() if signal.wires not in chosen]
        reset, flushes = self.reset, self.clocking.flushes
        return ClockingReport(
            self.clock,
            reset.lines,
            flushes,
            self.clocks,
            ignored,
            reset.never_released,
            reset.hid_traffic,
            self._is_firm(),
        )

    def _is_firm(self) -> bool:
        """Whether there is enough evidence that the rest of the trace will not change its clocking."""
        named = self._named_resets()
        if any(map(self._lines.is_held, named)):
            return False
        is_plain = self._trace.evidence.clocks.tick_alike(self._ranks) and all(
            map(self._lines.has_moved, named)
        )
        return is_plain or self._lines.requests >= _ENOUGH_REQUESTS

    def feed(self, view: BlockView) -> None:
        if clock := self.clocking.clock:
            self._has_ticked |= bool(len(view.edges[clock]))
            if view.block.starts_segment:
                self.monitor.end_segment()
            self.monitor.feed(self.samples(view))

    def samples(self, view: BlockView) -> Samples:
        """The next block on its clock."""
        assert self.clocking.clock
        block, valid = view.block, view.changes(self._watched.valids[0])
        own = {
            RESET_SIGNAL.wires: self.reset.feed(view, valid),
            FLUSH_SIGNAL.wires: any_asserted([watch.asserted(view, valid) for watch in self._flushes]),
        }
        return Samples(
            lambda signal: own[signal.wires] if signal.wires in own else block[signal],
            view.edges[self.clocking.clock],
            view.sampled_after,
        )

    def _choose(self) -> Clocking:
        """Its clocking on the evidence so far. Either end may reset it, so its aliases' lines count too."""
        clock, resets, flushes = self._own_clocking()
        if not (
            others := [
                alias._own_clocking() for alias in self._trace.aliases.of(self._watched) if alias is not self
            ]
        ):
            return Clocking(clock, resets, flushes)
        wires = self._trace.evidence.wires

        def joined(own: tuple[ResetLine, ...], theirs: Iterable[ResetLine]) -> tuple[ResetLine, ...]:
            known = {wires.likeness(line.signal.expr) for line in own}
            added = {
                wires.likeness(line.signal.expr): line for line in theirs if wires.toggled(line.signal.expr)
            }
            if not (new := [line for wire, line in added.items() if wire not in known]):
                return own
            return *(line for line in own if wires.toggled(line.signal.expr)), *new

        if not self._given_reset:
            hints, theirs = self._hints(clock), (line for other in others for line in other.resets)
            resets = joined(
                resets,
                (
                    line
                    for line in theirs
                    if not self._trace.reset_names.strange_words(line.signal.label, hints)
                ),
            )
        return Clocking(clock, resets, joined(flushes, (line for other in others for line in other.flushes)))

    def _own_clocking(self) -> Clocking:
        trace, watched = self._trace, self._watched
        clock = self._given or trace.evidence.clocks.choose(self._ranks, self._handshake, watched.payload)
        if given := self._given_reset:
            resets: tuple[ResetLine, ...] = (ResetLine(given._replace(expr=ex.nonzero(given.expr)), True),)
        else:
            resets = self._lines.resets(watched.scopes, self._hints(clock))
        return Clocking(clock, resets, self._lines.flushes(watched.flushes))

    def _hints(self, clock: Clock | None) -> list[str]:
        return [
            self._watched.stem,
            *(signal.name for signal in (clock.signals if clock and clock.name else ())),
        ]

    def _named_resets(self) -> list[Signal]:
        names, hints = self._trace.reset_names, self._hints(self.clocking.clock)
        return [] if self._given_reset else names.candidates(self._watched.scopes, hints)


class LineWatch:
    """Follows one line from block to block."""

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
    """When an interface is in reset. It also is until reset is first released or valid is first known."""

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
        distinct = [
            watch for watch, own in lines.items() if first and (own is first or not own.equals(first))
        ]
        self._distinct.update(distinct)
        asserted = any_asserted([lines[watch] for watch in distinct])
        return asserted if self._started else any_asserted([asserted, self._before_start(valid)])

    def _before_start(self, valid: Changes) -> Changes:
        known = ~valid.values.is_unknown()
        starts = [
            step
            for steps in (valid.steps[known[1:]], *(watch.releases for watch in self._watches))
            for step in steps[:1]
        ]
        self._started = bool(known[0] or starts)
        if known[0] or not starts:
            return Changes(NO_STEPS, Logic(1, ~known[:1]))
        return Changes(np.array([min(starts)], np.int32), Logic(1, np.array([True, False])))


def any_asserted(conditions: Sequence[Changes]) -> Changes:
    if len(conditions) <= 1:
        return conditions[0] if conditions else Changes(NO_STEPS, Logic(1, np.zeros(1, bool)))
    return combine(conditions, lambda parts: Logic(1, np.logical_or.reduce([part.value for part in parts])))
