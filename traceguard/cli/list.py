"""`traceguard list`"""

from __future__ import annotations

from typing import Annotated

import traceguard
from traceguard.cli import options as shared
from traceguard.cli.options import REPORT, option
from traceguard.cli.output import ProgressBars, console, print_json, results


def list_contents(
    trace: shared.TraceFile,
    scope: shared.ScopeOption = None,
    signals: Annotated[bool, option("--signals", "List every signal, and read no values.", REPORT)] = False,
    config: shared.Config = None,
    no_config: shared.NoConfig = False,
    format: shared.Format = "text",
) -> int:
    """Show a trace's signals, clocks and interfaces."""
    from traceguard.report.terminal import listing

    config = None if signals else shared.configuration(config, no_config)
    with ProgressBars() as progress:
        found = traceguard.inventory(
            trace,
            scope=scope,
            read_values=not signals,
            every_name=format == "json",
            config=config,
            progress=progress,
        )
    with results():
        if format == "json":
            print_json(listing.inventory_json(found))
        else:
            listing.show_inventory(found, console(), all_signals=signals)
    return 0
