"""Results as the JSON that docs/json.md describes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from traceguard.checks.results import Check, Interface, TraceResult, Violation
from traceguard.report.wording import message

SCHEMA = 1


def as_json(results: Sequence[TraceResult]) -> dict[str, Any]:
    return {"schema": SCHEMA, "traces": [_trace(result) for result in results]}


def _trace(result: TraceResult) -> dict[str, Any]:
    doubted = [check for check in result.checks if check.status == "warn" and check.first_violation]
    return {
        "file": result.file,
        "status": result.status,
        "error": result.error,
        "timescale": result.timescale and str(result.timescale),
        "first_violation": _violation(result.first_violation),
        "warnings": result.warnings + [f"{c.rule} fails on {c.interface}, but {c.doubt}." for c in doubted],
        "interfaces": [_interface(interface) for interface in result.interfaces],
        "checks": [_check(check) for check in result.checks],
        **result.details,
    }


def _interface(interface: Interface) -> dict[str, Any]:
    fields = ("name", "aliases", "protocol", "clock", "reset", "signals", "transfers", "stalls")
    return {field: getattr(interface, field) for field in fields}


def _check(check: Check) -> dict[str, Any]:
    fields = ("rule", "interface", "status", "triggered", "failures", "pending")
    return {field: getattr(check, field) for field in fields} | {
        "assumption": check.is_assumption,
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
    }
