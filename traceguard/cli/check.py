"""`traceguard check`"""

import os
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from traceguard.checks.options import DEFAULT_CONTEXT, Options
from traceguard.cli import handover
from traceguard.cli.files import JUNIT, check_output, output_file
from traceguard.cli.output import ProgressBars, add_format, console, print_error, print_json, results, tell
from traceguard.errors import TraceguardError

CONFIGURATION = "traceguard.toml"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "traces", nargs="+", metavar="TRACE", help="a file, folder or glob; - is standard input"
    )

    add = parser.add_argument_group("what to check").add_argument
    add("--rules", action="append", metavar="PACK|FILE", help="a pack or your own file (default: all packs)")
    add("--fsm", action="append", metavar="MACHINE|FILE", help="a golden state machine to replay")
    add("--flow", action="append", dest="flows", metavar="SOURCE:SINK", help="what goes in must come out")
    add("--flow-fields", metavar="A,B", help="the fields that flows compare (default: data,keep,last)")
    add("--flow-by", metavar="FIELD", help="keep order only among words alike in this field, such as id")
    add("--flow-msb-first", action="store_true", help="across a width change, a word's high bits go first")
    add("--param", action="append", dest="params", metavar="NAME=VALUE", help="such as MAX_WAIT=100")
    add("-I", action="append", dest="includes", metavar="FOLDER", help="where `include looks")
    add("-D", action="append", dest="defines", metavar="NAME[=TEXT]", help="define a macro")
    add("--dut", metavar="ROLE", help="your design's side; the other side's rules become assumptions")
    add("--from", dest="start", metavar="TIME", help="start here: ticks, or a time such as 2us")
    add("--to", dest="end", metavar="TIME", help="stop here")
    add("--strict", action="store_true", help="fail on a suspect too")
    add("--allow-truncated", action="store_true", help="let a file that is cut short pass")
    add_discovery(parser)

    add = parser.add_argument_group("regressions").add_argument
    add("--config", metavar="FILE", help=f"default: the nearest {CONFIGURATION} or [tool.traceguard]")
    add("--no-config", action="store_true", help="read no configuration")
    add("--jobs", "-j", type=int, metavar="N", help="traces to check at once (default: one for each core)")
    add("--scheduler", metavar="ADDRESS", help="check them on this Dask cluster")
    add("--first", action="store_true", help="stop at the first violation")
    add("--require-coverage", action="store_true", help="fail if no trace exercises some rule or arc")

    add = parser.add_argument_group("the report").add_argument
    add("--context", type=int, metavar="N", help=f"cycles to draw on each side (default: {DEFAULT_CONTEXT})")
    add("--verbose", "-v", action="store_true", help="list every trace, interface and finding")
    add_format(add)
    handover.add_arguments(add)
    add("--junit", metavar="FILE", help="also write JUnit XML")


def add_discovery(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("overriding discovery").add_argument
    add("--scope", metavar="PATH", help="look only here, and resolve bare names here")
    add("--interface", action="append", dest="interfaces", metavar="NAME", help="only this one, in full")
    add("--bind", action="append", metavar="ROLE=EXPR", help="connect a role, such as valid, yourself")
    add("--clock", metavar="SIGNAL", help="the clock; 'negedge clk' for falling edges")
    add("--reset", metavar="EXPR", help="true while in reset, as in '!rst_n'; 0 for none")
    add("--sample-after", action="append", metavar="SIGNAL", help="read it after each edge, not before")


def run(arguments: Namespace) -> int:
    from traceguard import api
    from traceguard.kernels import usable_cores
    from traceguard.regression.inputs import expand

    config = None if arguments.no_config else arguments.config or _nearest_configuration()
    if config and not arguments.config:
        tell(f"Using {config}.")
    writes = arguments.junit or arguments.html or arguments.save
    traces = [trace for trace in expand(arguments.traces)[0] if isinstance(trace, str)] if writes else []
    inputs = [*traces, *filter(None, [config]), *(arguments.rules or ()), *(arguments.fsm or ())]
    check_output(arguments.junit, JUNIT, inputs)
    files = handover.Handover(arguments, config, inputs)
    with ProgressBars() as progress:
        report = api.check(
            arguments.traces,
            config=config,
            jobs=usable_cores() if arguments.jobs is None else arguments.jobs,
            scheduler=arguments.scheduler,
            progress=progress,
            **options_of(arguments) | files.options,
        )
    for error in report.errors:
        print_error(error)
    with results():
        if arguments.format == "json":
            print_json(report.to_dict())
        else:
            files.for_terminal(report).show(console(), arguments.verbose)
    if arguments.junit:
        with output_file(
            arguments.junit, JUNIT, [*inputs, *map(str, [*report.options.rules, *report.options.fsm])]
        ) as file:
            file.write(report.to_junit())
    files.write(report)
    return report.exit_status


def options_of(arguments: Namespace) -> dict[str, Any]:
    """The fields of `Options` that the command line sets."""
    given = {
        name: value for name, value in vars(arguments).items() if value is not None and value is not False
    }
    for name, option in (("bind", "--bind"), ("params", "--param")):
        if name in given:
            given[name] = assignments(option, given[name])
    return {name: given[name] for name in Options._fields if name in given}


def assignments(option: str, given: Sequence[str] | None) -> dict[str, str]:
    values: dict[str, str] = {}
    for text in given or ():
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value:
            raise TraceguardError(f"{option} takes NAME=VALUE, not {text!r}.")
        if values.setdefault(name, value) != value:
            raise TraceguardError(f"{option} gives {name} twice, as {values[name]} and as {value}. Keep one.")
    return values


def _nearest_configuration() -> str | None:
    """In the current folder, or the nearest above it within the same repository."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        own, shared = folder / CONFIGURATION, folder / "pyproject.toml"
        if own.is_file():
            return os.path.relpath(own)
        if shared.is_file() and re.search(rb"(?m)^\s*\[+\s*tool\.traceguard\b", shared.read_bytes()):
            return os.path.relpath(shared)
        if (folder / ".git").exists():
            break
    return None
