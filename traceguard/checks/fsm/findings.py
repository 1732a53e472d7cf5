"""What replaying one machine on one trace found."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from traceguard.binding.reset_fit import ResetLine, condition_text
from traceguard.protocols.traffic import Moment
from traceguard.waves.sampling import Clock

if TYPE_CHECKING:
    from traceguard.checks.fsm.table import Machine

Kind = Literal["missing", "wrong", "spurious", "illegal", "unexpected"]


class Divergence(NamedTuple):
    """A way in which the design differs from the table. A state is None where the trace does not tell it."""

    kind: Kind
    state: str | None
    event: str | None
    expected: str | None
    actual: str | None
    arc: int | None = None  # the golden arc that applied, as a place in `Machine.arcs`
    by_outputs: bool = False

    @property
    def is_of_reset(self) -> bool:
        return self.state is None and self.expected is not None

    def __str__(self) -> str:
        """Word the difference as a fix to make."""
        state, expected, actual = self.state, self.expected, self.actual or "another state"
        if self.kind == "unexpected":
            return f"{self.event} came in {state or 'a state'}, which has no arc for it"
        if self.kind == "illegal":
            actual = "outputs that fit no state" if self.by_outputs else f"{actual}, which is no state"
        if self.is_of_reset:
            return f"after reset the design shows {actual}; it should be in {expected}"
        if state is None:
            reason = "" if self.kind == "illegal" else ", where no state that fits the cycles before leads"
            return f"the design shows {actual}{reason}"
        cause = f"in {state} on {self.event}" if self.event else f"in {state} with no event"
        verb = "showed the outputs of" if self.by_outputs else "went to"
        match self.kind:
            case "missing":
                verb = "kept the outputs of" if self.by_outputs else "stayed in"
                return f"{cause} the design {verb} {state}; the arc {state} -> {expected} is missing"
            case "wrong":
                return f"{cause} the design {verb} {actual}; the arc should be {state} -> {expected}"
            case "spurious":
                return f"{cause} the design {verb} {actual}; it should have stayed in {state}"
        verb = "showed" if self.by_outputs else "went to"
        return f"{cause} the design {verb} {actual}; it should be in {expected}"

    def as_json(self) -> dict[str, Any]:
        fields = ("state", "event", "expected", "actual")
        return {field: getattr(self, field) for field in fields} | {"arc": self.kind}


@dataclass
class FaultyArc:
    divergence: Divergence
    count: int
    first: Moment
    key: str | None  # of the first


@dataclass
class MachineResult:
    """The arcs that one machine took in one trace, and those that the design got wrong."""

    machine: Machine
    scope: str
    clock: Clock
    resets: Sequence[ResetLine]
    checked_by: Literal["state", "outputs"]
    taken: list[int]  # for each of the machine's arcs
    faulty: list[FaultyArc]  # earliest first

    def as_json(self) -> dict[str, Any]:
        failures = [0] * len(self.taken)
        for fault in self.faulty:
            if fault.divergence.arc is not None:
                failures[fault.divergence.arc] += fault.count
        return {
            "name": self.machine.name,
            "scope": self.scope,
            "clock": self.clock.name,
            "reset": condition_text(self.resets),
            "checked_by": self.checked_by,
            "states": self.machine.names,
            "initial": self.machine.initial,
            "arcs": [
                {"from": arc.source, "on": arc.event, "when": arc.guard and arc.guard.text, "to": arc.target}
                | {"taken": taken, "failures": failed}
                for arc, taken, failed in zip(self.machine.arcs, self.taken, failures, strict=True)
            ],
            "faulty_arcs": [
                fault.divergence.as_json()
                | {"count": fault.count, **fault.first._asdict(), "key": fault.key}
                | {"message": str(fault.divergence)}
                for fault in self.faulty
            ],
        }
