"""What the checkers saw in one trace, before anything is decided about its strength."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from traceguard.binding.binding import Binding
from traceguard.binding.domain import ClockingReport
from traceguard.checks.recorder import Waveform
from traceguard.diagnostics import SUSPECT, VIOLATION, Diagnostic, Notice, level_of, weakest
from traceguard.options import Waiver
from traceguard.protocols.decoding.decoder import Decoder
from traceguard.protocols.decoding.phases import Exchange
from traceguard.protocols.traffic import Moment, Traffic, Wait
from traceguard.sva.tree import Assertion, Place
from traceguard.waves.changes import Times
from traceguard.waves.hierarchy.signals import Signal
from traceguard.waves.sampling import Clock

if TYPE_CHECKING:
    from traceguard.checks.flows.checker import FlowObservation
    from traceguard.checks.fsm.findings import MachineResult

Status = Literal["pass", "fail", "suspect", "warn", "vacuous", "unfinished"]
SEVERITY: tuple[Status, ...] = ("fail", "unfinished", "suspect", "warn", "pass", "vacuous")


class CheckKind(Enum):
    """What a rule is about. The first four are the values of a pack's `kind` attribute."""

    STABILITY = "hold"
    KNOWN = "known"
    RESET = "reset"
    WAIT = "wait"
    COVER = "cover"
    FLOW = "flow"
    MACHINE = "machine"
    OTHER = ""

    @staticmethod
    def of(assertion: Assertion) -> CheckKind:
        named = "cover" if assertion.is_cover else assertion.attributes.get("kind")
        return next((kind for kind in CheckKind if kind.value == named), CheckKind.OTHER)


class Reading(NamedTuple):
    """A signal's bits at the failing edge, and at the edge before if they were different there."""

    label: str
    old: str | None
    new: str


class Coincidence(NamedTuple):
    """A control signal, such as a branch, that is at one level with every failure of a stability rule."""

    signal: Signal
    level: int
    cycles_before: int
    compared: int  # failures, which may be only the first
    other_stalls: int  # the stalled cycles that kept the rule
    other_stalls_at_level: int


@dataclass
class Violation:
    """One failure of a rule, with the evidence for it."""

    rule: str
    interface: str
    cycle: int
    time: int
    start_cycle: int
    start_time: int
    blame: str
    summary: str  # the broken rule, in plain words
    readings: list[Reading] = field(default_factory=list)
    stalled_since: Moment | None = None
    is_environments_fault: bool = False
    raced: Sequence[Signal] = ()  # if a race explains it: the signals to sample after the edge
    coincidence: Coincidence | None = None
    race_sign: str | None = None  # what points to it, if not a ready that rose
    waveform: Waveform | None = None
    # What only one kind of check has to say: labelled lines for people, and fields for the JSON.
    facts: list[tuple[str, str]] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    terms: list[Place] = field(default_factory=list)  # of a user's assertion, those that failed

    @property
    def began(self) -> Moment:
        """The start of the stall that it is part of, or else of its attempt."""
        return self.stalled_since or Moment(self.start_cycle, self.start_time)

    @property
    def cycle_length(self) -> int:
        """The rough length of a cycle in ticks. A clock may be gated, or there may be none."""
        if self.waveform and len(cycles := self.waveform.cycles) > 1:
            return max(1, (self.waveform.times[-1] - self.waveform.times[0]) // (cycles[-1] - cycles[0]))
        return max(1, self.time // max(1, self.cycle))


class Period(NamedTuple):
    """The failures of a check from one time on, up to its next period."""

    start: int
    failures: int
    first: Violation


@dataclass(eq=False)
class Check:
    """The tally of one rule on one interface."""

    rule: str
    interface: str
    kind: CheckKind = CheckKind.OTHER
    triggered: int = 0
    failures: int = 0
    pending: int = 0
    first_violation: Violation | None = None
    oldest_pending: Moment | None = None
    is_unfinished: bool = False
    caveats: tuple[Diagnostic, ...] = ()  # why its failures may be no violations
    is_strict: bool = False  # a suspect fails the run
    is_firm: bool = True  # more of the trace could not weaken its failures
    is_assumption: bool = False
    blame: str | None = None  # the side that the rule binds
    place: Place | None = None
    signals: Sequence[Signal] = ()  # to show, if it is on no interface
    ends: Sequence[str] = ()  # the interfaces of a flow
    failed_cycles: Sequence[int] = ()  # the first few, of a pair's stability rule
    raced_failures: int = 0  # those for which ready rose in the stalled edge's own timestamp
    waived: int = 0  # failures that waivers cover
    waivers: Sequence[Waiver] = ()  # those that applied
    period_start: int = 0
    periods: Sequence[Period] = ()  # those with failures, if waivers split the trace

    def start_period(self, time: int) -> None:
        """Close the current period. The next failure is a `first_violation` again."""
        if self.first_violation:
            failures = self.failures - sum(period.failures for period in self.periods)
            self.periods = [*self.periods, Period(self.period_start, failures, self.first_violation)]
        self.period_start, self.first_violation = time, None

    def snapshot(self, **changes: Any) -> Check:
        """Return a copy that covers all periods so far. The original goes on counting."""
        whole = replace(self, **changes)
        whole.start_period(self.period_start)
        whole.first_violation = whole.periods[0].first if whole.periods else None
        return whole.amended()

    def amended(self, *caveats: Diagnostic | None, **changes: Any) -> Check:
        """Return a copy with more caveats and other changes. Its violation is copied too."""
        check = replace(self, **changes)
        check.caveats += tuple(filter(None, caveats))
        if first := check.first_violation:
            first = replace(first, facts=list(first.facts), details=dict(first.details))
            check.first_violation = replace(first, rule=check.rule, interface=check.interface)
        return check

    @property
    def caveat(self) -> Diagnostic | None:
        return weakest(self.caveats)

    @property
    def status(self) -> Status:
        if not self.failures and not self.is_unfinished:
            return "pass" if self.triggered else "vacuous"
        level = level_of(self.caveats, self.is_strict)
        if level is VIOLATION:
            return "fail" if self.failures else "unfinished"
        return "suspect" if level is SUSPECT and self.failures else "warn"

    @property
    def is_suspect(self) -> bool:
        """Whether it is a suspect, or would be one without `--strict`."""
        return bool(self.failures) and level_of(self.caveats, is_strict=False) is SUSPECT

    @property
    def urgency(self) -> tuple[int, int]:
        """A key that sorts the gravest first, and among those the earliest."""
        return SEVERITY.index(self.status), self.first_violation.time if self.first_violation else 0


@dataclass
class InterfaceObservation:
    """What the monitor of one binding saw."""

    binding: Binding
    clocking: ClockingReport
    checks: list[Check]
    traffic: Traffic
    waits: list[Wait]
    decoder: Decoder | None
    flushed_a_stall: bool
    starts_in_mid_traffic: bool
    exchange: Exchange | None = None  # of a clockless protocol
    next_edge_violations: Sequence[Violation] = ()  # that one more edge would find

    @property
    def stability_failures(self) -> int:
        return sum(check.failures for check in self.checks if check.kind is CheckKind.STABILITY)


class Clash(NamedTuple):
    """The edges of a clock in whose own sample a pin analyser saw a signal change."""

    clock: Clock
    signal: Signal
    moments: Times  # a row of cycles, and a row of their times


@dataclass
class Observations:
    """What one checker saw, or all of them together."""

    interfaces: list[InterfaceObservation] = field(default_factory=list)
    flows: list[list[FlowObservation]] = field(default_factory=list)  # each with its rivals
    checks: list[Check] = field(default_factory=list)  # of the user's assertions and machines
    machines: list[MachineResult] = field(default_factory=list)
    clashes: list[Clash] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    errors: list[Diagnostic] = field(default_factory=list)  # what was asked for could not be checked
    cycles: list[tuple[str, int]] = field(default_factory=list)  # of each clock that ticked

    @staticmethod
    def joined(parts: Sequence[Observations]) -> Observations:
        names = vars(Observations())
        return Observations(*([item for part in parts for item in vars(part)[name]] for name in names))


def end_warning(violation: Violation) -> Diagnostic:
    """Make the warning for a violation that one more edge would have shown."""
    if changed := [reading.label for reading in violation.readings if reading.old is not None]:
        return Notice.CHANGED_AT_END(violation.interface, rule=violation.rule, signals=changed)
    return Notice.FAILS_AT_END(violation.interface, rule=violation.rule, summary=violation.summary)
