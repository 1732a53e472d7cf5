"""Decoded transactions and each interface's statistics, as rows, CSV, JSON and a frame."""

from __future__ import annotations

import csv
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, TextIO

from traceguard.diagnostics import NOTE, Notice
from traceguard.report.json_report import SCHEMA
from traceguard.results.result import TraceResult
from traceguard.text import counted, no_formula, printable
from traceguard.waves.source import format_time

if TYPE_CHECKING:
    import pandas as pd

_NUMBERS = ("cycle", "time", "end_cycle", "end_time", "latency", "beats")
COLUMNS = ("interface", "kind", *_NUMBERS, "id", "address", "data", "strobes", "last", "response")


def rows(result: TraceResult) -> list[dict[str, Any]]:
    """A row for each transaction, in the order in which they began. Values are text, to keep an x or z."""
    found = [
        {
            "interface": interface.name,
            "kind": each.kind,
            "cycle": each.cycle,
            "time": each.time,
            "end_cycle": each.end_cycle,
            "end_time": each.end_time,
            "latency": None if each.end_cycle is None else each.end_cycle - each.cycle,
            "beats": len(each.data) or None,
            "id": each.id,
            "address": each.address,
            "data": each.data,
            "strobes": each.strobes,
            "last": each.is_last,
            "response": each.response,
        }
        for interface in result.interfaces
        for each in interface.traffic.transactions or ()
    ]
    return sorted(found, key=lambda row: (row["time"], row["interface"], row["kind"]))


def statistics(result: TraceResult) -> list[dict[str, Any]]:
    return [
        {"name": found.name, "protocol": found.protocol, **found.traffic.statistics()}
        for found in result.interfaces
    ]


def caveats(result: TraceResult) -> Iterator[str]:
    """Reasons why the list may be incomplete or wrong."""
    if result.truncation:
        yield str(Notice.TRUNCATED(reason=result.truncation))
    if first := result.first_violation:
        time = format_time(first.time, result.timescale)
        yield f"{first.rule} fails on {first.interface} at {time}, and may garble what follows."
    yield from map(str, result.at_level(NOTE))


def as_json(result: TraceResult) -> dict[str, Any]:
    heading = {"schema": SCHEMA, "file": result.file, "timescale": result.timescale_text}
    return heading | {"interfaces": statistics(result), "transactions": rows(result)}


def write_csv(result: TraceResult, file: TextIO) -> None:
    """Write the transactions as CSV. `0x` keeps a spreadsheet from reading 12e4 as a number."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(COLUMNS)
    for row in rows(result):
        row["interface"] = no_formula(printable(row["interface"]))
        row |= {column: row[column] and f"0x{row[column]}" for column in ("id", "address")}
        row |= {column: " ".join(f"0x{text}" for text in row[column]) for column in ("data", "strobes")}
        row["last"] = None if row["last"] is None else int(row["last"])
        writer.writerow(row.values())


def as_frame(result: TraceResult) -> pd.DataFrame:
    """The transactions as a frame. Values are integers, and missing where they have an x or z."""
    import pandas as pd

    listed = rows(result)
    columns: dict[str, Any] = {name: [row[name] for row in listed] for name in COLUMNS}
    columns |= {name: pd.array(columns[name], "Int64") for name in _NUMBERS}
    for name in ("id", "address"):
        columns[name] = pd.Series(list(map(_number, columns[name])), dtype=object)
    for name in ("data", "strobes"):
        columns[name] = pd.Series([list(map(_number, texts)) for texts in columns[name]], dtype=object)
    frame = pd.DataFrame(columns | {"last": pd.array(columns["last"], "boolean")})
    frame.attrs = {"timescale": result.timescale_text, "interfaces": statistics(result)}
    return frame


def _number(text: str | None) -> int | None:
    return int(text, 16) if text and set(text.lower()).isdisjoint("xz") else None


def text_lines(result: TraceResult, width: int, most: int | None) -> Iterator[str]:
    """A table for each interface, then the statistics of all."""
    by_interface: dict[str, list[dict[str, Any]]] = {}
    for row in rows(result):
        by_interface.setdefault(row["interface"], []).append(row)
    for name, listed in by_interface.items():
        yield printable(name)
        yield from _table([cells_of(row, result) for row in listed[:most]], width)
        if most is not None and len(listed) > most:
            yield f"  and {len(listed) - most:,} more; --all lists them"
        yield ""
    for found in statistics(result):
        cycles = counted(found["cycles"], "cycle")
        yield f"{printable(found['name'])} ({found['protocol']}): {cycles} out of reset"
        yield from _table([_rates(name, channel) for name, channel in found["channels"].items()], width)
        latencies = [
            {"latency": kind} | {k: f"{n:,}" for k, n in own.items()}
            for kind, own in found["latency"].items()
        ]
        yield from _table(latencies, width)


def cells_of(row: dict[str, Any], result: TraceResult) -> dict[str, str]:
    """A transaction's cells, for the terminal and the page."""
    cells = {
        "time": format_time(row["time"], result.timescale),
        "kind": row["kind"],
        "id": row["id"],
        "address": row["address"],
        "latency": "open" if row["latency"] is None else row["latency"],
        "response": row["response"],
        "last": "last" if row["last"] else None,
        "keep": row["strobes"][0] if row["kind"] == "word" and row["strobes"] else None,
        "beats": row["beats"] if (row["beats"] or 0) > 1 else None,
        "data": " ".join(row["data"]),
    }
    return {name: "" if cell is None else str(cell) for name, cell in cells.items()}


def _rates(name: str, channel: dict[str, Any]) -> dict[str, str]:
    return {
        "channel": name,
        "transfers": f"{channel['transfers']:,}",
        "per cycle": f"{channel['throughput']:.3f}",
        "stalled": f"{channel['stall_share']:.1%}",
    }


def _table(cells: Sequence[dict[str, str]], width: int) -> Iterator[str]:
    """The lines of a table, without its empty columns. What does not fit is cut off, and marked."""
    names = [name for name in next(iter(cells), ()) if any(row[name] for row in cells)]
    sizes = {name: max(len(name), *(len(row[name]) for row in cells)) for name in names}
    for row in [{name: name for name in names}, *cells] if cells else ():
        line = "".join(f"  {row[name]:<{sizes[name]}}" for name in names).rstrip()
        yield line if len(line) <= width else f"{line[: width - 3]}..."
