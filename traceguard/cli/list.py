"""`traceguard list`"""

from typing import Annotated

from typer import Argument, Option

from traceguard.cli.output import Format, ProgressBars, console, print_json, results


def list_trace(
    trace: Annotated[str, Argument(metavar="TRACE", help="The file; - is standard input.")],
    scope: Annotated[str | None, Option(metavar="PATH", help="List only what is in this scope.")] = None,
    signals: Annotated[bool, Option("--signals", help="List every signal, and read no values.")] = False,
    output_format: Annotated[Format, Option("--format", case_sensitive=False)] = Format.text,
) -> None:
    """Show a trace's signals, clocks and interfaces."""
    from traceguard.checks.survey import survey
    from traceguard.report import listing
    from traceguard.waves.formats import open_source

    source = open_source(trace)
    with ProgressBars() as progress:
        found = survey(source, scope, read_values=not signals, progress=progress and progress(source.name))
    with results():
        if output_format is Format.json:
            print_json(listing.survey_json(found))
        else:
            listing.show_survey(found, console(), all_signals=signals)
