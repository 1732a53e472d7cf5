"""`traceguard export`"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

import traceguard
from traceguard.cli import options as shared
from traceguard.cli.files import CSV, VCD, output_file
from traceguard.cli.options import Texts, argument, option
from traceguard.cli.output import ProgressBars, tell
from traceguard.errors import TraceguardError

_FORMATS: dict[str, Literal["csv", "vcd"]] = {".csv": "csv", ".vcd": "vcd"}


def export(
    trace: shared.TraceFile,
    signals: Annotated[
        Texts, argument("[SIGNAL...]", "A name, or a pattern such as 'm_axis_*'. By default, all.")
    ] = None,
    output: shared.Output = None,
    format: Annotated[
        Literal["csv", "vcd"] | None,
        option("--format csv|vcd", "By default, as the output is named, or else csv."),
    ] = None,
    scope: shared.ScopeOption = None,
    clock: shared.ClockOption = None,
    start: shared.Start = None,
    end: shared.Stop = None,
) -> int:
    """Write some signals, or a range of time, as CSV or VCD."""
    format = format or _FORMATS.get(Path(output or "out.csv").suffix.lower())
    if not format:
        raise TraceguardError(f"{output} ends in neither .csv nor .vcd. Choose one with --format.")
    with ProgressBars() as progress, output_file(output, CSV if format == "csv" else VCD, [trace]) as file:
        truncation = traceguard.export(
            trace,
            file,
            signals or (),
            format=format,
            scope=scope,
            clock=clock,
            start=start,
            end=end,
            progress=progress,
        )
    if truncation:
        tell(f"warning: {trace} is truncated: {truncation}.")
    return 0
