"""Check files in other processes, or on a Dask cluster. A file that kills its worker harms no other."""

from __future__ import annotations

import gc
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from multiprocessing.connection import Connection, Pipe, wait
from typing import TypeAlias

from traceguard.errors import TraceguardError
from traceguard.results.result import TraceResult

Job: TypeAlias = Callable[[str], TraceResult]

_BATCH_BYTES = 1 << 20  # small files travel together, since a round trip costs as much as checking one
_BATCH_FILES = 32
_is_checking = threading.Event()  # in a worker
CONNECT_SECONDS = 30


def crashed(path: str) -> TraceResult:
    return TraceResult(
        path,
        error=f"Checking {path} killed its worker. Either the file is damaged, or memory ran out: "
        "write it again, or use fewer --jobs or a narrower --scope.",
    )


def in_processes(job: Job, paths: Sequence[str], jobs: int) -> Iterator[TraceResult]:
    """Check the files in worker processes, and yield the results in the order of the paths."""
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
        for batch, future in running:  # the pool broke, and does not say on which file
            is_done = not future.cancelled() and future.exception() is None
            yield from future.result() if is_done else _one_by_one(job, batch)


def _one_by_one(job: Job, paths: Sequence[str]) -> Iterator[TraceResult]:
    waiting = deque(paths)
    while waiting:
        with _pool(1) as pool:
            try:
                while waiting:
                    yield from pool.submit(_run_batch, job, [waiting[0]]).result()
                    waiting.popleft()
            except BrokenProcessPool:
                yield crashed(waiting.popleft())


@contextmanager
def _pool(jobs: int) -> Iterator[ProcessPoolExecutor]:
    """Open a pool whose workers stop when it is left early, or however this process ends."""
    watched, lifeline = Pipe(duplex=False)
    with watched, lifeline:
        pool = ProcessPoolExecutor(jobs, initializer=_start_worker, initargs=(watched, lifeline))
        try:
            yield pool
        except BaseException:
            lifeline.close()
            raise
        finally:
            pool.shutdown(cancel_futures=True)


def _start_worker(watched: Connection, lifeline: Connection) -> None:
    gc.freeze()
    gc.set_threshold(10_000, 100, 100)  # each trace leaves cycles, which would otherwise pile up

    def stop_when_closed() -> None:
        wait([watched])
        _is_checking.wait(1)  # the pool would wait for ever for the rest of a half-sent result
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(1)  # for a check to tidy up, unless it is deep in native code
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches us too, but is the caller's to answer
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # a fork inherits the command's handlers
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    lifeline.close()
    threading.Thread(target=stop_when_closed, daemon=True).start()


def _run_batch(job: Job, paths: Sequence[str]) -> list[TraceResult]:
    try:
        signal.signal(signal.SIGTERM, _unwind)
        _is_checking.set()
        return [job(path) for path in paths]
    except SystemExit:
        os._exit(1)
    finally:
        _is_checking.clear()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _unwind(*_: object) -> None:
    """Let a check remove its files and end its processes, which a second signal must not break off."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise SystemExit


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


def on_cluster(job: Job, paths: Sequence[str], scheduler: str) -> Iterator[TraceResult]:
    """Check the files on a Dask cluster, in order. Dask runs a lost worker's files again elsewhere."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise TraceguardError("--scheduler needs Dask. Install the extra: pip install '.[cluster]'") from None
    try:
        with Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False) as client:
            futures = client.map(job, paths, pure=False)
            for path, future in zip(paths, futures, strict=True):
                try:
                    yield future.result()
                except KilledWorker:
                    yield crashed(path)
                future.release()
    except (OSError, ValueError) as error:
        raise TraceguardError(f"The Dask scheduler at {scheduler} cannot be used: {error}") from None
