"""`traceguard export`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from traceguard.cli.files import CSV, VCD, output_file
from traceguard.cli.output import ProgressBars, tell
from traceguard.errors import TraceguardError

FORMATS = ("csv", "vcd")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("trace", metavar="TRACE", help="the file; - is standard input")
    add("signals", nargs="*", metavar="SIGNAL", help="a name, or a pattern such as 'm_axis_*' (default: all)")
    add("--output", "-o", metavar="FILE", help="a .csv or .vcd file (default: standard output)")
    add("--format", type=str.lower, choices=FORMATS, help="default: as the output is named, or else csv")
    add("--scope", metavar="PATH", help="take only what is in this scope, and resolve names here")
    add("--clock", metavar="SIGNAL", help="the clock whose cycles are a CSV's rows")
    add("--from", dest="start", metavar="TIME", help="start here: ticks, or a time such as 2us")
    add("--to", dest="end", metavar="TIME", help="stop here")


def run(arguments: Namespace) -> int:
    from traceguard.report import export
    from traceguard.waves.formats import open_source

    kind = arguments.format or Path(arguments.output or "out.csv").suffix.lower().lstrip(".")
    if kind not in FORMATS:
        raise TraceguardError(f"{arguments.output} ends in neither .csv nor .vcd. Choose one with --format.")
    source = open_source(arguments.trace).for_clock(arguments.clock)
    scope = source.hierarchy.find_scope(arguments.scope)
    signals = export.choose_signals(source.hierarchy, arguments.signals, scope)
    with (
        ProgressBars() as progress,
        output_file(arguments.output, CSV if kind == "csv" else VCD, [arguments.trace]) as file,
    ):
        excerpt = export.Excerpt(
            source, signals, arguments.start, arguments.end, progress and progress(source.name)
        )
        if kind == "csv":
            export.write_csv(excerpt, export.choose_clock(source, arguments.clock, signals, scope), file)
        else:
            export.write_vcd(excerpt, file)
    if source.cut_short:
        tell(f"warning: {source.name} is cut short: {source.cut_short}.")
    return 0
