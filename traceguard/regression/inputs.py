"""Turn files, folders and globs into a list of traces."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable, Iterator
from typing import TypeVar

from traceguard.diagnostics import Diagnostic, Notice
from traceguard.results.result import TraceResult
from traceguard.text import listed
from traceguard.waves.formats.converters import closed_format, is_closed_waveform
from traceguard.waves.formats.streams import head_of

Other = TypeVar("Other")

SUFFIXES = (".vcd", ".fst", ".ghw", ".ila", ".csv")
_COMPRESSED = ("", ".gz", ".xz", ".bz2", ".zst")
_ENDINGS = tuple(suffix + compression for suffix in SUFFIXES for compression in _COMPRESSED)
_SLICE_MARK = re.compile(rb"\$version traceguard, a slice")


def expand(
    given: Iterable[Other | str | os.PathLike[str]],
) -> tuple[list[Other | str | TraceResult], list[Diagnostic]]:
    """List each trace once, in order, and the files passed over. A folder without a trace is an error."""
    found: dict[object, Other | str | TraceResult] = {}
    skipped: list[Diagnostic] = []
    for place, trace in enumerate(given):
        if not isinstance(trace, str | os.PathLike):
            found[place] = trace
            continue
        entries = list(_entries(name := os.fspath(trace)))
        skipped += [entry for entry in entries if isinstance(entry, Diagnostic)]
        if files := [entry for entry in entries if isinstance(entry, str)]:
            for file in files:
                found.setdefault(os.path.realpath(file), file)
        else:
            found[place] = TraceResult(name, error=f"{name} holds no {listed(SUFFIXES, 'or')} file of a run.")
    return list(found.values()), [each for each in skipped if os.path.realpath(each.subject) not in found]


def _entries(path: str) -> Iterator[str | Diagnostic]:
    """Yield the traces that a path or glob names. If it matches none, opening it will say what is wrong."""
    matches = [] if os.path.lexists(path) else sorted(glob.glob(path, recursive=True))
    for match in matches or [path]:
        if os.path.isdir(match) and not is_closed_waveform(match):
            yield from _entries_in(match, set())
        else:
            yield Notice.SAVED_SLICE(match) if matches and _is_slice(match) else match


def _entries_in(folder: str, visited: set[str]) -> Iterator[str | Diagnostic]:
    """Yield the traces below a folder. Links are followed, but no folder is entered twice."""
    visited.add(os.path.realpath(folder))
    try:
        paths = [os.path.join(folder, name) for name in sorted(os.listdir(folder))]
    except OSError:
        yield folder  # reported like any file that cannot be read
        return
    folders = dict.fromkeys(path for path in paths if os.path.isdir(path) and not is_closed_waveform(path))
    files = [path for path in paths if path not in folders]
    traces = {path: _is_slice(path) for path in files if path.lower().endswith(_ENDINGS)}
    for path in files:
        if path in traces:
            yield Notice.SAVED_SLICE(path) if traces[path] else path
        elif not is_closed_waveform(path):
            yield Notice.OTHER_FILE(path)
        elif all(traces.values()):
            yield path  # a run with no other dump would go unchecked, so it gets its error
        else:
            yield Notice.CLOSED_FORMAT(path, format=closed_format(path))
    for path in folders:
        if os.path.basename(path).startswith("."):
            yield Notice.HIDDEN_FOLDER(path)
        elif os.path.realpath(path) not in visited:
            yield from _entries_in(path, visited)


def _is_slice(path: str) -> bool:
    return path.endswith(".vcd") and bool(_SLICE_MARK.search(head_of(path)))
