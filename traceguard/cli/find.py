"""`traceguard find`"""

from __future__ import annotations

from typing import Annotated

import traceguard
from traceguard.cli import options as shared
from traceguard.cli.options import REPORT, argument, option
from traceguard.cli.output import ProgressBars, console, print_json, results
from traceguard.errors import TraceguardError

DEFAULT_LIMIT = 100


def find(
    trace: shared.TraceFile,
    pattern: Annotated[
        str, argument("PATTERN", "SystemVerilog, such as 'valid && !ready ##1 $fell(valid)'.")
    ],
    clock: shared.ClockOption = None,
    scope: shared.ScopeOption = None,
    start: shared.Start = None,
    end: shared.Stop = None,
    limit: Annotated[
        int | None,
        option(
            "--limit N", f"Matches to list; 0 for all. By default {DEFAULT_LIMIT}, and all in JSON.", REPORT
        ),
    ] = None,
    format: shared.Format = "text",
) -> int:
    """List the matches of an expression or a sequence."""
    from traceguard.report.terminal.matches import matches_json, show_matches

    limit = DEFAULT_LIMIT if limit is None and format == "text" else limit
    if limit and limit < 0:
        raise TraceguardError("--limit takes a number of matches, or 0 for all.")
    with ProgressBars() as progress:
        found = traceguard.search(
            trace,
            pattern,
            clock=clock,
            scope=scope,
            start=start,
            end=end,
            limit=limit or None,
            progress=progress,
        )
    with results():
        if format == "json":
            print_json(matches_json(found))
        else:
            show_matches(found, console())
    return 0
