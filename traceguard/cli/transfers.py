"""`traceguard transfers`"""

from __future__ import annotations

import shutil
import sys
from typing import Annotated, Literal

import traceguard
from traceguard.cli import options as shared
from traceguard.cli.options import REPORT, WHAT, Texts, option
from traceguard.cli.output import ProgressBars, print_json, results, tell

_MOST_ROWS = 20


def transfers(
    trace: shared.TraceFile,
    rules: Annotated[Texts, option("--rules PACK|FILE", "Decode only this protocol.", WHAT)] = None,
    params: shared.Param = None,
    start: shared.Start = None,
    end: shared.Stop = None,
    scope: shared.ScopeOption = None,
    interfaces: shared.InterfaceOption = None,
    bind: shared.Bind = None,
    clock: shared.ClockOption = None,
    reset: shared.Reset = None,
    sample_after: shared.SampleAfter = None,
    config: shared.Config = None,
    no_config: shared.NoConfig = False,
    show_all: Annotated[
        bool, option("--all", f"Show more than {_MOST_ROWS} rows for an interface, and all of each.", REPORT)
    ] = False,
    format: Annotated[
        Literal["text", "json", "csv"], option("--format text|json|csv", "By default, text.", REPORT)
    ] = "text",
) -> int:
    """List decoded transactions, with throughput and latency."""
    options = shared.options_of(locals())
    from traceguard.report import transfers as table

    with ProgressBars() as progress:
        result = traceguard.decode(trace, options, progress)
    with results():
        if format == "json":
            print_json(table.as_json(result))
        elif format == "csv":
            table.write_csv(result, sys.stdout)
        else:
            width = sys.maxsize if show_all else shutil.get_terminal_size().columns
            most = None if show_all else _MOST_ROWS
            sys.stdout.writelines(f"{line}\n" for line in table.text_lines(result, width, most))
    for caveat in table.caveats(result):
        tell(f"warning: {caveat}")
    return 0
