"""Results as the JSON that docs/json.md describes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from traceguard.binding.reset_fit import condition_text
from traceguard.checks.observations import Check, Coincidence, Violation
from traceguard.diagnostics import SKIPPED, WARNING, Diagnostic
from traceguard.protocols.traffic import Wait
from traceguard.regression.merging import Cause, Summary
from traceguard.report.wording import awaited, caveat_facts, message, signal_texts
from traceguard.results.result import Interface, TraceResult

SCHEMA = 1


def as_json(results: Sequence[TraceResult], summary: Summary, status: str) -> dict[str, Any]:
    traces = [trace_json(result) for result in results]
    return {"schema": SCHEMA, "status": status, "traces": traces, "summary": _summary(summary)}


def _summary(summary: Summary) -> dict[str, Any]:
    return {
        "causes": [_cause(cause) for cause in summary.causes],
        "coverable": summary.coverable,
        "unexercised": [subject._asdict() for subject in summary.unexercised],
        "unused_waivers": [waiver._asdict() for waiver in summary.unused_waivers],
        "skipped": list(map(_skipped, summary.skipped_files)),
    }


def _cause(cause: Cause) -> dict[str, Any]:
    first = cause.sightings[0].first
    return cause.subject._asdict() | {
        **_status(cause.status),
        "failures": cause.failures,
        "files": [sighting.trace.file for sighting in cause.sightings],
        "soonest": first and first._asdict(),
    }


def trace_json(result: TraceResult) -> dict[str, Any]:
    warned = [check for check in result.checks if check.status == "warn" and check.first_violation]
    return {
        "file": result.file,
        "status": result.status,
        "error": result.error,
        "timescale": result.timescale_text,
        "first_violation": _violation(result.first_violation),
        "warnings": [
            *map(str, result.at_level(WARNING)),
            *(f"{c.rule} fails on {c.interface}, but {c.caveat}." for c in warned),
        ],
        "diagnostics": [_diagnostic(each) for each in result.diagnostics if each.code.level is not SKIPPED],
        "suspects": [_suspect(suspect, result) for suspect in result.suspects],
        "skipped": list(map(_skipped, result.at_level(SKIPPED))),
        "interfaces": [_interface(interface) for interface in result.interfaces],
        "checks": [_check(check) for check in result.checks],
        "waits": list(map(_wait, result.waits)),
        "in_flight": [words._asdict() for words in result.in_flight],
        **({"flows": [flow._asdict() for flow in result.flows]} if result.flows else {}),
        **({"machines": [machine.as_json() for machine in result.machines]} if result.machines else {}),
    }


def _interface(interface: Interface) -> dict[str, Any]:
    return {
        "name": interface.name,
        "aliases": interface.aliases,
        "protocol": interface.protocol,
        "clock": interface.clock_name,
        "reset": condition_text(interface.resets),
        "signals": signal_texts(interface.signals),
        "transfers": interface.traffic.transfers,
        "stalls": interface.traffic.stalls,
        "traffic": interface.traffic.statistics(),
    }


def _status(status: str) -> dict[str, Any]:
    """A status as two keys. The format says `warn` for all that fails without failing the run."""
    return {"status": "warn" if status == "suspect" else status, "suspect": status == "suspect"}


def _suspect(suspect: Violation, result: TraceResult) -> dict[str, Any]:
    return (_violation(suspect) or {}) | caveat_facts(result.check_of(suspect))


def _check(check: Check) -> dict[str, Any]:
    fields = ("rule", "interface", "status", "triggered", "failures", "pending")
    return {field: getattr(check, field) for field in fields} | {
        **_status(check.status),
        "caveat": str(check.caveat.code) if check.caveat and check.failures else None,
        "assumption": check.is_assumption,
        "waived": check.waived,
        "waived_because": [waiver.reason for waiver in check.waivers],
        "first_violation": _violation(check.first_violation),
    }


def _violation(violation: Violation | None) -> dict[str, Any] | None:
    if violation is None:
        return None
    fields = ("rule", "interface", "cycle", "time", "start_cycle", "start_time", "blame")
    return {field: getattr(violation, field) for field in fields} | {
        "message": message(violation),
        "environment": violation.is_environments_fault,
        "stalled_since": violation.stalled_since and violation.stalled_since._asdict(),
        **violation.details,
        **({"coincides_with": _coincidence(violation.coincidence)} if violation.coincidence else {}),
    }


def _coincidence(found: Coincidence) -> dict[str, Any]:
    return {"signal": found.signal.path, "level": found.level, "cycles_before": found.cycles_before}


def _wait(wait: Wait) -> dict[str, Any]:
    fields = {name: value for name, value in wait._asdict().items() if name != "request"}
    return fields | {"awaited": awaited(wait)}


def _skipped(skipped: Diagnostic) -> dict[str, str]:
    return {"name": skipped.subject, "reason": str(skipped), "code": str(skipped.code)}


def _diagnostic(diagnostic: Diagnostic) -> dict[str, str | None]:
    code, subject, _ = diagnostic
    level = code.level.name.lower()
    return {"code": str(code), "level": level, "subject": subject or None, "message": str(diagnostic)}
