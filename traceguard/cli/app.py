"""The typer application, and the exit status for each way in which a command can fail."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import Annotated

import typer

from traceguard.cli.output import COULD_NOT_CHECK, print_error, results
from traceguard.errors import TraceguardError

# Each is a module of this package, with a function of this name.
_ON_TRACES = ("check", "list", "find", "transfers", "export", "init")
_ON_RULES = ("rules", "draw", "explore", "monitor", "prove")
COMMANDS = {name: "list_contents" if name == "list" else name for name in (*_ON_TRACES, *_ON_RULES)}
_LEAST_MEBIBYTES = 128  # of address space


def application(names: Iterable[str] = COMMANDS) -> typer.Typer:
    """The application with these commands. A run needs only its own, and so starts sooner."""
    app = typer.Typer(
        name="traceguard",
        epilog="Exit status: 0 no violation, 1 violation, 2 could not check.",
        context_settings={"help_option_names": ["-h", "--help"]},
        pretty_exceptions_enable=False,
    )
    app.callback()(_main)
    for name in names:
        app.command(name)(getattr(import_module(f"traceguard.cli.{name}"), COMMANDS[name]))
    return app


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"traceguard {version('traceguard-hdl')}")
        raise typer.Exit


def _main(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """Find handshake and state-machine bugs in dumps and captures."""
    _require_address_space()


def run(argv: Sequence[str]) -> int:
    """Run a command line, and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        return _dispatch(argv)
    except typer.TyperException as error:
        command = f"traceguard {argv[0]}" if argv and argv[0] in COMMANDS else "traceguard"
        problem = error.format_message().rstrip(".")
        print_error(f"{problem}{'' if problem.endswith('?') else '.'} See `{command} --help`.")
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


def _dispatch(argv: Sequence[str]) -> int:
    command = typer.main.get_command(application(COMMANDS.keys() & argv[:1] or COMMANDS))
    if "_TRACEGUARD_COMPLETE" in os.environ:  # a shell asks for completions, which typer gives and exits
        command.main(list(argv), "traceguard")
    # typer's own main would exit 1 for a closed pipe or a full disk, which would read as a violation.
    try:
        with results():
            context = command.make_context("traceguard", list(argv or ["--help"]))
        with context:
            return int(command.invoke(context))
    except typer.Exit as end:
        return end.exit_code if argv else COULD_NOT_CHECK


def _require_address_space() -> None:
    """Refuse a tiny `ulimit -v`, under which OpenBLAS would exit 1 while NumPy is imported."""
    if sys.platform == "linux":
        import resource

        if 0 <= resource.getrlimit(resource.RLIMIT_AS)[0] < _LEAST_MEBIBYTES << 20:
            raise TraceguardError(
                f"`ulimit -v` is below {_LEAST_MEBIBYTES} MiB, too little to start. Raise it."
            )
