"""`traceguard init`"""

import os
from argparse import ArgumentParser, Namespace

from traceguard.cli.check import CONFIGURATION
from traceguard.cli.files import SETTINGS, check_output, output_file
from traceguard.cli.output import ProgressBars, results
from traceguard.errors import TraceguardError, counted, printable


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("trace", metavar="TRACE", help="a typical trace; - is standard input")
    parser.add_argument("--output", "-o", metavar="FILE", default=CONFIGURATION, help="default: %(default)s")
    parser.add_argument("--force", action="store_true", help="replace the file if it exists")


def run(arguments: Namespace) -> int:
    from traceguard.checks.survey import survey
    from traceguard.report.starter import starter_configuration
    from traceguard.waves.formats import open_source

    check_output(arguments.output, SETTINGS, [arguments.trace])
    if os.path.isfile(arguments.output) and not arguments.force:
        raise TraceguardError(f"{arguments.output} exists. Replace it with --force, or name another with -o.")
    source = open_source(arguments.trace)
    with ProgressBars() as progress:
        found = survey(source, None, read_values=True, progress=progress and progress(source.name)).result
    with output_file(arguments.output, SETTINGS, [arguments.trace]) as file:
        file.write(starter_configuration(found))
    with results():
        print(printable(f"Wrote {arguments.output}, with {counted(len(found.interfaces), 'interface')}."))
    return 0
