"""The page as a whole: the verdict, the list of traces, and as many of them in full as there is room for."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from traceguard.analysis.reread import Background
from traceguard.options import Options
from traceguard.regression.merging import Summary, by_interest
from traceguard.report.html.markup import (
    UNWRAPPED,
    Content,
    Html,
    badge,
    paragraphs,
    section,
    table,
    tag,
)
from traceguard.report.html.trace import trace_body
from traceguard.report.terminal import regression, summary
from traceguard.report.terminal.layout import MOST_LISTED
from traceguard.report.wording import when
from traceguard.results.result import TraceResult
from traceguard.text import counted

MOST_IN_FULL = 12
_ROOM = 700_000  # characters, after which no further trace is shown in full
_FRAME_HEIGHT = 640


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
    style, script = (
        Html(Path(__file__).with_name(f"page.{kind}").read_text("utf-8")) for kind in ("css", "js")
    )
    policy = (
        f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
    verdict = _verdict(results[0]) if len(results) == 1 else regression.tally(results)
    verdict = regression.with_coverage(verdict, merged, options.require_coverage)
    body = [
        tag("header", tag("h1", badge(status), verdict)),
        _overview(results, merged, options),
        trace_body(results[0], backgrounds[0]) if len(results) == 1 else _many(results, backgrounds),
        tag("footer", "Written by traceguard."),
    ]
    head = [
        Html('<meta charset="utf-8">'),
        Html(f'<meta http-equiv="Content-Security-Policy" content="{policy}">'),
        Html('<meta name="viewport" content="width=device-width, initial-scale=1">'),
        tag("title", f"{status.upper()} {verdict}"),
        tag("style", style),
    ]
    document = tag(
        "html", tag("head", head), tag("body", tag("main", body), tag("script", script)), lang="en"
    )
    return f"<!DOCTYPE html>\n{document}\n"


def framed(document: str) -> str:
    """For a notebook, whose own styles and scripts it can then neither touch nor be touched by."""
    looks = f"width: 100%; height: {_FRAME_HEIGHT}px; border: 1px solid #8884; resize: vertical"
    return str(
        tag("iframe", srcdoc=document, sandbox="allow-scripts", title="traceguard report", style=looks)
    )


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
        shown.append(
            tag("details.trace", heading, trace_body(result, background), open=None if shown else "")
        )
    yield section("Traces", shown)
    if rest := ranked[len(shown) :]:
        remark = f"{counted(len(rest), 'more trace')} in brief. Check one alone for its whole report."
        yield section("Other traces", tag("p.remark", remark), table([*map(_in_brief, rest)], "trace"))


def _in_brief(result: TraceResult) -> dict[str, Content]:
    first = result.first_finding
    found = f"{first.rule} on {first.interface} at {when(result, first.cycle, first.time)}" if first else None
    return {"status": badge(result.verdict), "trace": result.file, "finding": found}
