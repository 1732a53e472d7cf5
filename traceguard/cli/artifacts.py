"""The files that `traceguard check` writes beside its report: a page, slices for a viewer, and JUnit XML."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from traceguard.cli.files import JUNIT, PAGE, VCD, VIEWER, check_output, may_replace, output_file
from traceguard.cli.output import tell
from traceguard.errors import TraceguardError
from traceguard.text import counted
from traceguard.waves.hierarchy.paths import shared_depth

if TYPE_CHECKING:
    from traceguard.api.report import Report
    from traceguard.results.result import TraceResult

MOST_SLICES = 20
_SUFFIXES = {".vcd": VCD, ".gtkw": VIEWER, ".sucl": VIEWER}


class Artifacts:
    """Writes the page, slices and JUnit XML. It refuses an unwritable path before any trace is read."""

    def __init__(
        self,
        html: str | None,
        folder: str | None,
        junit: str | None,
        traces: Sequence[str],
        inputs: Sequence[str],
    ) -> None:
        self._html, self._folder, self._junit, self._inputs = html, folder, junit, list(inputs)
        if (html, folder, junit) == (None, None, None):
            return
        from traceguard.api.traces import trace_files

        self._inputs += trace_files(traces)
        check_output(junit, JUNIT, self._inputs)
        if folder is not None:
            _prepare_folder(folder, traces)
        check_output(html, PAGE, self._inputs)

    def write(self, report: Report) -> None:
        self._inputs += map(str, [*report.options.rules, *report.options.fsm])
        if self._junit is not None:
            with output_file(self._junit, JUNIT, self._inputs) as file:
                file.write(report.to_junit())
        if self._html is not None:
            with output_file(self._html, PAGE, self._inputs) as file:
                file.write(report.to_html())
            tell(f"Wrote {self._html}")
        if self._folder is not None:
            self._save_slices(report, Path(self._folder))

    def _save_slices(self, report: Report, folder: Path) -> None:
        failing = report.with_findings
        if not failing:
            tell(f"There is no violation or suspect, so nothing was saved in {self._folder}.")
        taken = {os.path.realpath(path).lower() for path in self._inputs}
        taken |= {os.path.realpath(self._html).lower()} if self._html else set()
        problems = []
        for result, name in zip(failing[:MOST_SLICES], _names(failing), strict=False):
            try:
                self._save_slice(report, result, _free_paths(folder, name, taken))
            except TraceguardError as error:
                problems.append(f"--save could not slice {result.file}: {error}")
        if rest := len(failing[MOST_SLICES:]):
            tell(f"{counted(rest, 'more failing trace')} got no slice. Check one alone to save it.")
        if problems:
            raise TraceguardError("\n".join(problems))

    def _save_slice(self, report: Report, result: TraceResult, paths: Sequence[Path]) -> None:
        import shlex
        import shutil
        from tempfile import TemporaryDirectory

        from traceguard.report import viewers

        dump, gtkwave, surfer = paths
        with TemporaryDirectory() as scratch:
            piece = report.slice(result, scratch)
            with output_file(dump, VCD, self._inputs) as file, piece.file.open(encoding="utf-8") as text:
                shutil.copyfileobj(text, file)
        with output_file(gtkwave, VIEWER, self._inputs) as file:
            viewers.write_gtkwave(piece, dump.name, gtkwave.name, file)
        with output_file(surfer, VIEWER, self._inputs) as file:
            viewers.write_surfer(piece, file)
        tell(f"Saved {dump}. Open it with either of")
        tell(f"  {shlex.join(['gtkwave', str(gtkwave)])}")
        tell(f"  {shlex.join(['surfer', str(dump), '--command-file', str(surfer)])}")
        if not piece.is_faithful:
            tell(f"warning: {dump} shows the violation, but is too short to fail alike when checked alone.")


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
    """A name for each slice, from its rule and from where the traces' paths differ. It is safe in a shell."""
    paths = [Path(os.path.abspath(result.file)) for result in results]
    shared = shared_depth(path.parent.parts for path in paths)
    for result, path in zip(results, paths, strict=True):
        assert result.first_finding
        stem = re.sub(r"(\.[A-Za-z]\w{1,3}){1,2}$", "", "_".join(path.parts[shared:]))
        parts = (stem[-80:], result.first_finding.rule[:60])
        yield "-".join(re.sub(r"\W+", "_", part, flags=re.ASCII) for part in parts)


def _free_paths(folder: Path, name: str, taken: set[str]) -> list[Path]:
    """The paths of a slice's files, numbered if the name is in use. They are added to `taken`."""
    for number in count(1):
        paths = [folder / f"{name}{f'-{number}' if number > 1 else ''}{suffix}" for suffix in _SUFFIXES]
        places = {os.path.realpath(path).lower() for path in paths}
        if taken.isdisjoint(places) and all(map(may_replace, paths, _SUFFIXES.values())):
            break
    taken |= places
    return paths
