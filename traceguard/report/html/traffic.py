"""What moved on a trace's interfaces."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from traceguard.checks.options import Options
from traceguard.checks.results import Interface, TraceResult
from traceguard.errors import TraceguardError
from traceguard.report import second_look, summary, transfers
from traceguard.report.html.markup import UNWRAPPED, Content, clipped, table, tag
from traceguard.report.wording import when

_BEFORE, _AFTER = 20, 8  # transactions


def transactions(result: TraceResult, options: Options) -> Iterator[Content]:
    """Around the first violation, or else the oldest wait, or else from the start."""
    if not any(found.transfers or found.stalls for found in result.interfaces):
        return
    try:
        decoded, moment = second_look.transactions(result, options)
    except TraceguardError as error:
        yield tag("p.remark", f"They are not listed: {error}")
        return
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
    yield [tag("p.remark", note) for note in decoded.notes]


def _is_under_way(row: dict[str, Any], time: int) -> bool:
    return bool(row["time"] <= time and (row["end_time"] is None or row["end_time"] >= time))


def _around(rows: Sequence[dict[str, Any]], time: int) -> list[dict[str, Any]]:
    """Of the earlier ones, those that are still under way have the first claim."""
    earlier = sum(row["time"] <= time for row in rows)
    ranked = sorted(range(earlier), key=lambda place: _is_under_way(rows[place], time))
    return [*(rows[place] for place in sorted(ranked[-_BEFORE:])), *rows[earlier : earlier + _AFTER]]


def interfaces(result: TraceResult) -> Content:
    troubled = {check.interface for check in result.checks if check.first_violation}
    ranked = sorted(result.interfaces, key=lambda found: found.name not in troubled)
    return table([_interface(found) for found in ranked], "interface")


def _interface(found: Interface) -> dict[str, Content]:
    _, binding = summary.binding_lines(found, UNWRAPPED.width, "")
    latencies = found.traffic.statistics()["latency"]
    return {
        "interface": tag("details", tag("summary", found.name), binding.plain),
        "protocol": found.protocol,
        "transfers": f"{found.transfers:,}",
        "stalled cycles": f"{found.stalls:,}",
        "latency in cycles": [
            tag("div", f"{kind}: median {own['p50']:,}, longest {own['max']:,}")
            for kind, own in latencies.items()
        ],
    }
