"""Check traces from Python. The command line is a client of this."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from traceguard.binding.caveats import Skipped
from traceguard.checks.options import Options
from traceguard.checks.results import TraceResult, Violation
from traceguard.errors import TraceguardError, did_you_mean
from traceguard.regression.batch import Checkable, check_all, source_of
from traceguard.regression.inputs import expand
from traceguard.regression.merging import Summary, summarise
from traceguard.report.json_report import as_json
from traceguard.waves.source import Progress

if TYPE_CHECKING:
    import pandas as pd
    from rich.console import Console

_STATUSES = ("pass", "fail", "error")


class Report:
    """The result for each trace. A trace that could not be checked has the status `error`."""

    def __init__(
        self, traces: list[TraceResult], options: Options | None = None, skipped: Sequence[Skipped] = ()
    ) -> None:
        self.traces = traces
        self.skipped = skipped  # the files in a folder that were not taken for traces
        self.options = options or Options()

    @cached_property
    def summary(self) -> Summary:
        """Failures by cause, and what no trace exercised."""
        return summarise(self.traces, self.options, self.skipped)

    @property
    def exit_status(self) -> int:
        """0 for a pass, 1 for a violation or missing coverage, 2 if anything could not be checked."""
        lacks_coverage = self.options.require_coverage and bool(self.summary.unexercised)
        return max(int(lacks_coverage), *(_STATUSES.index(trace.status) for trace in self.traces))

    @property
    def status(self) -> str:
        return _STATUSES[self.exit_status]

    @property
    def verdict(self) -> str:
        """The word on the report's last line: its status, or `suspect` for a pass with a suspect."""
        return "suspect" if self.ok and self.suspects else self.status

    @property
    def suspects(self) -> list[Violation]:
        """Those of all traces. They fail the run only with `strict`."""
        return [suspect for trace in self.traces for suspect in trace.suspects]

    @property
    def ok(self) -> bool:
        return self.exit_status == 0

    def __bool__(self) -> bool:
        return self.ok

    @property
    def first_violation(self) -> Violation | None:
        """That of the first trace that has one."""
        return next(filter(None, (trace.first_violation for trace in self.traces)), None)

    def assert_ok(self) -> None:
        """Fail a pytest or cocotb test with the readable report, unless this is a pass."""
        __tracebackhide__ = True
        if not self.ok:
            raise AssertionError(f"traceguard: {self.status}\n\n{self}")

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        return as_json(self.traces, self.summary, self.status)

    def to_junit(self) -> str:
        from traceguard.report.junit import as_junit

        return as_junit(self.traces, self.summary.unexercised if self.options.require_coverage else ())

    def show(self, console: Console, verbose: bool = False) -> None:
        """Print all but the errors."""
        from traceguard.report.terminal import show

        show(self.traces, self.summary, self.verdict, self.options.require_coverage, console, verbose)

    @property
    def errors(self) -> list[str]:
        """Each names its trace, if there are several."""
        return [
            error if len(self.traces) == 1 or trace.file in error else f"{trace.file}: {error}"
            for trace in self.traces
            if (error := trace.error)
        ]

    def to_html(self) -> str:
        """The page that `--html` writes."""
        from traceguard.report.html.page import page

        return page(self.traces, self.summary, self.verdict, self.options)

    def _repr_html_(self) -> str:
        from traceguard.report.html.page import framed

        return framed(self.to_html())

    def __str__(self) -> str:
        from rich.console import Console

        text = io.StringIO()
        text.writelines(f"ERROR {error}\n" for error in self.errors)
        self.show(Console(file=text, width=100, color_system=None, force_jupyter=False))
        return text.getvalue()

    def __repr__(self) -> str:
        return f"<Report: {self.verdict}>"


def check(
    traces: Checkable | Sequence[Checkable],
    *,
    config: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[str], Progress] | None = None,
    **options: Any,
) -> Report:
    """Check a file, a folder, a glob, a `Trace`, a frame with one row per cycle, or a list of them.

    The options are the fields of `Options`, and override those of the file `config`. Files are checked in
    this process, in `jobs` others, or on the Dask cluster at `scheduler`. `progress` is called with a name
    for the work, and returns a function that takes the bytes read and the bytes in all.
    """
    chosen = _options("check", options, config)
    given: list[Any] = list(traces) if isinstance(traces, list | tuple) else [traces]
    if not given:
        raise TraceguardError("There is no trace to check.")
    found, skipped = expand(given)
    return Report(check_all(found, chosen, jobs, scheduler, progress), chosen, skipped)


def find(
    trace: Checkable, pattern: str, *, clock: str | None = None, scope: str | None = None
) -> pd.DataFrame:
    """The matches of an expression or a sequence, one row for each cycle in which one starts."""
    from traceguard.checks.search import search

    return search(source_of(trace), pattern, Options(clock=clock, scope=scope)).frame()


def transfers(trace: Checkable, **options: Any) -> pd.DataFrame:
    """A row for each decoded transaction. `attrs["interfaces"]` has each interface's statistics."""
    from traceguard.checks.decoding import decode
    from traceguard.report.transfers import as_frame

    return as_frame(decode(source_of(trace), _options("transfers", options)))


def _options(function: str, options: dict[str, Any], config: str | os.PathLike[str] | None = None) -> Options:
    for name in options.keys() - Options._fields:
        raise TypeError(f"{function}() has no option {name!r}.{did_you_mean(name, Options._fields)}")
    options = {name: _in_usual_form(function, name, value) for name, value in options.items()}
    if config is not None:
        from traceguard.regression.configuration import read_configuration

        configured = read_configuration(config)
        options = (
            configured | options | {"params": {**configured.get("params", {}), **options.get("params", {})}}
        )
    return Options(**options)


def _in_usual_form(function: str, name: str, value: Any) -> Any:
    """One value will do for a list, and macros may come as a dict, as parameters do."""
    default = Options._field_defaults[name]
    if value is None:
        return default
    if name == "defines" and isinstance(value, Mapping):
        return [macro if text is None else f"{macro}={text}" for macro, text in value.items()]
    if name == "flow_fields" and isinstance(value, list | tuple):
        return ",".join(value)
    if name == "reset" and isinstance(value, int):
        return str(int(value))
    if isinstance(default, tuple) and not isinstance(value, Mapping):
        return [value] if isinstance(value, str | os.PathLike) else list(value)
    if isinstance(default, dict) != isinstance(value, Mapping):
        kind = "a dict" if isinstance(default, dict) else "no dict"
        raise TypeError(f"{function}() takes {kind} for {name}, but got {value!r}.")
    return value
