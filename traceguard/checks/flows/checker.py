"""Turn each `--flow` into a check, and its findings into a violation."""

from __future__ import annotations

import copy
import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, product
from typing import Any, NamedTuple

from traceguard.binding.bind import FlowEnds
from traceguard.binding.binding import Binding
from traceguard.binding.conventions import Conventions
from traceguard.binding.domain import TraceClocking
from traceguard.binding.evidence import Evidence
from traceguard.binding.payload import fields_of
from traceguard.binding.wires import BlockView
from traceguard.checks.flows.flow import Flow
from traceguard.checks.flows.scoreboard import Finding
from traceguard.checks.flows.units import End, FlowLayout
from traceguard.checks.observations import Check, CheckKind, Observations, Violation
from traceguard.checks.run import Checker
from traceguard.diagnostics import Diagnostic, Notice
from traceguard.options import Options
from traceguard.protocols.decoding.tables import Table
from traceguard.protocols.traffic import InFlight
from traceguard.text import counted, listed
from traceguard.waves.source import Timescale, format_time

RULE = "flow"
_MOST_LISTED = 20
_SUMMARIES = {
    "lost": "{words} went in and never came out",
    "duplicated": "{words} came out again",
    "corrupted": "{words} came out changed",
    "reordered": "{words} came out in the wrong order",
    "spurious": "{words} came out and never went in",
}


class FlowResult(NamedTuple):
    """The counts of one flow, and its first findings as the JSON has them."""

    flow: str
    fields: list[str]
    words_in: int
    words_out: int
    kinds: dict[str, int]
    findings: list[dict[str, Any]]


class FlowObservation(NamedTuple):
    """What one pairing of a flow's ends showed."""

    ends: Sequence[Binding]
    check: Check
    result: FlowResult
    in_flight: list[InFlight]
    diagnostic: Diagnostic | None
    obstacle: Diagnostic | None  # why an end was not watched


class FlowChecker(Checker):
    """Follows one flow. Where names leave an end's ready in doubt, it follows each pairing."""

    def __init__(
        self,
        ends: FlowEnds,
        conventions: Conventions,
        clocking: TraceClocking,
        options: Options,
        timescale: Timescale | None,
    ) -> None:
        names = options.flow_fields
        asked = [_field(name) for name in re.findall(r"\w+", names)] if names else None

        def end(binding: Binding) -> End:
            is_msb_first = options.flow_msb_first or binding.protocol.family.is_msb_first
            return End(binding.name, fields_of(binding, conventions), is_msb_first)

        self._rivals = []
        for source, sink in product(*ends):
            own = _without_idle_keep(end(source), end(sink), asked, clocking.evidence)
            layout = FlowLayout(*own, asked, options.flow_by and _field(options.flow_by))
            self._rivals.append(Flow(source, sink, layout, clocking))
        self._period_starts, self._timescale = [0], timescale
        domains = [domain for flow in self._rivals for domain in flow.domains]
        self.signals = [signal for domain in domains for signal in domain.signals]
        self.clocks = [clock for domain in domains for clock in domain.clocks]

    def feed(self, view: BlockView) -> None:
        for flow in self._rivals:
            flow.feed(view)

    def start_period(self, time: int) -> None:
        self._period_starts.append(time)

    def so_far(self) -> Observations:
        bindings = {id(end): end for flow in self._rivals for end in flow.ends}
        return copy.deepcopy(self, bindings).observations(None)  # since that gives up on the words in flight

    def observations(self, next_edge: BlockView | None) -> Observations:
        return Observations(flows=[[self._observation(flow) for flow in self._rivals]])

    def _observation(self, flow: Flow) -> FlowObservation:
        flow.close("end")
        findings = sorted(flow.findings, key=lambda finding: int(finding.received["time"][0]))
        reports = [domain.report() for domain in flow.domains]
        check = Check(RULE, flow.name, CheckKind.FLOW, flow.compared, ends=[end.name for end in flow.ends])
        check.pending = sum(words.words for words in flow.in_flight if words.until != "reset")
        check.is_firm = len(self._rivals) == 1 and all(report.is_firm for report in reports)
        clocks = (signal for report in reports if report.clock for signal in report.clock.signals)
        check.signals = [*clocks, *flow.domains[0].signals, *flow.domains[1].signals]
        for start, stop in pairwise([*self._period_starts, math.inf]):
            check.start_period(int(start))
            if own := [finding for finding in findings if start <= finding.received["time"][0] < stop]:
                check.failures += len(own)
                check.first_violation = _violation(flow, own, self._timescale)
        words_in, words_out = (domain.monitor.channel.transfers for domain in flow.domains)
        kinds = Counter(finding.kind for finding in findings)
        records = [_as_record(flow, finding) for finding in findings[:_MOST_LISTED]]
        result = FlowResult(flow.name, list(flow.layout.widths), words_in, words_out, dict(kinds), records)
        obstacles = (report.obstacle(end.name) for end, report in zip(flow.ends, reports, strict=True))
        obstacle = next(filter(None, obstacles), None)
        in_flight = sorted(flow.in_flight, key=lambda words: words.time)
        return FlowObservation(flow.ends, check.snapshot(), result, in_flight, _outcome(flow), obstacle)


def _outcome(flow: Flow) -> Diagnostic | None:
    if flow.has_given_up or flow.stayed_unaligned:
        return (Notice.FLOW_ABANDONED if flow.has_given_up else Notice.FLOW_UNALIGNED)(flow.name)
    fields = ", ".join(flow.layout.widths)
    return None if flow.findings else Notice.FLOW_INTACT(flow.name, count=flow.compared, fields=fields)


def _without_idle_keep(
    source: End, sink: End, asked: Sequence[str] | None, evidence: Evidence
) -> tuple[End, End]:
    """Drop a keep that is tied low. If the source uses its own, the sink has to as well."""

    def is_idle(end: End) -> bool:
        if (keep := end.fields.get("keep")) is None:
            return True
        evidence.wires.watch([keep])
        return evidence.decide(lambda: evidence.wires.was_known(keep) and not evidence.wires.was_high(keep))

    def without(end: End) -> End:
        return end._replace(fields={name: expr for name, expr in end.fields.items() if name != "keep"})

    is_source_idle, is_sink_idle = is_idle(source), is_idle(sink)
    if not is_source_idle or "keep" in (asked or ()):
        return source, sink
    return without(source), without(sink) if is_sink_idle else sink


def _field(name: str) -> str:
    """Return a field's common name, in lower case and without a `t` before it."""
    return re.sub(r"^t(?=data$|keep$|strb$|last$|id$|dest$|user$)", "", name.strip().lower())


def _as_record(flow: Flow, finding: Finding) -> dict[str, Any]:
    def word(units: Table) -> dict[str, Any] | None:
        if not units.size:
            return None
        moment = {name: int(units[name][0]) for name in ("cycle", "time")}
        return {"word": int(units["number"][0]), **moment, "fields": flow.layout.describe(units, 0)}

    parts = {"received": finding.received, "expected": finding.expected, "original": finding.original}
    described = {name: word(units) for name, units in parts.items()}
    return {"kind": finding.kind, "words": finding.words, **described}


def _violation(flow: Flow, findings: Sequence[Finding], timescale: Timescale | None) -> Violation:
    record = _as_record(flow, findings[0])
    received, expected, original = (record[name] for name in ("received", "expected", "original"))

    def told(word: dict[str, Any], verb: str) -> str:
        values = "".join(f"{name}={text} " for name, text in word["fields"].items())
        return f"{values}(word {word['word']}, {verb} at {format_time(word['time'], timescale)})"

    facts = [("expected", told(expected, "in"))] if expected else []
    facts.append(("received", told(received, "out")))
    if original:
        entered = format_time(original["time"], timescale)
        facts.append(("", f"which went in as word {original['word']}, at {entered}"))
    if len(findings) > 1:
        kinds = Counter(finding.kind for finding in findings)
        facts.append(("in all", listed(f"{count:,} {kind}" for kind, count in kinds.most_common())))
    start = (original if record["kind"] == "duplicated" else expected) or received
    summary = f"{record['kind']}: {_SUMMARIES[record['kind']].format(words=counted(record['words'], 'word'))}"
    moments = (received["cycle"], received["time"], start["cycle"], start["time"])
    return Violation(RULE, flow.name, *moments, "design", summary, facts=facts, details=record)
