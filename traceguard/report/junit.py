"""Results as JUnit XML: a suite for each trace, and a case for each check."""

from __future__ import annotations

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from traceguard.checks.observations import Check
from traceguard.diagnostics import WARNING
from traceguard.regression.merging import CoverPoint
from traceguard.report.terminal.layout import MOST_LISTED, Layout
from traceguard.report.terminal.summary import describe_failure
from traceguard.report.terminal.violation import violation_lines
from traceguard.report.wording import message
from traceguard.results.result import TraceResult
from traceguard.text import printable

_LAYOUT = Layout(width=100, ascii_only=False, most=MOST_LISTED)
_COUNTED = {"tests": "testcase", "failures": "failure", "errors": "error"}


def as_junit(traces: Sequence[TraceResult], required: Sequence[CoverPoint] = ()) -> str:
    """The JUnit document. Each point that was `required` and never exercised is a failing case."""
    root = Element("testsuites", name="traceguard")
    for trace in traces:
        suite = _add(root, "testsuite", name=trace.file)
        if trace.error:
            _add(_add(suite, "testcase", classname=trace.file, name="check"), "error", message=trace.error)
        for check in trace.checks if not trace.error else ():
            _add_check(suite, check, trace)
        if warnings := trace.at_level(WARNING):
            _add(suite, "system-out", "\n".join(map(str, warnings)))
    if required:
        suite = _add(root, "testsuite", name="coverage")
        for subject in required:
            case = _add(suite, "testcase", classname="coverage", name=str(subject))
            _add(case, "failure", message="no trace exercised it")
    for group in (root, *root):
        for attribute, tag in (_COUNTED if group is root else _COUNTED | {"skipped": "skipped"}).items():
            group.set(attribute, str(sum(1 for _ in group.iter(tag))))
    indent(root)
    return tostring(root, "unicode", xml_declaration=True) + "\n"


def _add_check(suite: Element, check: Check, trace: TraceResult) -> None:
    case = _add(suite, "testcase", classname=trace.file, name=f"{check.rule} on {check.interface}")
    first = check.first_violation
    if check.status == "vacuous":
        _add(case, "skipped", message="never exercised")
    elif check.status == "warn":
        _add(case, "system-out", describe_failure(check, trace))
    elif check.status != "pass":
        lines = [line.plain for line in violation_lines(first, trace, _LAYOUT)] if first else []
        summary = describe_failure(check, trace) + (f": {message(first)}" if first else "")
        if check.status == "suspect":
            _add(case, "system-out", "\n".join([summary, *lines]))
        else:
            _add(case, "failure", "\n".join(lines), message=summary, type=check.rule)


def _add(parent: Element, tag: str, text: str = "", **attributes: str) -> Element:
    """Add an element, with its control characters escaped because XML cannot hold them."""
    element = SubElement(parent, tag, {name: printable(value) for name, value in attributes.items()})
    element.text = printable(text)
    return element
