"""Check files on a Dask cluster, whose workers read them from a shared disk."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from traceguard.checks.results import TraceResult
from traceguard.errors import TraceguardError
from traceguard.regression.workers import Job, crashed

CONNECT_SECONDS = 30


def on_cluster(job: Job, paths: Sequence[str], scheduler: str) -> Iterator[TraceResult]:
    """The results, in the order of the paths. Dask runs a lost worker's files again elsewhere."""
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
