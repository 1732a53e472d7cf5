"""The commands, and the exit status of each way in which one can end."""

import io
import sys
from typing import Annotated

import typer

from traceguard.cli.check import check
from traceguard.cli.list import list_trace
from traceguard.cli.output import COULD_NOT_CHECK, print_error, results
from traceguard.cli.rules import rules
from traceguard.errors import TraceguardError

app = typer.Typer(
    add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
)
app.command()(check)
app.command("list")(list_trace)
app.command()(rules)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"traceguard {version('traceguard-hdl')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Find handshake bugs in simulation dumps.

    Exit status: 0 pass, 1 violation, 2 could not check.
    """


def _dispatch() -> int:
    status = 0
    with results():
        try:
            app(prog_name="traceguard")
        except SystemExit as stop:
            status = int(stop.code or 0)
    return status


def run() -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        return _dispatch()
    except TraceguardError as error:
        print_error(str(error))
    except MemoryError:
        print_error("Out of memory. Check fewer signals at once, with --scope or --interface.")
    except OSError as error:
        print_error(f"{error.filename or 'Cannot write the report'}: {error.strerror}.")
    except Exception:  # a crash must not exit 1, which would read as a violation
        sys.excepthook(*sys.exc_info())
        print_error("This is a bug in traceguard. Please report it with the traceback above.")
    return COULD_NOT_CHECK
