"""Run a monitor on the clock and under the reset that the values call for."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from traceguard.binding.candidate import Probe
from traceguard.binding.clears import ClearNames
from traceguard.binding.clocks import ClockNames, ClockRank
from traceguard.binding.evidence import Evidence
from traceguard.binding.in_reset import LineWatch, ResetWatch, any_asserted
from traceguard.binding.reset_fit import Line, ResetChoice
from traceguard.binding.resets import ResetNames, strange_words
from traceguard.binding.view import View
from traceguard.errors import listed
from traceguard.sva import expr as ex
from traceguard.sva.evaluator import Samples
from traceguard.sva.expr import Expr
from traceguard.waves.paths import Scope
from traceguard.waves.sampling import EVERY_SAMPLE, Clock
from traceguard.waves.signals import Signal
from traceguard.waves.source import Source

_RESET_SIGNAL = Signal("reset", (), "reset", 1, wires=(-1,))
IN_RESET = ex.of_signal(_RESET_SIGNAL)  # what a monitor reads to know that it is in reset
_CLEAR_SIGNAL = Signal("clear", (), "clear", 1, wires=(-2,))
IS_CLEARED = ex.of_signal(_CLEAR_SIGNAL)  # and that one of its subject's clears is active

_ENOUGH_REQUESTS = 16  # before that, a wrong clock or reset level may fit by chance


class Monitor(Protocol):
    def feed(self, samples: Samples) -> None: ...
    def end_segment(self) -> None: ...


AnyMonitor = TypeVar("AnyMonitor", bound=Monitor)


class Timing:
    """The clocks and resets of a trace, the evidence on them, and the user's choice among them."""

    def __init__(self, source: Source, evidence: Evidence, clock: Clock | None, reset: Probe | None) -> None:
        self.clock = EVERY_SAMPLE if source.one_step_per_cycle else clock
        self.reset = reset
        self.hierarchy, self.evidence = source.hierarchy, evidence
        self.aliases = Aliases(evidence)
        self.clock_names = ClockNames(source.hierarchy)
        self.reset_names = ResetNames(source.hierarchy)
        self.clear_names = ClearNames(source.hierarchy)

    def __deepcopy__(self, _: object) -> Timing:
        return self  # it belongs to the trace, not to a checker


class Subject(NamedTuple):
    """What a monitor watches."""

    scopes: Sequence[Scope]
    stem: str
    valids: Sequence[Expr]  # or a machine's state
    answers: Sequence[Expr] = ()  # the other handshake signals, or a machine's inputs
    payload: Sequence[Expr] = ()  # enough of it to tell the clock where valid stands still
    clears: Mapping[Signal, bool] = {}


class Aliases:
    """Finds the domains whose handshakes are one set of wires, whatever their id codes."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._subjects: dict[Domain[Any], Subject] = {}
        self._by_wires: dict[Hashable, list[Domain[Any]]] = {}
        self._time: int | None = None

    def add(self, domain: Domain[Any], subject: Subject) -> None:
        self._subjects[domain] = subject

    def of(self, subject: Subject) -> list[Domain[Any]]:
        if self._time != self._evidence.time:
            self._time, self._by_wires = self._evidence.time, {}
            for domain, own in self._subjects.items():
                self._by_wires.setdefault(self._wires(own), []).append(domain)
        wires = self._wires(subject)
        return self._by_wires[wires] if wires else []

    def _wires(self, subject: Subject) -> frozenset[Hashable]:
        wires = self._evidence.wires
        return frozenset(wires.likeness(e) for e in (*subject.valids, *subject.answers) if wires.toggled(e))


class Clocking(NamedTuple):
    """The clock, the resets and the flushes of an interface."""

    clock: Clock | None
    resets: tuple[Line, ...]
    clears: tuple[Line, ...]


class Domain(Generic[AnyMonitor]):
    """A monitor with its clocking, which is decided when the first block has been seen."""

    def __init__(
        self,
        subject: Subject,
        timing: Timing,
        new_monitor: Callable[[], AnyMonitor],
        clock: Clock | None = None,
    ) -> None:
        self._subject, self._timing, self._new_monitor = subject, timing, new_monitor
        self._given = clock or timing.clock
        handshake = self._handshake = list(dict.fromkeys([*subject.valids, *subject.answers]))
        exprs = [*handshake, *subject.payload]
        self._ranks: dict[Clock, ClockRank] = {}
        if not self._given:
            own = {signal.wires for expr in exprs for signal in expr.signals}
            near = timing.clock_names.candidates(subject.scopes, subject.stem)
            self._ranks = {clock: rank for clock, rank in near.items() if clock.signals[0].wires not in own}
            timing.evidence.clocks.watch(list(self._ranks), exprs)
        self.clocks = [self._given] if self._given else list(self._ranks)
        lines = [*([] if timing.reset else timing.reset_names.near(subject.scopes)), *subject.clears]
        timing.evidence.resets.watch(lines, handshake)
        self._lines = ResetChoice(timing.evidence.resets, subject.valids, subject.answers)
        self.signals = [*lines, *(timing.reset.expr.signals if timing.reset else ())]
        self._has_ticked = False
        timing.aliases.add(self, subject)

    @cached_property
    def clocking(self) -> Clocking:
        return self._timing.evidence.decide(self._choose)

    @cached_property
    def monitor(self) -> AnyMonitor:
        return self._new_monitor()

    @cached_property
    def reset(self) -> ResetWatch:
        return ResetWatch(self.clocking.resets)

    @cached_property
    def _clears(self) -> list[LineWatch]:
        return list(map(LineWatch, self.clocking.clears))

    @property
    def clock(self) -> Clock | None:
        """None if no candidate ever ticked."""
        return self._given or (self.clocking.clock if self._has_ticked else None)

    @property
    def obstacle(self) -> str | None:
        """Why the monitor has seen nothing, and what to try."""
        if self.clock is None:
            tried = listed(clock.signals[0].path for clock in self.clocks)
            return f"no clock ticks for it{f' (tried {tried})' if tried else ''}. Name one with --clock."
        if self.reset.never_released:
            return (
                f"it is in reset ({self.reset.text}) throughout. "
                "If that is wrong, give the condition that is true in reset with --reset."
            )
        return None

    @property
    def is_firm(self) -> bool:
        """Whether there is enough evidence that the rest of the trace will not change its clocking."""
        named = self._named_resets()
        if any(map(self._lines.is_held, named)):
            return False
        is_plain = self._timing.evidence.clocks.tick_alike(self._ranks) and all(
            map(self._lines.has_moved, named)
        )
        return is_plain or self._lines.requests >= _ENOUGH_REQUESTS

    @property
    def ignored_resets(self) -> list[Signal]:
        """The lines whose names make them its resets, but whose values do not."""
        chosen = {signal.wires for line in self.clocking.resets for signal in line.probe.expr.signals}
        return [signal for signal in self._named_resets() if signal.wires not in chosen]

    def feed(self, view: View) -> None:
        if clock := self.clocking.clock:
            self._has_ticked |= bool(len(view.edges[clock]))
            if view.block.starts_segment:
                self.monitor.end_segment()
            self.monitor.feed(self.samples(view))

    def samples(self, view: View) -> Samples:
        """The next block on its clock."""
        assert self.clocking.clock
        block, valid = view.block, view.changes(self._subject.valids[0])
        own = {
            _RESET_SIGNAL.wires: self.reset.feed(view, valid),
            _CLEAR_SIGNAL.wires: any_asserted([watch.asserted(view, valid) for watch in self._clears]),
        }
        return Samples(
            lambda signal: own[signal.wires] if signal.wires in own else block[signal],
            view.edges[self.clocking.clock],
            view.sampled_after,
        )

    def _choose(self) -> Clocking:
        """Either end may reset an interface, so the lines that its aliases see count too."""
        clock, resets, clears = self._own_clocking()
        if not (
            others := [
                alias._own_clocking() for alias in self._timing.aliases.of(self._subject) if alias is not self
            ]
        ):
            return Clocking(clock, resets, clears)
        wires = self._timing.evidence.wires

        def joined(own: tuple[Line, ...], theirs: Iterable[Line]) -> tuple[Line, ...]:
            known = {wires.likeness(line.probe.expr) for line in own}
            added = {
                wires.likeness(line.probe.expr): line for line in theirs if wires.toggled(line.probe.expr)
            }
            if not (new := [line for wire, line in added.items() if wire not in known]):
                return own
            return *(line for line in own if wires.toggled(line.probe.expr)), *new

        if not self._timing.reset:
            hints, theirs = self._hints(clock), (line for other in others for line in other.resets)
            resets = joined(resets, (line for line in theirs if not strange_words(line.probe.label, hints)))
        return Clocking(clock, resets, joined(clears, (line for other in others for line in other.clears)))

    def _own_clocking(self) -> Clocking:
        timing, subject = self._timing, self._subject
        clock = self._given or timing.evidence.clocks.choose(self._ranks, self._handshake, subject.payload)
        if timing.reset:
            resets: tuple[Line, ...] = (
                Line(timing.reset._replace(expr=ex.nonzero(timing.reset.expr)), True),
            )
        else:
            resets = self._lines.resets(timing.reset_names, subject.scopes, self._hints(clock))
        return Clocking(clock, resets, self._lines.flushes(subject.clears))

    def _hints(self, clock: Clock | None) -> list[str]:
        return [
            self._subject.stem,
            *(signal.name for signal in (clock.signals if clock and clock.name else ())),
        ]

    def _named_resets(self) -> list[Signal]:
        names, hints = self._timing.reset_names, self._hints(self.clocking.clock)
        return [] if self._timing.reset else names.candidates(self._subject.scopes, hints)
