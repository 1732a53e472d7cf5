"""Findings that the user has accepted, and rules whose severity they have changed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import PurePath

from traceguard.checks.observations import Check
from traceguard.diagnostics import Caveat
from traceguard.options import Waiver
from traceguard.results.result import TraceResult
from traceguard.waves.source import Timescale, parse_time

_NEVER = 1 << 63


def fits(name: str, pattern: str) -> bool:
    """Whether a name fits a pattern. `*` and `?` are wild. Brackets are not, since lanes have them."""
    return fnmatchcase(name, pattern.replace("[", "[[]"))


class Waivers:
    """The waivers of one trace. The pass starts a period at each end of one, so that each is waived whole."""

    def __init__(self, waivers: Sequence[Waiver], file: str, timescale: Timescale | None) -> None:
        self._ranges = {
            waiver: range(parse_time(waiver.start or 0, timescale), _stop(waiver, timescale))
            for waiver in waivers
            if waiver.trace is None or PurePath(file).match(waiver.trace)
        }
        ends = {end for span in self._ranges.values() for end in (span.start, span.stop)}
        self.period_starts = sorted(end for end in ends if 0 < end < _NEVER)

    def apply(self, result: TraceResult) -> None:
        """Weaken the checks that they cover, and drop the diagnostics whose codes they name."""
        aliases = {found.name: found.names for found in result.interfaces}
        for waiver in self._ranges:
            named = (each for each in result.diagnostics if str(each.code) == waiver.rule)
            waived = [d for d in named if _covers(waiver, waiver.rule, aliases.get(d.subject, [d.subject]))]
            if waived:
                result.diagnostics = [each for each in result.diagnostics if each not in waived]
                result.used_waivers.append(waiver)
        for check in result.checks if self._ranges else ():
            names = aliases.get(check.interface, [check.interface])
            if own := [waiver for waiver in self._ranges if _covers(waiver, check.rule, names)]:
                self._waive(check, own)

    def _waive(self, check: Check, waivers: Sequence[Waiver]) -> None:
        starts = [period.start for period in check.periods]
        check.waivers = [w for w in waivers if any(start in self._ranges[w] for start in starts)]
        standing = [p for p in check.periods if not any(p.start in self._ranges[w] for w in check.waivers)]
        check.waived = check.failures - sum(period.failures for period in standing)
        untimed = [waiver for waiver in waivers if self._ranges[waiver] == range(_NEVER)]
        if untimed and (check.is_unfinished or check.status == "vacuous"):
            check.waivers = untimed
        if standing:
            check.failures -= check.waived
            if standing[0] is not check.periods[0]:
                check.first_violation = replace(standing[0].first, rule=check.rule, interface=check.interface)
        elif check.is_unfinished and not untimed:
            check.failures, check.first_violation = 0, None
        elif check.waivers and check.status != "vacuous":
            check.caveats = (Caveat.WAIVED(reasons="; ".join(waiver.reason for waiver in check.waivers)),)


def _stop(waiver: Waiver, timescale: Timescale | None) -> int:
    return _NEVER if waiver.end is None else parse_time(waiver.end, timescale) + 1


def _covers(waiver: Waiver, rule: str, names: Sequence[str]) -> bool:
    patterns = (waiver.interface, f"*.{waiver.interface}")
    return fits(rule, waiver.rule) and any(fits(name, pattern) for name in names for pattern in patterns)


def set_severities(result: TraceResult, severities: Mapping[str, str]) -> None:
    for pattern, severity in severities.items():
        for check in result.checks:
            if fits(check.rule, pattern):
                check.caveats = () if severity == "error" else (Caveat.SEVERITY_SET(),)
