"""`traceguard explore`"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import traceguard
from traceguard.cli import options as shared
from traceguard.cli.files import VCD, check_output, output_file
from traceguard.cli.options import REPORT, Text, Texts, argument, option
from traceguard.cli.output import console, print_json, results, tell
from traceguard.errors import TraceguardError
from traceguard.options import DEFAULT_MAX_STATES

_VISITS = "What tests have visited"


def explore(
    model: Annotated[str, argument("MODEL|FILE", "A built-in model, such as four_phase, or your own file.")],
    more_traces: Annotated[Texts, argument("[TRACE...]", "Further traces after --trace.")] = None,
    params: Annotated[Texts, option("--param NAME=VALUE", "Set a parameter, such as WORDS=3.")] = None,
    max_states: Annotated[
        int, option("--max-states N", "End as incomplete beyond so many. By default, 10 million.")
    ] = DEFAULT_MAX_STATES,
    vcd: Annotated[
        Text, option("--vcd FILE", "Write the shortest counterexample as a waveform.", REPORT)
    ] = None,
    verbose: Annotated[bool, option("--verbose -v", "List every violation, move and state.", REPORT)] = False,
    format: shared.Format = "text",
    traces: Annotated[
        Texts, option("--trace TRACE...", "List the states that these never visited.", _VISITS)
    ] = None,
    scope: Annotated[Text, option("--scope PATH", "Look for the model's signals here.", _VISITS)] = None,
    bind: Annotated[
        Texts, option("--bind NAME=EXPR", "The signal of a machine, a wire or a counter.", _VISITS)
    ] = None,
) -> int:
    """Try every interleaving of a model's machines."""
    from traceguard.api.rules import rule_files
    from traceguard.report.terminal.exploration import exploration_json, show_exploration

    if more_traces and not traces:
        raise TraceguardError(
            f"`traceguard explore` takes one model. If {more_traces[0]} is a trace, put --trace before it."
        )
    traces = [*(traces or ()), *(more_traces or ())]
    inputs: list[str | Path] = [*rule_files(fsm=model), *traces]
    check_output(vcd, VCD, inputs)
    found = traceguard.explore(
        model,
        shared.assignments("--param", params),
        max_states,
        traces=traces,
        scope=scope,
        bind=shared.assignments("--bind", bind),
    )
    if vcd and found.violation_count:
        from traceguard.report.counterexample import write_vcd

        with output_file(vcd, VCD, inputs) as file:
            write_vcd(next(found.violations()), found.space, file)
    elif vcd:
        tell(f"There is no counterexample, so {vcd} was not written.")
    with results():
        if format == "json":
            print_json(exploration_json(found))
        else:
            show_exploration(found, console(), verbose)
    return found.exit_status
