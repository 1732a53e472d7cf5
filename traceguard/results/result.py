"""What checking one trace found."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

from traceguard.binding.binding import BoundSignal
from traceguard.binding.reset_fit import ResetLine
from traceguard.checks.observations import Check, Violation
from traceguard.diagnostics import Diagnostic, Level
from traceguard.options import Waiver
from traceguard.protocols.traffic import InFlight, Traffic, Wait
from traceguard.waves.hierarchy.paths import Scope
from traceguard.waves.hierarchy.signals import Signal
from traceguard.waves.sampling import Clock
from traceguard.waves.source import Timescale
from traceguard.waves.windows import Windows

if TYPE_CHECKING:
    from traceguard.checks.flows.checker import FlowResult
    from traceguard.checks.fsm.findings import MachineResult


@dataclass
class Interface:
    """An interface that was checked, under all its names."""

    name: str
    aliases: list[str]
    protocol: str
    scopes: Sequence[Scope]
    clock: Clock | None
    resets: Sequence[ResetLine]
    flushes: Sequence[ResetLine]  # while one is asserted, stability is not checked
    signals: dict[str, list[BoundSignal]]  # by role
    traffic: Traffic
    lacks_payload: bool = False

    @property
    def names(self) -> list[str]:
        return [self.name, *self.aliases]

    @property
    def clock_name(self) -> str | None:
        """The name of its clock, or None if it has no clock signal, as in a capture."""
        return self.clock.name if self.clock else None

    @property
    def bound(self) -> list[BoundSignal]:
        """The signals of all its roles."""
        return [signal for own in self.signals.values() for signal in own]

    @property
    def wires(self) -> list[Signal]:
        """The trace's signals that its roles read."""
        return list(dict.fromkeys(wire for signal in self.bound for wire in signal.expr.signals))

    @property
    def reset_wires(self) -> list[Signal]:
        return [signal for line in self.resets for signal in line.signal.expr.signals]


@dataclass
class TraceResult:
    """The findings of one trace. It holds no binding, so that a worker can send it back."""

    file: str
    timescale: Timescale | None = None
    interfaces: list[Interface] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    machines: list[MachineResult] = field(default_factory=list)
    flows: list[FlowResult] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    waits: list[Wait] = field(default_factory=list)  # that have not ended when the trace does
    in_flight: list[InFlight] = field(default_factory=list)
    used_waivers: list[Waiver] = field(default_factory=list)  # of diagnostics
    error: str | None = None
    truncation: str | None = None  # how the file shows that it is incomplete
    cycles: dict[str, int] = field(default_factory=dict)  # of each clock that ticked
    windows: Windows | None = None  # of an on-chip analyser
    stamp: tuple[int, int] | None = None  # of a file that can be read again

    def at_level(self, level: Level) -> list[Diagnostic]:
        return [each for each in self.diagnostics if each.code.level is level]

    def interfaces_of(self, violation: Violation) -> list[Interface]:
        """The interface that a violation is on, or the ends of its flow, source first."""
        names = self.check_of(violation).ends or [violation.interface]
        return [found for name in names for found in self.interfaces if name in found.names]

    @property
    def timescale_text(self) -> str | None:
        return str(self.timescale) if self.timescale else None

    def check_of(self, violation: Violation) -> Check:
        return next(check for check in self.checks if check.first_violation is violation)

    def has_interface(self, name: str) -> bool:
        """Whether a check's subject is an interface, and not a scope or a flow."""
        return any(interface.name == name for interface in self.interfaces)

    @property
    def violations(self) -> list[Violation]:
        """The first violation of each failing check, earliest first."""
        found = [check.first_violation for check in self.checks if check.status == "fail"]
        return sorted(filter(None, found), key=lambda violation: (violation.time, violation.start_time))

    @property
    def first_violation(self) -> Violation | None:
        return next(iter(self.violations), None)

    @property
    def suspects(self) -> list[Violation]:
        """The first failure of each suspect check, by time. Those that a control explains come last."""
        found = [check.first_violation for check in self.checks if check.is_suspect]
        return sorted(filter(None, found), key=lambda v: (bool(v.coincidence), v.time, v.start_time))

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

    def with_context(self, context: int) -> TraceResult:
        """A copy whose waveforms have only so many cycles on each side."""
        checks = [check.amended() for check in self.checks]
        for violation in filter(None, (check.first_violation for check in checks)):
            violation.waveform = violation.waveform and violation.waveform.narrowed(context)
        return replace(self, checks=checks)
