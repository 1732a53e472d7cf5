"""Turn each `--flow` into a check, and its findings into a violation."""

from __future__ import annotations

import copy
import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, product
from typing import Any

from traceguard.binding.buses import Bus, find_buses
from traceguard.binding.discovery import discover
from traceguard.binding.evidence import Evidence
from traceguard.binding.selection import find_named, matching
from traceguard.binding.view import View
from traceguard.checks.buses.connection import Connection
from traceguard.checks.buses.streams import stream_fields
from traceguard.checks.buses.tables import Table
from traceguard.checks.catalogue import built_in_pack
from traceguard.checks.checker import Checker
from traceguard.checks.flows.flow import Flow, Port
from traceguard.checks.flows.scoreboard import Finding
from traceguard.checks.flows.units import End, Layout
from traceguard.checks.interfaces import Setting
from traceguard.checks.results import Check, TraceResult, Violation
from traceguard.checks.words import fields_of
from traceguard.errors import TraceguardError, counted, listed
from traceguard.sva.frontend.bus_packs import BusPack
from traceguard.waves.paths import within
from traceguard.waves.source import format_time

RULE = "flow"
_MOST_LISTED = 20
_SUMMARIES = {
    "lost": "{words} went in and never came out",
    "duplicated": "{words} came out again",
    "corrupted": "{words} came out changed",
    "reordered": "{words} came out in the wrong order",
    "spurious": "{words} came out and never went in",
}


def plan_flows(setting: Setting) -> tuple[list[Checker], list[str]]:
    """A checker for each flow, and the names of the ends."""
    options, finder = setting.options, _Finder(setting)
    if options.bind:
        raise TraceguardError(
            "--bind makes one interface, and a flow needs two. Choose fields with --flow-fields."
        )
    asked = (
        [_field(name) for name in re.findall(r"\w+", options.flow_fields)] if options.flow_fields else None
    )
    key = options.flow_by and _field(options.flow_by)
    checkers: list[Checker] = []
    names = []
    for text in dict.fromkeys(options.flows):
        ends = [name.strip() for name in re.split(r":(?![^\[]*\])", text)]
        if len(ends) != 2 or not all(ends):
            raise TraceguardError(f"--flow takes SOURCE:SINK, the names of two interfaces, not {text!r}.")
        sources, sinks = map(finder.ports, ends)
        if sources[0].offer.path == sinks[0].offer.path:
            raise TraceguardError(
                f"--flow {text}: both names mean {sources[0].end.name}, so nothing lies between."
            )
        flows = [
            Flow(
                a,
                b,
                Layout(*_without_idle_keep(a.end, b.end, asked, setting.timing.evidence), asked, key),
                setting.timing,
            )
            for a, b in product(sources, sinks)
        ]
        checkers.append(FlowChecker(flows))
        names += ends
    return checkers, names


def _without_idle_keep(
    source: End, sink: End, asked: Sequence[str] | None, evidence: Evidence
) -> tuple[End, End]:
    """A design that has no use for keep ties it low. If the source uses its own, the sink has to as well."""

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
    """`TUSER` is `user`."""
    return re.sub(r"^t(?=data$|keep$|strb$|last$|id$|dest$|user$)", "", name.strip().lower())


class _Finder:
    def __init__(self, setting: Setting) -> None:
        hierarchy, self._is_msb_first = setting.hierarchy, setting.options.flow_msb_first
        packs = [
            pack for pack in map(built_in_pack, ("axi_stream", "avalon_st")) if isinstance(pack, BusPack)
        ]
        streams = find_buses(hierarchy, packs, is_asked=False)
        pairs = [
            pair for name in ("valid_ready", "req_ack") for pair in discover(hierarchy, built_in_pack(name))
        ]
        self._streams = [bus for bus in streams if any(within(own, setting.scope) for own in bus.scopes)]
        self._pairs = [pair for pair in pairs if any(within(own, setting.scope) for own in pair.scopes)]

    def ports(self, name: str) -> list[Port]:
        """More than one where the names leave it open which ready goes with the valid."""
        ports = [self._of_stream(bus) for bus in matching(name, self._streams)] or [
            Port(
                End(pair.name, fields_of(pair), self._is_msb_first),
                pair.scopes,
                pair.stem,
                pair.offer,
                pair.accept,
            )
            for pair in find_named(name, self._pairs, [bus.name for bus in self._streams])
        ]
        outermost = min(len(port.scopes[0]) for port in ports)  # as with any partial name
        ports = [port for port in ports if len(port.scopes[0]) == outermost]
        if len({port.offer.wiring for port in ports}) > 1:
            choice = listed(dict.fromkeys(port.end.name for port in ports), "or")
            raise TraceguardError(f"--flow: {name!r} could be {choice}. An end is one channel, so name one.")
        return ports

    def _of_stream(self, bus: Bus) -> Port:
        fields = stream_fields(Connection(bus, {}, is_capture=False))
        end = End(bus.name, fields, self._is_msb_first or bus.kind == "avalon_st")
        return Port(end, bus.scopes, bus.stem, bus.offer, bus.roles.get("tready") or bus.roles.get("ready"))


class FlowChecker(Checker):
    """`rivals` differ in the ready of an end. The hold rules tell which is real, by the end of the trace."""

    def __init__(self, rivals: Sequence[Flow]) -> None:
        self._rivals = rivals
        self._period_starts = [0]
        self.signals, self.clocks = [], []
        for flow in rivals:
            for port, domain in zip(flow.ports, flow.domains, strict=True):
                exprs = [probe.expr for probe in (port.offer, port.accept) if probe]
                exprs += [port.end.fields[name] for name in flow.layout.read(port.end)]
                self.signals += [*domain.signals, *(signal for expr in exprs for signal in expr.signals)]
                self.clocks += domain.clocks

    def feed(self, view: View) -> None:
        for flow in self._rivals:
            flow.feed(view)

    def so_far(self, result: TraceResult) -> None:
        copy.deepcopy(self).finish(result, None)  # finishing gives up on the words in flight

    def start_period(self, time: int) -> None:
        self._period_starts.append(time)

    def finish(self, result: TraceResult, next_edge: View | None) -> None:
        for flow in self._rivals:
            flow.close("end")
        flow = min(self._rivals, key=lambda rival: (-_settled_ends(rival, result), len(rival.findings)))
        _refuse_hollow(flow, result)
        findings = sorted(flow.findings, key=lambda finding: int(finding.received["time"][0]))
        pending = sum(words.words for words in flow.in_flight if words.until != "reset")
        check = Check(RULE, flow.name, flow.compared, pending=pending, kind=RULE)
        check.is_firm = len(self._rivals) == 1 and all(domain.is_firm for domain in flow.domains)
        for start, stop in pairwise([*self._period_starts, math.inf]):
            check.start_period(int(start))
            if own := [finding for finding in findings if start <= finding.received["time"][0] < stop]:
                check.failures += len(own)
                check.first_violation = _violation(flow, own, result)
        result.checks.append(check.copy())
        result.in_flight += sorted(flow.in_flight, key=lambda words: words.time)
        result.details.setdefault("flows", []).append(
            {
                "flow": flow.name,
                "fields": list(flow.layout.widths),
                "words_in": flow.domains[0].monitor.channel.transfers,
                "words_out": flow.domains[1].monitor.channel.transfers,
                "kinds": dict(Counter(finding.kind for finding in findings)),
                "findings": [_as_record(flow, finding) for finding in findings[:_MOST_LISTED]],
            }
        )
        if flow.has_given_up:
            result.warnings.append(f"The ends of {flow.name} differ so often that the rest was not compared.")
        elif flow.stayed_unaligned:
            result.warnings.append(
                f"In a segment that starts in mid-traffic, {flow.name} never fell into step."
            )
        elif not findings:
            fields = ", ".join(flow.layout.widths)
            result.notes.append(
                f"{counted(flow.compared, 'word')} came through {flow.name} intact ({fields})."
            )


def _settled_ends(flow: Flow, result: TraceResult) -> int:
    bound = [set(interface.signals.values()) for interface in result.interfaces]
    return sum(
        any({p.offer.path, p.accept and p.accept.path} <= paths for paths in bound) for p in flow.ports
    )


def _refuse_hollow(flow: Flow, result: TraceResult) -> None:
    for port, domain in zip(flow.ports, flow.domains, strict=True):
        if domain.obstacle:
            raise TraceguardError(f"{port.end.name} was not checked: {domain.obstacle}")
    if not flow.compared and not flow.findings and not result.first_violation:
        went_in, came_out = (domain.monitor.channel.transfers for domain in flow.domains)
        cause = "The trace starts in mid-traffic, and they never agree. " if flow.stayed_unaligned else ""
        raise TraceguardError(
            f"--flow {flow.name} compared nothing: {counted(went_in, 'word')} went in "
            f"and {came_out:,} came out. {cause}Are these the two ends, source first?"
        )


def _as_record(flow: Flow, finding: Finding) -> dict[str, Any]:
    def word(units: Table) -> dict[str, Any] | None:
        if not units.size:
            return None
        moment = {name: int(units[name][0]) for name in ("cycle", "time")}
        return {"word": int(units["number"][0]), **moment, "fields": flow.layout.describe(units, 0)}

    parts = {"received": finding.received, "expected": finding.expected, "original": finding.original}
    return {"kind": finding.kind, "words": finding.words} | {
        name: word(units) for name, units in parts.items()
    }


def _violation(flow: Flow, findings: Sequence[Finding], result: TraceResult) -> Violation:
    record = _as_record(flow, findings[0])
    received, expected, original = (record[name] for name in ("received", "expected", "original"))

    def told(word: dict[str, Any], verb: str) -> str:
        values = "".join(f"{name}={text} " for name, text in word["fields"].items())
        return f"{values}(word {word['word']}, {verb} at {format_time(word['time'], result.timescale)})"

    facts = [("expected", told(expected, "in"))] if expected else []
    facts.append(("received", told(received, "out")))
    if original:
        entered = format_time(original["time"], result.timescale)
        facts.append(("", f"which went in as word {original['word']}, at {entered}"))
    if len(findings) > 1:
        kinds = Counter(finding.kind for finding in findings)
        facts.append(("in all", listed(f"{count:,} {kind}" for kind, count in kinds.most_common())))
    start = (original if record["kind"] == "duplicated" else expected) or received
    summary = f"{record['kind']}: {_SUMMARIES[record['kind']].format(words=counted(record['words'], 'word'))}"
    moments = (received["cycle"], received["time"], start["cycle"], start["time"])
    return Violation(RULE, flow.name, *moments, "design", summary, facts=facts, details=record)
