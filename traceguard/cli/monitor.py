"""`traceguard monitor`"""

import textwrap
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path

from traceguard.checks.options import Options
from traceguard.cli.check import options_of
from traceguard.cli.files import MONITOR, check_output, output_file
from traceguard.cli.output import tell
from traceguard.errors import TraceguardError, printable

_LANGUAGES = {".v": "verilog", ".sv": "systemverilog", ".vhd": "vhdl", ".vhdl": "vhdl"}


def add_rule_options(add: Callable[..., object]) -> None:
    add("--rules", action="append", metavar="PACK|FILE", help="a built-in pack or your own file")
    add("--fsm", action="append", metavar="MACHINE|FILE", help="a golden state machine")
    add("--param", action="append", dest="params", metavar="NAME=VALUE", help="such as MAX_WAIT=100")
    add("-I", action="append", dest="includes", metavar="FOLDER", help="where `include looks")
    add("-D", action="append", dest="defines", metavar="NAME[=TEXT]", help="define a macro")


def add_discovery_options(add: Callable[..., object]) -> None:
    add("--scope", metavar="PATH", help="look only here, and resolve bare names here")
    add("--interface", action="append", dest="interfaces", metavar="NAME", help="only this one")
    add("--bind", action="append", metavar="ROLE=EXPR", help="connect a role, such as valid, yourself")
    add("--clock", metavar="SIGNAL", help="the clock; 'negedge clk' for falling edges")
    add("--reset", metavar="EXPR", help="true while in reset, as in '!rst_n'; 0 for none")


def rule_inputs(options: Options) -> list[str | Path]:
    """The files that the rules and machines are read from."""
    from traceguard.checks.machines.document import find_document
    from traceguard.checks.plan import split_rules

    packs, files = split_rules(options)
    return [*(pack.path for pack in packs), *files, *map(find_document, options.fsm)]


def add_arguments(parser: ArgumentParser) -> None:
    add_rule_options(parser.add_argument_group("what to monitor").add_argument)

    add = parser.add_argument_group("the module").add_argument
    languages = list(dict.fromkeys(_LANGUAGES.values()))
    add("--lang", type=str.lower, choices=languages, help="default: by the file's ending, else verilog")
    add("--output", "-o", metavar="FILE", help="default: standard output")
    add("--name", metavar="NAME", help="default: the file's, else the rules' with _monitor")

    add = parser.add_argument_group("its signals").add_argument
    add("--trace", metavar="TRACE", help="take their names and widths from here")
    add_discovery_options(add)


def run(arguments: Namespace) -> int:
    from traceguard.formal.monitors.monitor import PRINTERS, build_monitor
    from traceguard.formal.monitors.names import identifier
    from traceguard.waves.formats import open_source

    options, output = Options(**options_of(arguments)), Path(arguments.output or "")
    if arguments.name and identifier(arguments.name) != arguments.name:
        raise TraceguardError(
            f"--name {arguments.name!r} is not legal in every language. Try {identifier(arguments.name)}."
        )
    inputs = [*rule_inputs(options), *filter(None, [arguments.trace])]
    check_output(arguments.output, MONITOR, inputs)
    trace = open_source(arguments.trace).for_clock(options.clock) if arguments.trace else None
    by_ending = _LANGUAGES.get(output.suffix.lower())
    monitor = build_monitor(options, trace, arguments.name or (by_ending and output.stem))
    with output_file(arguments.output, MONITOR, inputs) as file:
        file.write(PRINTERS[arguments.lang or by_ending or "verilog"](monitor.netlist))
    for note in monitor.notes:
        tell(textwrap.fill(f"note: {printable(note)}", 80, subsequent_indent=" " * 6, break_on_hyphens=False))
    return 0
