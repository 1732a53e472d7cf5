"""Results go to standard output; progress and diagnostics to standard error."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TextIO

from traceguard.text import printable

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress

COULD_NOT_CHECK = 2
_PATIENCE = 0.5  # seconds before a progress bar is worth its flicker


@contextmanager
def results() -> Iterator[None]:
    """Write results. A reader that stops early, such as `head`, does not change the exit status."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        _discard(sys.stdout)


def tell(text: str) -> None:
    """Write to standard error. Whether anyone reads it does not change the exit status."""
    try:
        print(printable(text), file=sys.stderr, flush=True)
    except OSError:
        _discard(sys.stderr)


def _discard(stream: TextIO) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def console() -> Console:
    """A console for results, on which no text is taken for markup."""
    from rich.console import Console

    class ResultConsole(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError  # rich would exit 1

    return ResultConsole(markup=False, highlight=False, emoji=False)


def print_json(document: Any) -> None:
    import json

    print(json.dumps(document, indent=2))


def print_error(message: str) -> None:
    tell(f"error: {message}")


class ProgressBars:
    """Shows a bar for each read that takes long, if standard error is a terminal."""

    def __init__(self) -> None:
        self._bars: Progress | None = None

    def __enter__(self) -> Callable[[str], Callable[[int, int | None], None]] | None:
        if not sys.stderr.isatty():
            return None
        import logging

        logging.basicConfig(format="%(message)s")
        logging.getLogger("traceguard").setLevel(logging.INFO)
        return self._follow

    def __exit__(self, *_: object) -> None:
        if self._bars:
            self._bars.stop()

    def _follow(self, name: str) -> Callable[[int, int | None], None]:
        started = time.monotonic()

        def update(done: int, total: int | None) -> None:
            if time.monotonic() - started >= _PATIENCE:
                bars = self._bars = self._bars or _start_bar()
                bars.update(bars.task_ids[0], description=printable(name), completed=done, total=total)

        return update


def _start_bar() -> Progress:
    from rich import progress
    from rich.console import Console

    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.DownloadColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
    )
    bars.add_task("")
    bars.start()
    return bars
