"""Everything that the page says of one trace."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

from traceguard.analysis.reread import Background
from traceguard.checks.observations import Check
from traceguard.report import transfers
from traceguard.report.diagram import diagram_of
from traceguard.report.html import machine, waves
from traceguard.report.html.markup import (
    UNWRAPPED,
    Content,
    Html,
    badge,
    clipped,
    joined,
    left_out,
    paragraphs,
    preformatted,
    section,
    table,
    tag,
)
from traceguard.report.terminal import summary
from traceguard.report.terminal.layout import MOST_LISTED
from traceguard.report.terminal.summary import machine_lines, wait_lines
from traceguard.report.terminal.violation import facts, source_lines
from traceguard.report.wording import race_advice, when
from traceguard.results.result import Interface, TraceResult
from traceguard.text import counted

MOST_VIOLATIONS = 8
_MOST_MACHINES = 6
_BEFORE, _AFTER = 20, 8  # transactions


def trace_body(result: TraceResult, background: Background) -> Html:
    if result.error:
        return tag("p.problem", result.error)
    broken = sorted((check for check in result.checks if check.first_violation), key=_order)
    has_more = len(broken) > MOST_VIOLATIONS or any(check.is_unfinished for check in result.checks)
    return joined(
        [
            [_violation(check, result, background, not n) for n, check in enumerate(_varied(broken))],
            left_out(len(broken[MOST_VIOLATIONS:]), "more waveform"),
            section("Findings", paragraphs(summary.failure_lines(result, UNWRAPPED))) if has_more else None,
            section("Golden machines", _machines(result)),
            section("Waits", paragraphs(wait_lines(result, UNWRAPPED))),
            section("Transactions", transactions(result, background)),
            section("Interfaces", interfaces(result)),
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


def _violation(check: Check, result: TraceResult, background: Background, is_open: bool) -> Html:
    violation = check.first_violation
    assert violation
    told = list(facts(violation, result, UNWRAPPED))
    told += [("failures", f"{check.failures:,}, of which this is the first")] if check.failures > 1 else []
    told += [("warning", f"only, since {check.caveat}")] if check.caveat and check.status == "warn" else []
    waveform = violation.waveform or background.waveforms[check]
    if isinstance(waveform, str):
        picture = tag("p.remark", f"There is no waveform: {waveform}")
    else:
        picture = waves.figure(waveform, violation, result)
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
        tag("p.problem", race_advice(violation)) if violation.raced else None,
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


def transactions(result: TraceResult, background: Background) -> Iterator[Content]:
    """The transactions around the first violation, or else the oldest wait, or else from the start."""
    if isinstance(background.transactions, str):
        yield (
            tag("p.remark", f"They are not listed: {background.transactions}")
            if background.transactions
            else None
        )
        return
    decoded, moment = background.transactions
    rows = transfers.rows(decoded)
    shown = _around(rows, moment.time) if moment else rows[: _BEFORE + _AFTER]
    if not shown:
        yield tag("p.remark", "None was decoded in this part of the trace.")
        return
    cells: list[dict[str, Content]] = [
        {"interface": row["interface"], "cycle": str(row["cycle"])}
        | {name: clipped(text, 100) for name, text in transfers.cells_of(row, result).items()}
        for row in shown
    ]
    where = f"Around {when(result, *moment)}, with those then under way marked" if moment else "The first few"
    yield tag("p.remark", f"{where}. Values are hexadecimal. An open one had not ended soon after.")
    kinds = ["marked" if moment and _is_under_way(row, moment.time) else "" for row in shown]
    yield table(cells, "transaction", kinds)
    yield [tag("p.remark", note) for note in map(str, decoded.diagnostics)]


def _is_under_way(row: dict[str, Any], time: int) -> bool:
    return bool(row["time"] <= time and (row["end_time"] is None or row["end_time"] >= time))


def _around(rows: Sequence[dict[str, Any]], time: int) -> list[dict[str, Any]]:
    """Of the earlier ones, those that are still under way have the first claim."""
    earlier = sum(row["time"] <= time for row in rows)
    ranked = sorted(range(earlier), key=lambda place: _is_under_way(rows[place], time))
    return [*(rows[place] for place in sorted(ranked[-_BEFORE:])), *rows[earlier : earlier + _AFTER]]


def interfaces(result: TraceResult) -> Content:
    troubled = {check.interface for check in result.checks if check.first_violation}
    ranked = sorted(result.interfaces, key=lambda found: found.name not in troubled)
    return table([_interface(found) for found in ranked], "interface")


def _interface(found: Interface) -> dict[str, Content]:
    _, binding = summary.binding_lines(found, UNWRAPPED.width, "")
    latencies = found.traffic.statistics()["latency"]
    return {
        "interface": tag("details", tag("summary", found.name), binding.plain),
        "protocol": found.protocol,
        "transfers": f"{found.traffic.transfers:,}",
        "stalled cycles": f"{found.traffic.stalls:,}",
        "latency in cycles": [
            tag("div", f"{kind}: median {own['p50']:,}, longest {own['max']:,}")
            for kind, own in latencies.items()
        ],
    }
