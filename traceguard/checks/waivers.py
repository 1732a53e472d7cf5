"""Findings that the user has accepted, and rules whose severity they have changed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePath
from typing import NamedTuple

from traceguard.checks.options import Waiver
from traceguard.checks.results import Check, TraceResult, Violation
from traceguard.waves.source import Timescale, parse_time

_NEVER = 1 << 63


class _Period(NamedTuple):
    """What one check found between two ends of waived ranges."""

    start: int
    failures: int
    first: Violation | None


def fits(name: str, pattern: str) -> bool:
    """`*` and `?` are wild. Brackets are not, since lanes and generate loops have them."""
    return fnmatchcase(name, pattern.replace("[", "[[]"))


class Ledger:
    """The pass pauses at each end of a waived range, so that every failure falls wholly in or out of it."""

    def __init__(self, waivers: Sequence[Waiver], file: str, timescale: Timescale | None) -> None:
        self._ranges = {
            waiver: (parse_time(waiver.start or 0, timescale), _stop(waiver, timescale))
            for waiver in waivers
            if waiver.trace is None or PurePath(file).match(waiver.trace)
        }
        self._cuts = sorted({end for ends in self._ranges.values() for end in ends if 0 < end < _NEVER})
        self._snapshots: list[TraceResult] = []

    @property
    def cuts_ahead(self) -> list[int]:
        return self._cuts[len(self._snapshots) :]

    def close_period(self, so_far: TraceResult) -> None:
        """At the next cut. Its counts run from the start of the trace, and its violations from the cut before."""
        self._snapshots.append(so_far)

    def restore(self, result: TraceResult) -> None:
        """Give each check its first violation of the whole trace, and apply the waivers."""
        aliases = {found.name: [found.name, *found.aliases] for found in result.interfaces}
        for check in result.checks if self._ranges else ():
            names = aliases.get(check.interface, [check.interface])
            own = [waiver for waiver in self._ranges if _covers(waiver, check.rule, names)]
            periods = [period for period in self._periods(check, names) if period.failures]
            check.first_violation = next((period.first for period in periods), None)
            if own:
                self._waive(check, own, periods)

    def _periods(self, check: Check, names: Sequence[str]) -> Iterator[_Period]:
        start = before = 0
        for stop, snapshot in zip(self._cuts, self._snapshots, strict=False):
            then = [each for each in snapshot.checks if each.rule == check.rule and each.interface in names]
            worst = max(then, key=lambda each: each.failures, default=None)
            if worst and worst.first_violation:
                worst.first_violation.interface = check.interface
                yield _Period(start, worst.failures - before, worst.first_violation)
                before = worst.failures
            start = stop
        if check.first_violation:
            yield _Period(start, max(check.failures - before, 1), check.first_violation)

    def _waive(self, check: Check, waivers: Sequence[Waiver], periods: Sequence[_Period]) -> None:
        standing = []
        for period in periods:
            covering = [w for w in waivers if self._ranges[w][0] <= period.start < self._ranges[w][1]]
            check.waivers += [waiver for waiver in covering if waiver not in check.waivers]
            check.waived += period.failures if covering else 0
            standing += [] if covering else [period]
        untimed = [waiver for waiver in waivers if self._ranges[waiver] == (0, _NEVER)]
        if untimed and (check.is_unfinished or check.status == "vacuous"):
            check.waivers = untimed
        if standing:
            check.failures, check.first_violation = check.failures - check.waived, standing[0].first
        elif check.is_unfinished and not untimed:
            check.failures, check.first_violation = 0, None
        elif check.waivers and check.status != "vacuous":
            check.doubt = f"it is waived: {'; '.join(waiver.reason for waiver in check.waivers)}"


def _stop(waiver: Waiver, timescale: Timescale | None) -> int:
    return _NEVER if waiver.end is None else parse_time(waiver.end, timescale) + 1


def _covers(waiver: Waiver, rule: str, names: Sequence[str]) -> bool:
    patterns = (waiver.interface, f"*.{waiver.interface}")
    return fits(rule, waiver.rule) and any(fits(name, pattern) for name in names for pattern in patterns)


def set_severities(result: TraceResult, severities: Mapping[str, str]) -> None:
    for pattern, severity in severities.items():
        for check in result.checks:
            if fits(check.rule, pattern):
                check.doubt = None if severity == "error" else "its severity is set so"
