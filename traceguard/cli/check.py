"""`traceguard check`"""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from traceguard.checks.options import DEFAULT_CONTEXT, Options
from traceguard.cli.output import ProgressBars, add_format, console, print_error, print_json, results
from traceguard.errors import TraceguardError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("traces", nargs="+", metavar="TRACE", help="a file to check; - is standard input")

    add = parser.add_argument_group("what to check").add_argument
    add(
        "--rules",
        action="append",
        metavar="PACK|FILE",
        help="a built-in pack or your own file (default: all packs)",
    )
    add("--fsm", action="append", metavar="MACHINE|FILE", help="a golden state machine to replay")
    add(
        "--param",
        action="append",
        dest="params",
        metavar="NAME=VALUE",
        help="a parameter, such as MAX_WAIT=100",
    )
    add("-I", action="append", dest="includes", metavar="FOLDER", help="where `include looks")
    add("-D", action="append", dest="defines", metavar="NAME[=TEXT]", help="define a macro")
    add("--dut", metavar="ROLE", help="your design's side; the other side's rules become assumptions")
    add("--from", dest="start", metavar="TIME", help="start here: ticks, or a time such as 2us")
    add("--to", dest="end", metavar="TIME", help="stop here")
    add("--allow-truncated", action="store_true", help="let a file that is cut short pass")

    add = parser.add_argument_group("overriding discovery").add_argument
    add("--scope", metavar="PATH", help="look only here, and resolve bare names here")
    add(
        "--interface", action="append", dest="interfaces", metavar="NAME", help="check only this one, in full"
    )
    add("--bind", action="append", metavar="ROLE=EXPR", help="connect a role, such as valid, yourself")
    add("--clock", metavar="SIGNAL", help="the clock; 'negedge clk' for falling edges")
    add("--reset", metavar="EXPR", help="true while in reset, as in '!rst_n'; 0 for none")
    add(
        "--sample-after",
        action="append",
        metavar="SIGNAL",
        help="read it at the end of each edge's timestamp",
    )

    add = parser.add_argument_group("the report").add_argument
    add("--context", type=int, metavar="N", help=f"cycles to draw on each side (default: {DEFAULT_CONTEXT})")
    add("--verbose", "-v", action="store_true", help="list every interface and finding")
    add_format(add)


def run(arguments: Namespace) -> int:
    from traceguard import api

    given = vars(arguments) | {
        "bind": assignments("--bind", arguments.bind),
        "params": assignments("--param", arguments.params),
    }
    options = {name: given[name] for name in Options._fields if given[name] is not None}
    with ProgressBars() as progress:
        report = api.check(arguments.traces, progress=progress, **options)
    with results():
        for result in report.traces:
            if result.error:
                is_placed = len(report.traces) == 1 or result.file in result.error
                print_error(result.error if is_placed else f"{result.file}: {result.error}")
            elif arguments.format == "text":
                from traceguard.report.terminal import show

                show(result, console(), arguments.verbose)
        if arguments.format == "json":
            print_json(report.to_dict())
    return report.exit_status


def assignments(option: str, given: Sequence[str] | None) -> dict[str, str]:
    values: dict[str, str] = {}
    for text in given or ():
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value:
            raise TraceguardError(f"{option} takes NAME=VALUE, not {text!r}.")
        if values.setdefault(name, value) != value:
            raise TraceguardError(f"{option} gives {name} twice, as {values[name]} and as {value}. Keep one.")
    return values
