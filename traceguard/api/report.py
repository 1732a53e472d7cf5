"""The report that `check` returns."""

from __future__ import annotations

import io
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from traceguard.checks.observations import Violation
from traceguard.diagnostics import Diagnostic
from traceguard.options import Options
from traceguard.regression.merging import Summary, by_interest, summarise
from traceguard.report.json_report import as_json
from traceguard.results.result import TraceResult

if TYPE_CHECKING:
    from rich.console import Console

    from traceguard.analysis.slices import Slice

_STATUSES = ("pass", "fail", "error")


class Report:
    """The result for each trace. A trace that could not be checked has the status `error`."""

    def __init__(
        self,
        traces: list[TraceResult],
        options: Options,
        skipped: Sequence[Diagnostic] = (),
        context: int | None = None,
    ) -> None:
        self.traces = traces
        self._context = context  # the cycles that the terminal shows, if fewer than were recorded
        self.skipped = skipped  # the files in a folder that were not taken for traces
        self.options = options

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
        """`pass`, `fail` or `error`, as the exit status has it."""
        return _STATUSES[self.exit_status]

    @property
    def verdict(self) -> str:
        """The word on the report's last line: its status, or `suspect` for a pass with a suspect."""
        return "suspect" if self.ok and self.suspects else self.status

    @property
    def suspects(self) -> list[Violation]:
        """The suspects of all traces. They fail the run only with `strict`."""
        return [suspect for trace in self.traces for suspect in trace.suspects]

    @property
    def ok(self) -> bool:
        """Whether the exit status is 0."""
        return self.exit_status == 0

    def __bool__(self) -> bool:
        return self.ok

    @property
    def first_violation(self) -> Violation | None:
        """The earliest violation of the first trace that has one."""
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
        """What `--junit` writes."""
        from traceguard.report.junit import as_junit

        return as_junit(self.traces, self.summary.unexercised if self.options.require_coverage else ())

    def show(self, console: Console, verbose: bool = False) -> None:
        """Print the terminal's report, without the errors."""
        from traceguard.report.terminal.traces import show

        traces = self.traces
        if self._context is not None:
            traces = [each.with_context(self._context) for each in traces]
        show(traces, self.summary, self.verdict, self.options.require_coverage, console, verbose)

    @property
    def errors(self) -> list[str]:
        """Why traces could not be checked. Each message names its trace, if there are several."""
        return [
            error if len(self.traces) == 1 or trace.file in error else f"{trace.file}: {error}"
            for trace in self.traces
            if (error := trace.error)
        ]

    def to_html(self) -> str:
        """The page that `--html` writes. Files are read again for the transactions that it lists."""
        from traceguard.analysis.reread import reread
        from traceguard.report.html.page import in_full, page

        backgrounds = [reread(result, self.options) for result in in_full(self.traces)]
        return page(self.traces, self.summary, self.verdict, self.options, backgrounds)

    @property
    def with_findings(self) -> list[TraceResult]:
        """The traces that have a violation or a suspect, with one for each cause first."""
        return [result for result in by_interest(self.traces) if result.first_finding and not result.error]

    def slice(self, result: TraceResult, folder: str | os.PathLike[str]) -> Slice:
        """Write a small VCD around one trace's first finding into a scratch folder, as `--save` does."""
        from traceguard.analysis.slices import make_slice

        return make_slice(result, self.options, Path(folder))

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
