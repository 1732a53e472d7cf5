"""Check any number of traces, here or elsewhere. No trace's trouble costs another its result."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Literal, TypeAlias

from traceguard.errors import TraceguardError
from traceguard.kernels import usable_cores
from traceguard.options import Options
from traceguard.pipeline import check_source
from traceguard.protocols.catalogue import is_built_in
from traceguard.results.result import TraceResult
from traceguard.text import counted
from traceguard.waves.formats import open_source
from traceguard.waves.formats.streams import STANDARD_INPUT
from traceguard.waves.source import Progress, Source
from traceguard.waves.trace import Trace

if TYPE_CHECKING:
    import pandas as pd

Checkable: TypeAlias = "str | os.PathLike[str] | Trace | pd.DataFrame"
Jobs: TypeAlias = int | Literal["auto"] | None  # "auto" is one for each core
Watcher: TypeAlias = Callable[[str], Progress]


def source_of(trace: Checkable) -> Source:
    if isinstance(trace, Trace):
        return trace.source
    if isinstance(trace, str | os.PathLike):
        return open_source(trace)
    from traceguard.waves.frames import frame_source

    return frame_source(trace)


def check_all(
    traces: Sequence[Checkable | TraceResult],
    options: Options,
    jobs: Jobs,
    scheduler: str | None,
    watcher: Watcher | None,
) -> list[TraceResult]:
    """Check the traces, in the order given. With `options.first`, stop after the first that fails."""
    jobs = usable_cores() if jobs == "auto" else jobs
    if jobs is not None and jobs < 1:
        raise TraceguardError(f"--jobs takes a number from 1 up, not {jobs}.")
    if len(traces) == 1 and not scheduler:
        return [traces[0] if isinstance(traces[0], TraceResult) else _check(traces[0], options, watcher)]
    files = dict.fromkeys(trace for trace in traces if isinstance(trace, str) and trace != STANDARD_INPUT)
    sizes = {file: os.path.getsize(file) for file in files if os.path.isfile(file)}
    progress, done, results = watcher and watcher(counted(len(traces), "trace")), 0, []
    total = sum(sizes.values())
    with closing(_check_files(list(sizes), options, jobs, scheduler)) as elsewhere:
        for trace in traces:
            if isinstance(trace, str) and trace in sizes:
                results.append(next(elsewhere))
                done += sizes[trace]
            else:
                results.append(trace if isinstance(trace, TraceResult) else _check_guarded(trace, options))
            if progress:
                progress(done, total)
            if options.first and results[-1].status == "fail":
                break
    return results


def _check_files(
    paths: Sequence[str], options: Options, jobs: int | None, scheduler: str | None
) -> Generator[TraceResult]:
    if scheduler:
        from traceguard.regression.workers import on_cluster

        job = partial(_check_elsewhere, folder=os.getcwd(), options=_with_absolute_paths(options))
        yield from on_cluster(job, paths, scheduler)
    elif jobs:
        from traceguard.regression.workers import in_processes

        yield from in_processes(partial(_check_guarded, options=options), paths, min(jobs, len(paths)))
    else:
        yield from (_check_guarded(path, options) for path in paths)


def _with_absolute_paths(options: Options) -> Options:
    """Make the options fit for a cluster's worker, which has another current folder and cannot change it."""

    def absolute(name: str | os.PathLike[str]) -> str:
        return os.fspath(name) if is_built_in(name) else os.path.abspath(name)

    rules, fsm = list(map(absolute, options.rules)), list(map(absolute, options.fsm))
    includes = list(map(os.path.abspath, options.includes))
    entries = [each._replace(protocol=each.protocol and absolute(each.protocol)) for each in options.entries]
    return options._replace(rules=rules, fsm=fsm, includes=includes, entries=entries)


def _check_elsewhere(path: str, folder: str, options: Options) -> TraceResult:
    """Check a file by its path from the caller's folder, and keep the name that the caller gave it."""
    whole = os.path.join(folder, path)
    result = _check_guarded(whole, options)
    result.file, result.error = path, result.error and result.error.replace(whole, path)
    return result


def _name(trace: Checkable) -> str:
    if isinstance(trace, str | os.PathLike):
        return os.fspath(trace)
    return trace.source.name if isinstance(trace, Trace) else "DataFrame"


def _check(trace: Checkable, options: Options, watcher: Watcher | None = None) -> TraceResult:
    try:
        source = source_of(trace)
    except TraceguardError as error:
        return TraceResult(_name(trace), error=str(error))
    return check_source(source, options, watcher and watcher(source.name))


def _check_guarded(trace: Checkable, options: Options) -> TraceResult:
    try:
        return _check(trace, options)
    except Exception as error:
        message = f"Checking it broke off with {error!r}. Check this file alone."
        return TraceResult(_name(trace), error=message)
