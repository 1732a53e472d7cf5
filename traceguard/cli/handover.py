"""`--html` and `--save` of `traceguard check`: what is passed to whoever has to fix the design."""

from __future__ import annotations

import os
import re
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from traceguard.checks.options import DEFAULT_CONTEXT, Options
from traceguard.cli.files import PAGE, VCD, VIEWER, check_output, may_replace, output_file
from traceguard.cli.output import tell
from traceguard.errors import TraceguardError, counted

if TYPE_CHECKING:
    from traceguard.api import Report
    from traceguard.checks.results import TraceResult

MOST_CUTS = 20
_SUFFIXES = {".vcd": VCD, ".gtkw": VIEWER, ".sucl": VIEWER}


def add_arguments(add: Callable[..., object]) -> None:
    add("--html", metavar="FILE", help="also write the report as one page, with waveforms")
    add("--save", metavar="DIR", help="write a small VCD of the violation, with GTKWave and Surfer files")


class Handover:
    """Made before any trace is read, so that what cannot be written is refused at once."""

    def __init__(self, arguments: Namespace, config: str | None, inputs: Sequence[str]) -> None:
        self._html, self._folder = arguments.html, arguments.save
        self._inputs = list(inputs)
        self.options: dict[str, int] = {}  # what the check has to do differently
        if self._html is None and self._folder is None:
            return
        from traceguard.report.context import WIDE_CONTEXT

        self._context = _configured_context(config) if arguments.context is None else arguments.context
        if 0 <= self._context < WIDE_CONTEXT:
            self.options["context"] = WIDE_CONTEXT
        if self._folder is not None:
            _prepare_folder(self._folder, arguments.traces)
        check_output(self._html, PAGE, inputs)

    def for_terminal(self, report: Report) -> Report:
        """With only the cycles that the user asked for."""
        if not self.options:
            return report
        from traceguard.report.context import with_context

        return type(report)(
            [with_context(result, self._context) for result in report.traces], report.options, report.skipped
        )

    def write(self, report: Report) -> None:
        self._inputs += map(str, [*report.options.rules, *report.options.fsm])
        if self._html is not None:
            with output_file(self._html, PAGE, self._inputs) as file:
                file.write(report.to_html())
            tell(f"Wrote {self._html}")
        if self._folder is not None:
            self._save_cuts(report.traces, report.options)

    def _save_cuts(self, results: Sequence[TraceResult], options: Options) -> None:
        from traceguard.report.focus import by_interest

        failing = [result for result in by_interest(results) if result.first_finding and not result.error]
        if not failing:
            tell(f"There is no violation or suspect, so nothing was saved in {self._folder}.")
        taken = {os.path.realpath(path).lower() for path in self._inputs}
        taken |= {os.path.realpath(self._html).lower()} if self._html else set()
        problems = []
        for result, name in zip(failing[:MOST_CUTS], _names(failing), strict=False):
            try:
                self._save_cut(result, options, _free_paths(Path(self._folder), name, taken))
            except TraceguardError as error:
                problems.append(f"--save could not cut {result.file}: {error}")
        if rest := len(failing[MOST_CUTS:]):
            tell(f"{counted(rest, 'more failing trace')} got no cut. Check one alone to save it.")
        if problems:
            raise TraceguardError("\n".join(problems))

    def _save_cut(self, result: TraceResult, options: Options, paths: Sequence[Path]) -> None:
        import shlex
        import shutil
        from tempfile import TemporaryDirectory

        from traceguard.report.cut import viewers
        from traceguard.report.cut.search import make_cut

        dump, gtkwave, surfer = paths
        with TemporaryDirectory() as scratch:
            cut = make_cut(result, options, Path(scratch))
            with output_file(dump, VCD, self._inputs) as file, cut.file.open(encoding="utf-8") as text:
                shutil.copyfileobj(text, file)
        with output_file(gtkwave, VIEWER, self._inputs) as file:
            viewers.write_gtkwave(cut, dump.name, gtkwave.name, file)
        with output_file(surfer, VIEWER, self._inputs) as file:
            viewers.write_surfer(cut, file)
        tell(f"Saved {dump}. Open it with either of")
        tell(f"  {shlex.join(['gtkwave', str(gtkwave)])}")
        tell(f"  {shlex.join(['surfer', str(dump), '--command-file', str(surfer)])}")
        if not cut.is_faithful:
            tell(f"warning: {dump} shows the violation, but is too short to fail alike when checked alone.")


def _configured_context(config: str | None) -> int:
    from traceguard.regression.configuration import read_configuration

    return int(read_configuration(config).get("context", DEFAULT_CONTEXT)) if config else DEFAULT_CONTEXT


def _prepare_folder(folder: str, traces: Sequence[str]) -> None:
    for trace in traces:
        if trace == "-" or (os.path.exists(trace) and not (os.path.isfile(trace) or os.path.isdir(trace))):
            raise TraceguardError(
                "--save reads a trace twice, which a pipe does not allow. Check a file, or use --html, "
                "which works on a pipe."
            )
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise TraceguardError(f"--save cannot make the folder {folder!r}: {error.strerror}.") from None


def _names(results: Sequence[TraceResult]) -> Iterator[str]:
    """From the rule, and the part of the path in which the traces differ. Safe in a shell and on any disk."""
    from traceguard.report.focus import shared_depth

    paths = [Path(os.path.abspath(result.file)) for result in results]
    shared = shared_depth(path.parent.parts for path in paths)
    for result, path in zip(results, paths, strict=True):
        assert result.first_finding
        stem = re.sub(r"(\.[A-Za-z]\w{1,3}){1,2}$", "", "_".join(path.parts[shared:]))
        parts = (stem[-80:], result.first_finding.rule[:60])
        yield "-".join(re.sub(r"\W+", "_", part, flags=re.ASCII) for part in parts)


def _free_paths(folder: Path, name: str, taken: set[str]) -> list[Path]:
    for number in count(1):
        paths = [folder / f"{name}{f'-{number}' if number > 1 else ''}{suffix}" for suffix in _SUFFIXES]
        places = {os.path.realpath(path).lower() for path in paths}
        if taken.isdisjoint(places) and all(map(may_replace, paths, _SUFFIXES.values())):
            break
    taken |= places
    return paths
