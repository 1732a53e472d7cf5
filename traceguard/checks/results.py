"""What checking one trace found."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from traceguard.binding.caveats import Caveat, Skipped, Strength, strength_of, weakest
from traceguard.checks.options import Waiver
from traceguard.checks.recorder import Waveform
from traceguard.checks.traffic import InFlight, Traffic, Wait
from traceguard.sva.tree import Place
from traceguard.waves.source import Timescale
from traceguard.waves.windows import Windows

if TYPE_CHECKING:
    from traceguard.checks.machines.findings import MachineResult

Status = Literal["pass", "fail", "suspect", "warn", "vacuous", "unfinished"]
SEVERITY: tuple[Status, ...] = ("fail", "unfinished", "suspect", "warn", "pass", "vacuous")


class Moment(NamedTuple):
    cycle: int
    time: int


class Reading(NamedTuple):
    """A signal's bits at the failing edge, and at the edge before if they were different there."""

    label: str
    old: str | None
    new: str


@dataclass
class Violation:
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
    cure: str | None = None  # for a race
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


class Period(NamedTuple):
    """The failures of a check from one time on, up to its next period."""

    start: int
    failures: int
    first: Violation


@dataclass(eq=False)
class Check:
    """One rule on one interface."""

    rule: str
    interface: str
    triggered: int = 0
    failures: int = 0
    pending: int = 0
    first_violation: Violation | None = None
    oldest_pending: Moment | None = None
    is_unfinished: bool = False
    caveat: Caveat | None = None  # why its failures are no violations
    is_strict: bool = False  # a suspect fails the run
    is_firm: bool = True  # more of the trace could not weaken its failures
    kind: str | None = None  # hold, known, reset or wait, as the pack says; or cover, flow or machine
    is_assumption: bool = False
    place: Place | None = None
    waived: int = 0  # failures that waivers cover
    waivers: list[Waiver] = field(default_factory=list)  # those that applied
    period_start: int = 0
    periods: list[Period] = field(default_factory=list)  # those with failures, if waivers split the trace

    def weaken(self, *caveats: Caveat | None) -> None:
        self.caveat = weakest([self.caveat, *caveats])

    def start_period(self, time: int) -> None:
        """Close the current period. The next failure is a `first_violation` again."""
        if self.first_violation:
            failures = self.failures - sum(period.failures for period in self.periods)
            self.periods = [*self.periods, Period(self.period_start, failures, self.first_violation)]
        self.period_start, self.first_violation = time, None

    def copy(self, **changes: Any) -> Check:
        """The tally of all periods so far, which a report may amend while this one goes on counting."""
        whole = replace(self, waivers=[], **changes)
        whole.start_period(self.period_start)
        if whole.periods:
            first = whole.periods[0].first
            whole.first_violation = replace(first, facts=list(first.facts), details=dict(first.details))
        return whole

    @property
    def status(self) -> Status:
        if not self.failures and not self.is_unfinished:
            return "pass" if self.triggered else "vacuous"
        strength = strength_of(self.caveat, self.is_strict)
        if strength is Strength.VIOLATION:
            return "fail" if self.failures else "unfinished"
        return "suspect" if strength is Strength.SUSPECT and self.failures else "warn"

    @property
    def is_suspect(self) -> bool:
        """Whether it is a suspect, or would be one without `--strict`."""
        return bool(self.failures) and strength_of(self.caveat, is_strict=False) is Strength.SUSPECT

    @property
    def urgency(self) -> tuple[int, int]:
        """Sorts the gravest first, and among those the earliest."""
        return SEVERITY.index(self.status), self.first_violation.time if self.first_violation else 0


@dataclass
class Interface:
    name: str
    aliases: list[str]
    protocol: str
    clock: str | None
    reset: str | None  # true while in reset
    signals: dict[str, str]
    transfers: int
    stalls: int = 0  # cycles in which it waited
    stalled_since: Moment | None = None  # if it still waits when the trace ends
    lacks_payload: bool = False
    clears: list[str] = field(default_factory=list)  # while one is true, its hold rules pause
    traffic: Traffic = field(default_factory=Traffic)


@dataclass
class TraceResult:
    file: str
    timescale: Timescale | None = None
    interfaces: list[Interface] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    machines: list[MachineResult] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # worth knowing, though nothing is wrong
    skipped: list[Skipped] = field(default_factory=list)  # names that looked like a handshake's or a reset's
    waits: list[Wait] = field(default_factory=list)  # that have not ended when the trace does
    in_flight: list[InFlight] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)  # JSON fields that only one kind of check has
    error: str | None = None
    cut_short: str | None = None  # how the file shows that it is incomplete
    cycles: dict[str, int] = field(default_factory=dict)  # of each clock that ticked
    windows: Windows | None = None  # of an on-chip analyser
    stamp: tuple[int, int] | None = None  # of a file that can be read again

    @property
    def timescale_text(self) -> str | None:
        return str(self.timescale) if self.timescale else None

    def check_of(self, violation: Violation) -> Check:
        return next(check for check in self.checks if check.first_violation is violation)

    def has_interface(self, name: str) -> bool:
        """A check may also be on a scope or a flow."""
        return any(interface.name == name for interface in self.interfaces)

    @property
    def violations(self) -> list[Violation]:
        """The first of each failing check, earliest first."""
        found = [check.first_violation for check in self.checks if check.status == "fail"]
        return sorted(filter(None, found), key=lambda violation: (violation.time, violation.start_time))

    @property
    def first_violation(self) -> Violation | None:
        return next(iter(self.violations), None)

    @property
    def suspects(self) -> list[Violation]:
        """The first of each suspect check. The earliest come first, unless a control signal explains them."""
        found = [check.first_violation for check in self.checks if check.is_suspect]
        return sorted(
            filter(None, found), key=lambda v: ("coincides_with" in v.details, v.time, v.start_time)
        )

    @property
    def first_finding(self) -> Violation | None:
        """What a report leads with: the first violation, or else the likeliest suspect."""
        return self.first_violation or next(iter(self.suspects), None)

    @property
    def verdict(self) -> Literal["pass", "suspect", "fail", "error"]:
        """The status, except that a pass with a suspect is not called a pass."""
        return "suspect" if self.status == "pass" and self.suspects else self.status

    @property
    def status(self) -> Literal["pass", "fail", "error"]:
        if self.error:
            return "error"
        return "fail" if any(check.status in ("fail", "unfinished") for check in self.checks) else "pass"
