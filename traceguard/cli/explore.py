"""`traceguard explore`"""

from argparse import ArgumentParser, Namespace

from traceguard.cli.check import assignments
from traceguard.cli.files import VCD, check_output, output_file
from traceguard.cli.output import add_format, console, print_json, results, tell
from traceguard.errors import TraceguardError


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL|FILE", help="a built-in model, such as four_phase, or your own file")
    add("--param", action="append", dest="params", metavar="NAME=VALUE", help="a parameter, such as WORDS=3")
    add("--max-states", type=int, metavar="N", help="end as incomplete beyond so many (default: 10 million)")
    add("--vcd", metavar="FILE", help="write the shortest counterexample as a waveform")
    add("--verbose", "-v", action="store_true", help="list every violation, move and state")
    add_format(add)

    add = parser.add_argument_group("what tests have visited").add_argument
    add(
        "--trace",
        action="extend",
        nargs="+",
        dest="traces",
        default=[],
        metavar="TRACE",
        help="list the states that these never visited",
    )
    add("--scope", metavar="PATH", help="look for the model's signals here")
    add("--bind", action="append", metavar="NAME=EXPR", help="a machine's, wire's or counter's signal")


def run(arguments: Namespace) -> int:
    from traceguard.checks.machines.document import find_document
    from traceguard.formal.exploration import DEFAULT_MAX_STATES, explore
    from traceguard.report.exploration import exploration_json, show_exploration

    if (arguments.scope or arguments.bind) and not arguments.traces:
        raise TraceguardError(
            "--scope and --bind find the model's signals in a trace. Give one with --trace."
        )
    inputs = [find_document(arguments.model), *arguments.traces]
    check_output(arguments.vcd, VCD, inputs)
    limit = DEFAULT_MAX_STATES if arguments.max_states is None else arguments.max_states
    found = explore(arguments.model, assignments("--param", arguments.params), limit)
    visits = None
    if arguments.traces:
        from traceguard.formal.visits import find_visits
        from traceguard.waves.formats import open_source

        sources = map(open_source, arguments.traces)
        visits = find_visits(found, sources, arguments.scope, assignments("--bind", arguments.bind))
    if arguments.vcd and found.violation_count:
        from traceguard.report.counterexample import write_vcd

        with output_file(arguments.vcd, VCD, inputs) as file:
            write_vcd(next(found.violations()), found.space, file)
    elif arguments.vcd:
        tell(f"There is no counterexample, so {arguments.vcd} was not written.")
    with results():
        if arguments.format == "json":
            print_json(exploration_json(found, visits))
        else:
            show_exploration(found, visits, console(), arguments.verbose)
    return found.exit_status
