"""`traceguard draw`"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from traceguard.cli.files import DIAGRAM, check_output, output_file
from traceguard.cli.output import ProgressBars
from traceguard.errors import TraceguardError

if TYPE_CHECKING:
    from traceguard.checks.machines.findings import MachineResult

_AS_IN_CHECK = ("scope", "clock", "reset", "sample_after", "allow_truncated")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("machine", metavar="MACHINE|FILE", help="a golden machine or a model, built in or your own")
    add("traces", nargs="*", metavar="TRACE", help="mark the arcs that these break or never take")
    add("--format", type=str.lower, choices=("mermaid", "dot"), help="default: dot for a .dot or .gv file")
    add("--output", "-o", metavar="FILE", help="default: standard output")

    add = parser.add_argument_group("as for check").add_argument
    add("--scope", metavar="PATH")
    add("--clock", metavar="SIGNAL")
    add("--reset", metavar="EXPR")
    add("--sample-after", action="append", metavar="SIGNAL")
    add("--allow-truncated", action="store_true")


def run(arguments: Namespace) -> int:
    from traceguard.checks.machines.document import read_document
    from traceguard.checks.machines.table import parse_machine
    from traceguard.formal.model import parse_model
    from traceguard.report import diagram

    document = read_document(arguments.machine)
    inputs = [document.file, *arguments.traces]
    check_output(arguments.output, DIAGRAM, inputs)
    if "machines" in document.value and not arguments.traces:
        diagrams = [diagram.diagram_of(machine) for machine in parse_model(document).machines]
    else:
        diagrams = [diagram.diagram_of(parse_machine(document), _replayed(arguments))]
    suffix = Path(arguments.output or "").suffix.lower()
    is_dot = arguments.format == "dot" if arguments.format else suffix in (".dot", ".gv")
    with output_file(arguments.output, DIAGRAM, inputs) as file:
        file.write(diagram.dot(diagrams) if is_dot else diagram.mermaid(diagrams))
    return 0


def _replayed(arguments: Namespace) -> list[MachineResult]:
    if not arguments.traces:
        return []
    from traceguard import api

    options = {name: value for name in _AS_IN_CHECK if (value := getattr(arguments, name))}
    with ProgressBars() as progress:
        report = api.check(arguments.traces, fsm=[arguments.machine], progress=progress, **options)
    for result in report.traces:
        if result.error:
            raise TraceguardError(f"{result.file}: {result.error}")
    return [found for result in report.traces for found in result.machines]
