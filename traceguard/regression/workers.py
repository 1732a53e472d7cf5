"""Check files in other processes. One that kills its worker costs no other its result."""

from __future__ import annotations

import os
import signal
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import TypeAlias

from traceguard.checks.results import TraceResult

Job: TypeAlias = Callable[[str], TraceResult]

_BATCH_BYTES = 1 << 20  # small files travel together, since a round trip costs as much as checking one
_BATCH_FILES = 32


def crashed(path: str) -> TraceResult:
    return TraceResult(
        path,
        error=f"Checking {path} killed its worker. Either the file is damaged, or memory ran out: "
        "write it again, or use fewer --jobs or a narrower --scope.",
    )


def in_processes(job: Job, paths: Sequence[str], jobs: int) -> Iterator[TraceResult]:
    """The results, in the order of the paths."""
    batches = deque(_batches(paths, jobs))
    while batches:
        running: deque[tuple[list[str], Future[list[TraceResult]]]] = deque()
        with _pool(jobs) as pool:
            try:
                while batches or running:
                    while batches and len(running) < 8 * jobs:
                        running.append((batches[0], pool.submit(_run_batch, job, batches[0])))
                        batches.popleft()
                    yield from running[0][1].result()
                    running.popleft()
            except BrokenProcessPool:
                pass
            finally:
                pool.shutdown(cancel_futures=True)
        for batch, future in running:  # the pool broke, and does not say on which file
            is_done = not future.cancelled() and future.exception() is None
            yield from future.result() if is_done else _one_by_one(job, batch)


def _one_by_one(job: Job, paths: Sequence[str]) -> Iterator[TraceResult]:
    waiting = deque(paths)
    while waiting:
        with _pool(1) as pool:
            try:
                while waiting:
                    yield pool.submit(job, waiting[0]).result()
                    waiting.popleft()
            except BrokenProcessPool:
                yield crashed(waiting.popleft())


def _pool(jobs: int) -> ProcessPoolExecutor:
    # Ctrl-C reaches every process of the group. A worker should stop at once, and without a traceback.
    return ProcessPoolExecutor(jobs, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_DFL))


def _run_batch(job: Job, paths: Sequence[str]) -> list[TraceResult]:
    return [job(path) for path in paths]


def _batches(paths: Sequence[str], jobs: int) -> Iterator[list[str]]:
    most = min(_BATCH_FILES, len(paths) // (8 * jobs) + 1)
    batch: list[str] = []
    size = 0
    for path in paths:
        batch.append(path)
        size += os.path.getsize(path) if os.path.isfile(path) else 0
        if size >= _BATCH_BYTES or len(batch) >= most:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
