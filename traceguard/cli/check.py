"""`traceguard check`"""

from typing import Annotated

import typer
from typer import Argument, Option

from traceguard.checks.options import DEFAULT_CONTEXT
from traceguard.cli.output import Format, ProgressBars, console, print_error, print_json, results
from traceguard.errors import TraceguardError

Many = list[str] | None
One = str | None


def check(
    traces: Annotated[list[str], Argument(metavar="TRACE...", help="Files to check; - is standard input.")],
    rules: Annotated[
        Many, Option(metavar="PACK|FILE", help="A built-in pack or your own file. Default: every pack.")
    ] = None,
    scope: Annotated[One, Option(metavar="PATH", help="Look only here, and resolve bare names here.")] = None,
    interface: Annotated[Many, Option(metavar="NAME", help="Check only this interface, in full.")] = None,
    bind: Annotated[Many, Option(metavar="ROLE=EXPR", help="Connect a role, such as valid, by hand.")] = None,
    clock: Annotated[
        One, Option(metavar="SIGNAL", help="The clock; 'negedge clk' for falling edges.")
    ] = None,
    reset: Annotated[
        One, Option(metavar="EXPR", help="True while in reset, as in '!rst_n'; 0 for none.")
    ] = None,
    param: Annotated[
        Many, Option(metavar="NAME=VALUE", help="Set a parameter, such as MAX_WAIT=100.")
    ] = None,
    dut: Annotated[
        One, Option(metavar="ROLE", help="Your design's side; the other's rules are assumptions.")
    ] = None,
    sample_after: Annotated[
        Many, Option(metavar="SIGNAL", help="Read it at the end of each edge's timestamp.")
    ] = None,
    start: Annotated[
        One, Option("--from", metavar="TIME", help="Start here: ticks, or a time such as 2us.")
    ] = None,
    end: Annotated[One, Option("--to", metavar="TIME", help="Stop here.")] = None,
    allow_truncated: Annotated[
        bool, Option("--allow-truncated", help="Let a file that is cut short pass.")
    ] = False,
    context: Annotated[
        int, Option(metavar="N", help="Cycles to draw on each side of a violation.")
    ] = DEFAULT_CONTEXT,
    verbose: Annotated[bool, Option("--verbose", "-v", help="List every interface and finding.")] = False,
    output_format: Annotated[Format, Option("--format", case_sensitive=False)] = Format.text,
) -> None:
    """Check traces, and show the first violation in each."""
    from traceguard import api

    with ProgressBars() as progress:
        report = api.check(
            traces,
            progress=progress,
            rules=rules or (),
            scope=scope,
            interfaces=interface or (),
            bind=assignments("--bind", bind),
            clock=clock,
            reset=reset,
            params=assignments("--param", param),
            dut=dut,
            sample_after=sample_after or (),
            start=start,
            end=end,
            allow_truncated=allow_truncated,
            context=context,
        )
    with results():
        for result in report.traces:
            if result.error:
                print_error(
                    result.error
                    if len(traces) == 1 or result.file in result.error
                    else f"{result.file}: {result.error}"
                )
            elif output_format is Format.text:
                from traceguard.report.terminal import show

                show(result, console(), verbose)
        if output_format is Format.json:
            print_json(report.to_dict())
    raise typer.Exit(report.exit_status)


def assignments(option: str, given: Many) -> dict[str, str]:
    values: dict[str, str] = {}
    for text in given or ():
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value:
            raise TraceguardError(f"{option} takes NAME=VALUE, not {text!r}.")
        if values.setdefault(name, value) != value:
            raise TraceguardError(f"{option} gives {name} twice, as {values[name]} and as {value}. Keep one.")
    return values
