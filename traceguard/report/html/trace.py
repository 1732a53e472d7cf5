"""Everything that the page says of one trace."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count

from traceguard.checks.options import Options
from traceguard.checks.results import Check, TraceResult
from traceguard.errors import TraceguardError, counted
from traceguard.report import second_look, summary
from traceguard.report.diagram import diagram_of
from traceguard.report.html import machine, traffic, waves
from traceguard.report.html.markup import (
    UNWRAPPED,
    Content,
    Html,
    badge,
    joined,
    left_out,
    paragraphs,
    preformatted,
    section,
    table,
    tag,
)
from traceguard.report.layout import MOST_LISTED
from traceguard.report.machines import machine_lines
from traceguard.report.source import source_lines
from traceguard.report.violation import facts
from traceguard.report.waits import wait_lines
from traceguard.report.wording import race_advice, when

MOST_VIOLATIONS = 8
_MOST_MACHINES = 6


def trace_body(result: TraceResult, options: Options) -> Html:
    if result.error:
        return tag("p.problem", result.error)
    broken = sorted((check for check in result.checks if check.first_violation), key=_order)
    has_more = len(broken) > MOST_VIOLATIONS or any(check.is_unfinished for check in result.checks)
    return joined(
        [
            [_violation(check, result, options, not n) for n, check in enumerate(_varied(broken))],
            left_out(len(broken[MOST_VIOLATIONS:]), "more waveform"),
            section("Findings", paragraphs(summary.failure_lines(result, UNWRAPPED))) if has_more else None,
            section("Golden machines", _machines(result)),
            section("Waits", paragraphs(wait_lines(result, UNWRAPPED))),
            section("Transactions", traffic.transactions(result, options)),
            section("Interfaces", traffic.interfaces(result)),
            section("Coverage", _coverage(result)),
            section("Notes", paragraphs(summary.note_lines(result, UNWRAPPED))),
        ]
    )


def _varied(broken: Sequence[Check]) -> list[Check]:
    """As many as there is room for. Every rule gets one before any gets a second."""
    counters = defaultdict[str, Iterator[int]](count)
    turns = [next(counters[check.rule]) for check in broken]
    places = sorted(range(len(broken)), key=lambda place: (broken[place].status != "fail", turns[place]))
    return [broken[place] for place in sorted(places[:MOST_VIOLATIONS])]


def _order(check: Check) -> tuple[int, ...]:
    assert check.first_violation
    return *check.urgency, check.first_violation.start_time


def _violation(check: Check, result: TraceResult, options: Options, is_open: bool) -> Html:
    violation = check.first_violation
    assert violation
    told = list(facts(violation, result, UNWRAPPED))
    told += [("failures", f"{check.failures:,}, of which this is the first")] if check.failures > 1 else []
    told += (
        [("warning", f"only, since {check.caveat.reason}")] if check.caveat and check.status == "warn" else []
    )
    try:
        waveform = violation.waveform or second_look.waveform(violation, result, options)
        picture = waves.figure(waveform, violation, result)
    except TraceguardError as error:
        picture = tag("p.remark", f"There is no waveform: {error}")
    place = f"{violation.interface}, {when(result, violation.cycle, violation.time)}"
    heading = [
        badge(check.status),
        tag("b", violation.rule),
        f": {violation.summary} ",
        tag("span.dim", place),
    ]
    return tag(
        "details.violation",
        tag("summary", heading),
        tag("p.problem", race_advice(violation)) if violation.cure else None,
        tag("dl", [[tag("dt", label), tag("dd", text)] for label, text in told]),
        preformatted(source_lines(violation, result, UNWRAPPED._replace(width=120)), "source"),
        picture,
        open="" if is_open else None,
    )


def _machines(result: TraceResult) -> Iterator[Content]:
    yield paragraphs(machine_lines(result, UNWRAPPED._replace(most=MOST_LISTED)))
    ranked = sorted(result.machines, key=lambda found: not found.faulty)
    for found in ranked[:_MOST_MACHINES]:
        key = (
            f"{found.machine.name}. Solid red: an arc that the design got wrong. "
            "Dashed red: what it did instead. Dashed grey: never taken."
        )
        yield tag("figure", machine.picture(diagram_of(found.machine, [found])), tag("figcaption", key))
        arcs = sorted(found.as_json()["arcs"], key=lambda arc: (not arc["failures"], bool(arc["taken"])))
        rows: list[dict[str, Content]] = [
            {name: arc[name] for name in ("from", "on", "when", "to")}
            | {"taken": f"{arc['taken']:,}", "failures": f"{arc['failures']:,}" if arc["failures"] else ""}
            for arc in arcs
        ]
        kinds = ["marked" if arc["failures"] else "" if arc["taken"] else "dim" for arc in arcs]
        yield tag("details", tag("summary", counted(len(rows), "arc")), table(rows, "arc", kinds))
    yield left_out(len(ranked[_MOST_MACHINES:]), "diagram")


def _coverage(result: TraceResult) -> Iterator[Content]:
    """What went wrong comes first, then what was never tried."""
    checks = sorted(result.checks, key=lambda c: (c.status == "pass", c.urgency, c.interface))
    rows: list[dict[str, Content]] = [
        {
            "status": badge(check.status),
            "rule": check.rule,
            "on": check.interface,
            "triggered": f"{check.triggered:,}",
            "failures": f"{check.failures:,}" if check.failures else "",
            "pending": f"{check.pending:,}" if check.pending else "",
        }
        for check in checks
    ]
    exercised = sum(check.status != "vacuous" for check in checks)
    yield tag("p", f"The trace exercised {exercised:,} of {counted(len(checks), 'check')}.")
    yield table(rows, "check")
