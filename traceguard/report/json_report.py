"""Results as the JSON that docs/json.md describes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from traceguard.checks.results import Check, Interface, TraceResult, Violation
from traceguard.regression.merging import Cause, Summary
from traceguard.report.wording import caveat_facts, message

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
        "skipped": [each._asdict() for each in summary.skipped_files],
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
    doubted = [check for check in result.checks if check.status == "warn" and check.first_violation]
    return {
        "file": result.file,
        "status": result.status,
        "error": result.error,
        "timescale": result.timescale_text,
        "first_violation": _violation(result.first_violation),
        "warnings": result.warnings
        + [f"{c.rule} fails on {c.interface}, but {c.caveat.reason}." for c in doubted if c.caveat],
        "suspects": [_suspect(suspect, result) for suspect in result.suspects],
        "skipped": [each._asdict() for each in result.skipped],
        "interfaces": [_interface(interface) for interface in result.interfaces],
        "checks": [_check(check) for check in result.checks],
        "waits": [wait._asdict() for wait in result.waits],
        "in_flight": [words._asdict() for words in result.in_flight],
        **result.details,
    }


def _interface(interface: Interface) -> dict[str, Any]:
    fields = ("name", "aliases", "protocol", "clock", "reset", "signals", "transfers", "stalls")
    return {field: getattr(interface, field) for field in fields} | {
        "traffic": interface.traffic.statistics()
    }


def _status(status: str) -> dict[str, Any]:
    """The format has one status for all that fails without failing the run."""
    return {"status": "warn" if status == "suspect" else status, "suspect": status == "suspect"}


def _suspect(suspect: Violation, result: TraceResult) -> dict[str, Any]:
    return (_violation(suspect) or {}) | caveat_facts(result.check_of(suspect))


def _check(check: Check) -> dict[str, Any]:
    fields = ("rule", "interface", "status", "triggered", "failures", "pending")
    return (
        {field: getattr(check, field) for field in fields}
        | _status(check.status)
        | {
            "assumption": check.is_assumption,
            "waived": check.waived,
            "waived_because": [waiver.reason for waiver in check.waivers],
            "first_violation": _violation(check.first_violation),
        }
    )


def _violation(violation: Violation | None) -> dict[str, Any] | None:
    if violation is None:
        return None
    fields = ("rule", "interface", "cycle", "time", "start_cycle", "start_time", "blame")
    return {field: getattr(violation, field) for field in fields} | {
        "message": message(violation),
        "environment": violation.is_environments_fault,
        "stalled_since": violation.stalled_since and violation.stalled_since._asdict(),
        **violation.details,
    }
