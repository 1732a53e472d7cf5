"""`traceguard init`"""

from __future__ import annotations

import os
from typing import Annotated

import traceguard
from traceguard.cli import options as shared
from traceguard.cli.files import SETTINGS, check_output, output_file
from traceguard.cli.options import option
from traceguard.cli.output import ProgressBars, results
from traceguard.errors import TraceguardError
from traceguard.text import counted, printable


def init(
    trace: shared.TraceFile,
    output: Annotated[
        str, option("--output -o FILE", f"The file to write. By default, {shared.CONFIGURATION}.")
    ] = shared.CONFIGURATION,
    force: Annotated[bool, option("--force", "Replace the file if it exists.")] = False,
) -> int:
    """Write a configuration from what a trace holds."""
    from traceguard.report.template import template

    check_output(output, SETTINGS, [trace])
    if os.path.isfile(output) and not force:
        raise TraceguardError(f"{output} exists. Replace it with --force, or name another with -o.")
    with ProgressBars() as progress:
        found = traceguard.inventory(trace, progress=progress).result
    with output_file(output, SETTINGS, [trace]) as file:
        file.write(template(found))
    with results():
        print(printable(f"Wrote {output}, with {counted(len(found.interfaces), 'interface')}."))
    return 0
