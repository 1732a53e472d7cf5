"""`traceguard find`"""

from argparse import ArgumentParser, Namespace

from traceguard.checks.options import Options
from traceguard.cli.output import ProgressBars, add_format, console, print_json, results
from traceguard.errors import TraceguardError

DEFAULT_LIMIT = 100


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("trace", metavar="TRACE", help="the file; - is standard input")
    add("pattern", metavar="PATTERN", help="SystemVerilog, such as 'valid && !ready ##1 $fell(valid)'")
    add("--clock", metavar="SIGNAL", help="the clock (default: the one that the signals follow)")
    add("--scope", metavar="PATH", help="resolve bare names here")
    add("--from", dest="start", metavar="TIME", help="start here: ticks, or a time such as 2us")
    add("--to", dest="end", metavar="TIME", help="stop here")
    add(
        "--limit",
        type=int,
        metavar="N",
        help=f"matches to list; 0 for all (default: {DEFAULT_LIMIT}; all in JSON)",
    )
    add_format(add)


def run(arguments: Namespace) -> int:
    from traceguard.checks.search import search
    from traceguard.report.matches import matches_json, show_matches
    from traceguard.waves.formats import open_source

    limit = DEFAULT_LIMIT if arguments.limit is None and arguments.format == "text" else arguments.limit
    if limit and limit < 0:
        raise TraceguardError("--limit takes a number of matches, or 0 for all.")
    source = open_source(arguments.trace)
    options = Options(scope=arguments.scope, clock=arguments.clock, start=arguments.start, end=arguments.end)
    with ProgressBars() as progress:
        found = search(source, arguments.pattern, options, limit or None, progress and progress(source.name))
    with results():
        if arguments.format == "json":
            print_json(matches_json(found))
        else:
            show_matches(found, console())
    return 0
