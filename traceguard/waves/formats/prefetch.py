"""Work ahead of a consumer, on other threads."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from traceguard.errors import TraceguardError

if TYPE_CHECKING:
    from concurrent.futures import Future

Part = TypeVar("Part")


@contextmanager
def thread_pool(threads: int) -> Iterator[Callable[..., Future[Any]]]:
    """Start a pool of threads and yield its `submit`.

    Leaving never waits for them, since a generator that the garbage collector closes could deadlock.
    """
    from concurrent.futures import ThreadPoolExecutor

    def submit(function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        try:
            return pool.submit(function, *arguments)
        except RuntimeError:
            raise TraceguardError("Cannot start a thread. Raise the limit on memory or processes.") from None

    pool = ThreadPoolExecutor(threads)
    try:
        yield submit
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def prefetched(parts: Iterator[Part]) -> Iterator[Part]:
    """Make the next part while the caller works on this one. Not for a pipe, which may never deliver it."""
    with thread_pool(1) as submit:
        upcoming = submit(next, parts, None)
        while (part := upcoming.result()) is not None:
            upcoming = submit(next, parts, None)
            yield part
