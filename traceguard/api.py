"""Check traces from Python. The command line is a client of this."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from traceguard.checks.options import Options
from traceguard.checks.results import TraceResult, Violation
from traceguard.checks.run import check_source
from traceguard.errors import TraceguardError, did_you_mean
from traceguard.report.json_report import as_json
from traceguard.waves.formats import open_source
from traceguard.waves.source import Progress, Source
from traceguard.waves.trace import Trace

if TYPE_CHECKING:
    import pandas as pd

Checkable: TypeAlias = "str | os.PathLike[str] | Trace | pd.DataFrame"

_LISTS = ("rules", "fsm", "interfaces", "sample_after", "includes", "defines")


class Report:
    """The result for each trace. A trace that could not be checked has the status `error`."""

    def __init__(self, traces: list[TraceResult]) -> None:
        self.traces = traces

    @property
    def exit_status(self) -> int:
        """0 for a pass, 1 for a violation, 2 if anything could not be checked."""
        return max(("pass", "fail", "error").index(trace.status) for trace in self.traces)

    @property
    def status(self) -> str:
        return ("pass", "fail", "error")[self.exit_status]

    @property
    def ok(self) -> bool:
        return self.exit_status == 0

    def __bool__(self) -> bool:
        return self.ok

    @property
    def first_violation(self) -> Violation | None:
        """That of the first trace that has one."""
        return next(filter(None, (trace.first_violation for trace in self.traces)), None)

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        return as_json(self.traces)

    def __str__(self) -> str:
        from rich.console import Console

        from traceguard.report.terminal import show

        text = io.StringIO()
        for trace in self.traces:
            if trace.error:
                text.write(f"ERROR {trace.error}\n")
            else:
                show(trace, Console(file=text, width=100, color_system=None, force_jupyter=False))
        return text.getvalue()

    def __repr__(self) -> str:
        return f"<Report: {self.status}>"


def check(
    traces: Checkable | Sequence[Checkable],
    *,
    progress: Callable[[str], Progress] | None = None,
    **options: Any,
) -> Report:
    """Check a file, a `Trace`, a frame with one row per cycle, or a list of them.

    The options are the fields of `Options`. `progress` is called with each trace's name, and returns a
    function that takes the bytes read and the bytes in all.
    """
    for name in options.keys() - Options._fields:
        raise TypeError(f"check() has no option {name!r}.{did_you_mean(name, Options._fields)}")
    for name in _LISTS:
        if isinstance(options.get(name), str | os.PathLike):
            options[name] = [options[name]]
    chosen = Options(**options)
    given = list(traces) if isinstance(traces, list | tuple) else [traces]
    if not given:
        raise TraceguardError("There is no trace to check.")
    return Report([_check_one(trace, chosen, progress) for trace in given])


def find(
    trace: Checkable, pattern: str, *, clock: str | None = None, scope: str | None = None
) -> pd.DataFrame:
    """The matches of an expression or a sequence, one row for each cycle in which one starts."""
    from traceguard.checks.search import search

    return search(_source(trace), pattern, Options(clock=clock, scope=scope)).frame()


def _check_one(trace: Any, options: Options, progress: Callable[[str], Progress] | None) -> TraceResult:
    try:
        source = _source(trace)
    except TraceguardError as error:
        return TraceResult(
            os.fspath(trace) if isinstance(trace, str | os.PathLike) else "DataFrame", error=str(error)
        )
    return check_source(source, options, progress and progress(source.name))


def _source(trace: Checkable) -> Source:
    if isinstance(trace, Trace):
        return trace.source
    if isinstance(trace, str | os.PathLike):
        return open_source(trace)
    from traceguard.waves.frames import frame_source

    return frame_source(trace)
