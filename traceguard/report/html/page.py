"""The HTML page: the verdict, the list of traces, and as many of them in full as there is room for."""

from __future__ import annotations

import base64
import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from traceguard.analysis.reread import Background
from traceguard.checks.observations import Check
from traceguard.options import Options
from traceguard.regression.merging import Summary, by_interest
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
from traceguard.report.terminal import regression, summary
from traceguard.report.terminal.layout import MOST_LISTED
from traceguard.report.terminal.violation import facts, source_lines
from traceguard.report.wording import race_advice, when
from traceguard.results.result import Interface, TraceResult
from traceguard.text import counted

MOST_IN_FULL = 12
_ROOM = 700_000  # characters, after which no further trace is shown in full
_FRAME_HEIGHT = 640
MOST_VIOLATIONS = 8
_MOST_MACHINES = 6
_BEFORE, _AFTER = 20, 8  # transactions


def in_full(results: Sequence[TraceResult]) -> list[TraceResult]:
    """The traces that the page shows in full, room permitting."""
    return by_interest([result for result in results if not result.error or len(results) == 1])[:MOST_IN_FULL]


def page(
    results: Sequence[TraceResult],
    merged: Summary,
    status: str,
    options: Options,
    backgrounds: Sequence[Background],
) -> str:
    """The whole document. `backgrounds` are those of the traces that it shows `in_full`."""
    style = Html(Path(__file__).with_name("page.css").read_text("utf-8"))
    script = Html(Path(__file__).with_name("page.js").read_text("utf-8"))
    policy = (
        f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
    verdict = _verdict(results[0]) if len(results) == 1 else regression.tally(results)
    verdict = regression.with_coverage(verdict, merged, options.require_coverage)
    body = [
        tag("header", tag("h1", badge(status), verdict)),
        _overview(results, merged, options),
        _trace_body(results[0], backgrounds[0]) if len(results) == 1 else _many(results, backgrounds),
        tag("footer", "Written by traceguard."),
    ]
    head = [
        Html('<meta charset="utf-8">'),
        Html(f'<meta http-equiv="Content-Security-Policy" content="{policy}">'),
        Html('<meta name="viewport" content="width=device-width, initial-scale=1">'),
        tag("title", f"{status.upper()} {verdict}"),
        tag("style", style),
    ]
    parts = tag("head", head), tag("body", tag("main", body), tag("script", script))
    return f"<!DOCTYPE html>\n{tag('html', parts, lang='en')}\n"


def framed(document: str) -> str:
    """Put the page in a frame for a notebook, so that neither one's styles and scripts touch the other."""
    looks = f"width: 100%; height: {_FRAME_HEIGHT}px; border: 1px solid #8884; resize: vertical"
    frame = tag("iframe", srcdoc=document, sandbox="allow-scripts", title="traceguard report", style=looks)
    return str(frame)


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _verdict(result: TraceResult) -> str:
    return f"{result.file} could not be checked" if result.error else summary.verdict(result)


def _overview(results: Sequence[TraceResult], merged: Summary, options: Options) -> Iterator[Content]:
    layout = UNWRAPPED._replace(most=MOST_LISTED)
    if len(results) > 1:
        errors: list[dict[str, Content]] = [{"trace": r.file, "reason": r.error} for r in results if r.error]
        yield section("Could not be checked", table(errors, "error"))
        causes = [*regression.cause_lines(merged, layout), *regression.trace_warning_lines(results, layout)]
        yield section("Failures by cause", paragraphs(causes))
    if len(results) > 1 or options.require_coverage:
        holes = regression.coverage_lines(merged, layout, options.require_coverage)
        yield section("Coverage of the run", paragraphs(holes))
    yield paragraphs(
        [*regression.unused_lines(merged, layout), *regression.skipped_file_lines(merged, layout)]
    )


def _many(results: Sequence[TraceResult], backgrounds: Sequence[Background]) -> Iterator[Content]:
    ranked = by_interest([result for result in results if not result.error])
    shown: list[Html] = []
    for result, background in zip(ranked, backgrounds, strict=False):
        if sum(map(len, shown)) > _ROOM:
            break
        heading = tag("summary", tag("h2", badge(result.verdict), _verdict(result)))
        body = _trace_body(result, background)
        shown.append(tag("details.trace", heading, body, open=None if shown else ""))
    yield section("Traces", shown)
    if rest := ranked[len(shown) :]:
        remark = f"{counted(len(rest), 'more trace')} in brief. Check one alone for its whole report."
        yield section("Other traces", tag("p.remark", remark), table([*map(_in_brief, rest)], "trace"))


def _in_brief(result: TraceResult) -> dict[str, Content]:
    first = result.first_finding
    found = f"{first.rule} on {first.interface} at {when(result, first.cycle, first.time)}" if first else None
    return {"status": badge(result.verdict), "trace": result.file, "finding": found}


def _trace_body(result: TraceResult, background: Background) -> Html:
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
            section("Waits", paragraphs(summary.wait_lines(result, UNWRAPPED))),
            section("Transactions", _transactions(result, background)),
            section("Interfaces", _interfaces(result)),
            section("Coverage", _coverage(result)),
            section("Notes", paragraphs(summary.note_lines(result, UNWRAPPED))),
        ]
    )


def _varied(broken: Sequence[Check]) -> list[Check]:
    """The checks that there is room to show. Every rule gets one before any gets a second."""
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
    title = [badge(check.status), tag("b", violation.rule), f": {violation.summary} "]
    return tag(
        "details.violation",
        tag("summary", title, tag("span.dim", place)),
        tag("p.problem", race_advice(violation)) if violation.raced else None,
        tag("dl", [[tag("dt", label), tag("dd", text)] for label, text in told]),
        preformatted(source_lines(violation, result, UNWRAPPED._replace(width=120)), "source"),
        picture,
        open="" if is_open else None,
    )


def _machines(result: TraceResult) -> Iterator[Content]:
    yield paragraphs(summary.machine_lines(result, UNWRAPPED._replace(most=MOST_LISTED)))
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
    """A table of all checks. What went wrong comes first, then what was never tried."""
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


def _transactions(result: TraceResult, background: Background) -> Iterator[Content]:
    """The transactions around the first violation, or else the oldest wait, or else from the start."""
    if isinstance(background.transactions, str):
        if background.transactions:
            yield tag("p.remark", f"They are not listed: {background.transactions}")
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
    """The rows around a time. Of the earlier ones, those that are still under way have the first claim."""
    earlier = sum(row["time"] <= time for row in rows)
    ranked = sorted(range(earlier), key=lambda place: _is_under_way(rows[place], time))
    return [*(rows[place] for place in sorted(ranked[-_BEFORE:])), *rows[earlier : earlier + _AFTER]]


def _interfaces(result: TraceResult) -> Content:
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
