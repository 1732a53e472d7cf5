"""`traceguard prove`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from traceguard.checks.options import Options
from traceguard.cli.check import options_of
from traceguard.cli.files import VCD, check_output, output_file
from traceguard.cli.monitor import add_discovery_options, add_rule_options, rule_inputs
from traceguard.cli.output import add_format, console, print_json, results, tell
from traceguard.formal.proofs.prover import DEFAULT_DEPTH, prove
from traceguard.report.proofs import proof_json, show_proof


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 proved, 1 counterexample, 2 no failure up to --depth, or an error."
    parser.add_argument("designs", nargs="+", type=Path, metavar="DESIGN", help="a Verilog file")

    add = parser.add_argument_group("what to prove").add_argument
    add("--top", metavar="NAME", help="the module (default: the only one)")
    add_rule_options(add)
    add("--depth", type=int, default=DEFAULT_DEPTH, metavar="N", help="the most steps (default: %(default)s)")

    add_discovery_options(parser.add_argument_group("overriding discovery").add_argument)

    add = parser.add_argument_group("the report").add_argument
    add("--vcd", default="counterexample.vcd", metavar="FILE", help="for a failure (default: %(default)s)")
    add_format(add)


def run(arguments: Namespace) -> int:
    options = Options(**options_of(arguments))
    inputs = [*arguments.designs, *rule_inputs(options)]
    check_output(arguments.vcd, VCD, inputs)
    proof = prove(arguments.designs, arguments.top, options, arguments.depth, tell)
    if proof.vcd:
        with output_file(arguments.vcd, VCD, [*inputs, *proof.sources]) as file:
            file.write(proof.vcd)
    if proof.replayed:
        proof.replayed.file = arguments.vcd
    with results():
        if arguments.format == "json":
            print_json(proof_json(proof, arguments.vcd))
        else:
            show_proof(proof, arguments.vcd, console())
    return proof.exit_status
