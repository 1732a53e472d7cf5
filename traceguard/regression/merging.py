"""What many traces show together: failures by cause, and what none of them exercised."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from traceguard.checks.observations import Check, CheckKind
from traceguard.diagnostics import Diagnostic
from traceguard.options import Options, Waiver
from traceguard.protocols.traffic import Moment
from traceguard.results.result import TraceResult
from traceguard.results.waivers import fits


class CoverPoint(NamedTuple):
    rule: str
    interface: str
    arc: str | None = None  # of a golden machine

    def __str__(self) -> str:
        return f"{self.rule} on {self.interface}" + (f": {self.arc}" if self.arc else "")


class Sighting(NamedTuple):
    trace: TraceResult
    check: Check
    failures: int
    first: Moment | None  # None for an unfinished check

    @property
    def delay(self) -> float:
        """How late it comes, in cycles, since traces may differ in their timescales."""
        return self.first.cycle if self.first else float("inf")


@dataclass
class Cause:
    subject: CoverPoint
    status: Literal["fail", "suspect", "warn"]
    sightings: list[Sighting] = field(default_factory=list)  # the soonest first

    @property
    def failures(self) -> int:
        return sum(sighting.failures for sighting in self.sightings)


class Summary(NamedTuple):
    causes: list[Cause]  # failures, suspects and then warnings, and the commonest first
    coverable: int  # rules on their interfaces, and arcs
    unexercised: list[CoverPoint]
    unused_waivers: list[Waiver]
    unused_severities: list[str]
    skipped_files: Sequence[Diagnostic]


def summarise(
    traces: Sequence[TraceResult], options: Options, skipped_files: Sequence[Diagnostic] = ()
) -> Summary:
    causes: dict[tuple[CoverPoint, str], Cause] = {}
    exercised: dict[CoverPoint, bool] = {}
    for trace in traces:
        for subject, sighting in _sightings(trace):
            own = sighting.check.status
            status: Literal["fail", "suspect", "warn"] = own if own in ("suspect", "warn") else "fail"
            causes.setdefault((subject, status), Cause(subject, status)).sightings.append(sighting)
        for subject, is_exercised in _coverage(trace):
            exercised[subject] = is_exercised or exercised.get(subject, False)
    for cause in causes.values():
        cause.sightings.sort(key=lambda sighting: sighting.delay)
    checks = [check for trace in traces for check in trace.checks]
    used = {waiver for check in checks if _needs_its_waivers(check, exercised) for waiver in check.waivers}
    used.update(waiver for trace in traces for waiver in trace.used_waivers)
    waived = {CoverPoint(c.rule, c.interface) for c in checks if c.waivers and c.status == "vacuous"}
    rules = {check.rule for check in checks}
    unexercised = [point for point, is_exercised in exercised.items() if not is_exercised]
    return Summary(
        causes=sorted(causes.values(), key=lambda c: (c.status, -len(c.sightings), c.sightings[0].delay)),
        coverable=len(exercised),
        unexercised=[point for point in unexercised if point._replace(arc=None) not in waived],
        unused_waivers=[waiver for waiver in options.waivers if waiver not in used],
        unused_severities=[each for each in options.severities if not any(fits(r, each) for r in rules)],
        skipped_files=skipped_files,
    )


def first_cause(trace: TraceResult) -> CoverPoint | None:
    """The cause of a trace's first finding."""
    first = trace.first_finding
    own = (subject for subject, sighting in _sightings(trace) if sighting.check.first_violation is first)
    return next(own, None) if first else None


def _needs_its_waivers(check: Check, exercised: dict[CoverPoint, bool]) -> bool:
    return check.status != "vacuous" or not exercised.get(CoverPoint(check.rule, check.interface))


def _sightings(trace: TraceResult) -> Iterator[tuple[CoverPoint, Sighting]]:
    machines = {(found.machine.name, found.scope): found for found in trace.machines}
    for check in (check for check in trace.checks if check.failures or check.is_unfinished):
        subject, first = CoverPoint(check.rule, check.interface), check.first_violation
        machine = machines.get((check.rule, check.interface))
        if machine and not check.waived:
            for fault in machine.faulty:
                on_arc = subject._replace(arc=str(fault.divergence))
                yield on_arc, Sighting(trace, check, fault.count, fault.first)
        else:
            moment = Moment(first.cycle, first.time) if first else None
            yield subject, Sighting(trace, check, check.failures, moment)


def _coverage(trace: TraceResult) -> Iterator[tuple[CoverPoint, bool]]:
    for check in trace.checks:
        if check.kind is not CheckKind.MACHINE:
            yield CoverPoint(check.rule, check.interface), check.status != "vacuous"
    for found in trace.machines:
        for arc, taken in zip(found.machine.arcs, found.taken, strict=True):
            yield CoverPoint(found.machine.name, found.scope, str(arc)), taken > 0


def by_interest(results: Sequence[TraceResult]) -> list[TraceResult]:
    """Sort the traces: each cause's soonest failure, then other failures, errors, suspects and passes."""
    seen = Counter[CoverPoint | None]()
    ranked = []
    for result in sorted(results, key=lambda r: r.first_finding.cycle if r.first_finding else 0):
        cause = first_cause(result)
        ranked.append((("fail", "error", "suspect", "pass").index(result.verdict), seen[cause], result))
        seen[cause] += 1
    return [result for _, _, result in sorted(ranked, key=lambda entry: entry[:2])]
