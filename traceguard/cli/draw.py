"""`traceguard draw`"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

import traceguard
from traceguard.cli import options as shared
from traceguard.cli.files import DIAGRAM, check_output, output_file
from traceguard.cli.options import Texts, argument, option
from traceguard.cli.output import ProgressBars


def draw(
    machine: Annotated[str, argument("MACHINE|FILE", "A golden machine or a model, built in or your own.")],
    traces: Annotated[Texts, argument("[TRACE...]", "Mark the arcs that these break or never take.")] = None,
    format: Annotated[
        Literal["mermaid", "dot"] | None,
        option("--format mermaid|dot", "By default, dot for a .dot or .gv file, and else mermaid."),
    ] = None,
    output: shared.Output = None,
    scope: shared.ScopeOption = None,
    clock: shared.ClockOption = None,
    reset: shared.Reset = None,
    sample_after: shared.SampleAfter = None,
    allow_truncated: shared.AllowTruncated = False,
) -> int:
    """Draw a state machine, with the arcs that traces broke or never took."""
    from traceguard.api.rules import rule_files

    inputs = [*rule_files(fsm=machine), *(traces or ())]
    check_output(output, DIAGRAM, inputs)
    format = format or ("dot" if Path(output or "").suffix.lower() in (".dot", ".gv") else "mermaid")
    with ProgressBars() as progress:
        text = traceguard.draw(
            machine,
            traces or (),
            format=format,
            scope=scope,
            clock=clock,
            reset=reset,
            sample_after=sample_after,
            allow_truncated=allow_truncated,
            progress=progress,
        )
    with output_file(output, DIAGRAM, inputs) as file:
        file.write(text)
    return 0
