"""Many traces for a person: failures by cause, then what no trace exercised."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from rich.text import Text

from traceguard.diagnostics import WARNING, Notice
from traceguard.regression.merging import Cause, CoverPoint, Summary
from traceguard.report.terminal.layout import STYLES, Layout
from traceguard.report.terminal.summary import entries, entry, skipped_lines
from traceguard.report.wording import and_more, when
from traceguard.results.result import TraceResult
from traceguard.text import counted, listed


def cause_lines(summary: Summary, layout: Layout) -> Iterator[Text]:
    shown = summary.causes[: 3 * layout.most]
    for cause in shown:
        label = "warning" if cause.status == "warn" else cause.status
        yield entry(label, f"{cause.subject}: {_extent(cause)}", layout, STYLES[cause.status])
        soonest, *others = cause.sightings
        moment = f"at {when(soonest.trace, *soonest.first)}" if soonest.first else "at its end"
        yield entry("", f"soonest in {soonest.trace.file}, {moment}", layout)
        if others:
            files = listed((each.trace.file for each in others), most=layout.most // 4)
            yield entry("", f"also in {files}", layout)
        if soonest.check.caveat and cause.status != "fail":
            yield entry("", f"only a {label}, since {soonest.check.caveat}", layout)
    if rest := len(summary.causes) - len(shown):
        yield entry("", and_more(rest, "cause"), layout)


def _extent(cause: Cause) -> str:
    traces = counted(len(cause.sightings), "trace")
    times = counted(cause.failures, "time")
    return f"{traces}, {times} in all" if cause.failures else f"unfinished in {traces}"


def trace_warning_lines(traces: Sequence[TraceResult], layout: Layout) -> Iterator[Text]:
    files: dict[str, list[str]] = {}
    for trace in traces:
        for warning in map(str, trace.at_level(WARNING)) if not trace.error else ():
            files.setdefault(warning, []).append(trace.file)
    commonest = sorted(files, key=lambda text: -len(files[text]))
    texts = (f"{listed(files[warning], most=1)}: {warning}" for warning in commonest)
    return entries("warning", texts, len(files), layout, "yellow")


def coverage_lines(summary: Summary, layout: Layout, is_required: bool) -> Iterator[Text]:
    """What no trace exercised. The rules of one interface share a line, and each arc has its own."""
    groups: dict[object, list[CoverPoint]] = {}
    for subject in summary.unexercised:
        groups.setdefault(subject if subject.arc else subject.interface, []).append(subject)
    label, style = ("fail", "red") if is_required else ("note", "cyan")
    if groups:
        text = f"No trace exercised {len(summary.unexercised):,} of {summary.coverable:,} rules and arcs:"
        yield entry(label, text, layout, style)
    for subjects in list(groups.values())[: 2 * layout.most]:
        rules = listed((subject.rule for subject in subjects), most=layout.most // 2)
        yield entry("", str(subjects[0]._replace(rule=rules)), layout)
    if rest := sum(map(len, list(groups.values())[2 * layout.most :])):
        yield entry("", and_more(rest), layout)


def unused_lines(summary: Summary, layout: Layout) -> Iterator[Text]:
    for waiver in summary.unused_waivers:
        text = f"{waiver.place}: nothing needed this waiver of {waiver.rule} on {waiver.interface}."
        yield entry("warning", text.removeprefix(": "), layout, "yellow")
    for pattern in summary.unused_severities:
        text = f"A severity is set for {pattern}, but no such rule was checked."
        yield entry("warning", text, layout, "yellow")


def skipped_file_lines(summary: Summary, layout: Layout) -> Iterator[Text]:
    """The files that were not checked. Waveforms that could not be read are named, and others counted."""
    shown = [each for each in summary.skipped_files if each.code is Notice.CLOSED_FORMAT][: layout.most]
    for each in shown:
        yield entry("warning", f"{each.subject} was not checked: {each}.", layout, "yellow")
    yield from skipped_lines([each for each in summary.skipped_files if each not in shown], "file", layout)


def with_coverage(verdict: str, summary: Summary, is_required: bool) -> str:
    return f"{verdict}; coverage is incomplete" if is_required and summary.unexercised else verdict


def tally(traces: Sequence[TraceResult]) -> str:
    statuses = Counter[str](trace.verdict for trace in traces)
    words = {"pass": "passed", "suspect": "suspect", "fail": "failed", "error": "could not be checked"}
    parts = (f"{statuses[status]:,} {word}" for status, word in words.items() if statuses[status])
    return f"{counted(len(traces), 'trace')}: {', '.join(parts)}"
