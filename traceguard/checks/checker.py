"""What every kind of check offers to the one pass over a trace."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection

from traceguard.binding.view import View
from traceguard.checks.results import TraceResult, Violation
from traceguard.errors import listed
from traceguard.waves.sampling import Clock
from traceguard.waves.signals import Signal


class Checker(ABC):
    signals: list[Signal]  # all that it will read
    clocks: list[Clock]
    only_compared: Collection[Signal] = ()  # with their own earlier values, so their radix is of no account

    @abstractmethod
    def feed(self, view: View) -> None:
        """Take the next block."""

    @abstractmethod
    def finish(self, result: TraceResult, next_edge: View | None) -> None:
        """Add what was found. `next_edge` holds the final values, and an edge of each clock still running."""

    def so_far(self, result: TraceResult) -> None:
        """Add what has been found up to now. More blocks will follow."""
        self.finish(result, None)

    def follow_ups(self) -> list[Checker]:
        """Checkers that add to what `finish` found, if the trace can be read again."""
        return []

    def start_period(self, time: int) -> None:  # noqa: B027 - some checkers have no checks
        """Count the failures from this time on apart from the earlier ones: see `Check.periods`."""


def next_edge_warning(violation: Violation) -> str:
    changed = [reading.label for reading in violation.readings if reading.old is not None]
    cause = f"{listed(changed)} changed after the last edge" if changed else violation.summary
    return (
        f"The trace ends one edge before {violation.rule} would fail on {violation.interface}: {cause}. "
        "Run the simulation a cycle longer."
    )
