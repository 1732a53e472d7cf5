"""Results for a person: the first violation, then a short summary."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.text import Text

from traceguard.regression.merging import Summary
from traceguard.report.terminal import regression, summary
from traceguard.report.terminal.layout import STYLES, Layout, print_sections, wrapped
from traceguard.report.terminal.violation import violation_lines
from traceguard.results.result import TraceResult

Section = Iterable[Text]


def show(
    traces: Sequence[TraceResult],
    merged: Summary,
    verdict_word: str,
    requires_coverage: bool,
    console: Console,
    verbose: bool = False,
) -> None:
    """Print the report on one trace or on many."""
    layout = Layout.of(console, verbose)
    if len(traces) > 1:
        sections = _of_many(traces, merged, layout, verbose)
        verdict = regression.tally(traces)
    elif traces[0].error:
        return
    else:
        sections = _of_one(traces[0], layout)
        verdict = summary.verdict(traces[0])
    if requires_coverage or len(traces) > 1:
        sections.append(regression.coverage_lines(merged, layout, requires_coverage))
    verdict = regression.with_coverage(verdict, merged, requires_coverage)
    sections += [
        regression.unused_lines(merged, layout),
        regression.skipped_file_lines(merged, layout),
        [_verdict_line(verdict, verdict_word, layout)],
    ]
    print_sections(sections, console)


def _of_one(result: TraceResult, layout: Layout) -> list[Section]:
    first = result.first_finding
    return [
        violation_lines(first, result, layout) if first else (),
        summary.failure_lines(result, layout),
        summary.wait_lines(result, layout),
        summary.interface_lines(result, layout),
        summary.machine_lines(result, layout),
        summary.note_lines(result, layout),
    ]


def _of_many(traces: Sequence[TraceResult], merged: Summary, layout: Layout, verbose: bool) -> list[Section]:
    """The soonest violation in full, or with `verbose` each trace's report; then the failures by cause."""
    sections: list[Section] = []
    for trace in (trace for trace in traces if verbose and not trace.error):
        sections += [*_of_one(trace, layout), [_verdict_line(summary.verdict(trace), trace.verdict, layout)]]
    firsts = [(trace, first) for trace in traces if not trace.error and (first := trace.first_finding)]
    if firsts and not verbose:
        trace, first = min(firsts, key=lambda found: (found[0].status != "fail", found[1].cycle))
        sections.append(violation_lines(first, trace, layout, names_file=True))
    return [*sections, regression.cause_lines(merged, layout), regression.trace_warning_lines(traces, layout)]


def _verdict_line(text: str, status: str, layout: Layout) -> Text:
    return wrapped(text, layout.width, f"{status.upper()} ", f"bold {STYLES[status]}")
