"""`traceguard prove`"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import traceguard
from traceguard.cli import options as shared
from traceguard.cli.files import VCD, check_output, output_file
from traceguard.cli.options import REPORT, WHAT, Text, argument, option
from traceguard.cli.output import console, print_json, results, tell
from traceguard.options import DEFAULT_DEPTH


def prove(
    designs: Annotated[list[str], argument("DESIGN...", "A Verilog file.")],
    top: Annotated[Text, option("--top NAME", "The module. By default, the only one.", WHAT)] = None,
    depth: Annotated[
        int, option("--depth N", f"The most steps. By default, {DEFAULT_DEPTH}.", WHAT)
    ] = DEFAULT_DEPTH,
    rules: shared.RulesOption = None,
    fsm: shared.Fsm = None,
    params: shared.Param = None,
    includes: shared.Include = None,
    defines: shared.Define = None,
    scope: shared.ScopeOption = None,
    interfaces: shared.InterfaceOption = None,
    bind: shared.Bind = None,
    clock: shared.ClockOption = None,
    reset: shared.Reset = None,
    config: shared.Config = None,
    no_config: shared.NoConfig = False,
    vcd: Annotated[
        str, option("--vcd FILE", "The file for a failure. By default, counterexample.vcd.", REPORT)
    ] = "counterexample.vcd",
    format: shared.Format = "text",
) -> int:
    """Prove rules or a golden machine on a design, with Yosys.

    The exit status is 0 if they are proved, 1 for a counterexample, and 2 if --depth is reached.
    """
    options = shared.options_of(locals())
    from traceguard.api.rules import rule_files
    from traceguard.report.terminal.proofs import proof_json, show_proof

    inputs: list[str | Path] = [*designs, *rule_files(rules, fsm)]
    check_output(vcd, VCD, inputs)
    proof = traceguard.prove(designs, options, top=top, depth=depth, tell=tell)
    if proof.vcd:
        with output_file(vcd, VCD, [*inputs, *proof.sources]) as file:
            file.write(proof.vcd)
    if proof.replayed:
        proof.replayed.file = vcd
    with results():
        if format == "json":
            print_json(proof_json(proof, vcd))
        else:
            show_proof(proof, vcd, console())
    return proof.exit_status
