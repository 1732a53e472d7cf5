"""Tables of requests and beats, and the matching of one with the other."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from traceguard.kernels import Ints, kernel
from traceguard.protocols.channel import Numbers
from traceguard.waves.logic import Mask

NEVER = 1 << 62  # as a cycle
FINISHED = UNKNOWN = -1


class Table(dict[str, NDArray[Any]]):
    """Named columns of one length."""

    @property
    def size(self) -> int:
        return len(next(iter(self.values()), ()))

    def where(self, rows: Mask) -> Table:
        return self.at(np.flatnonzero(rows))

    def at(self, places: Numbers) -> Table:
        return Table({name: column.take(places, axis=0) for name, column in self.items()})

    def sorted_by(self, name: str) -> Table:
        return self.at(np.argsort(self[name], kind="stable"))

    def part(self, start: int | None, stop: int | None, step: int = 1) -> Table:
        return Table({name: column[start:stop:step] for name, column in self.items()})

    def with_columns(self, **columns: NDArray[Any]) -> Table:
        return Table(self | columns)

    def plus(self, later: Table) -> Table:
        if not self.size:
            return later
        return Table({name: np.concatenate([column, later[name]]) for name, column in self.items()})


class Queue(NamedTuple):
    """Requests in the order in which those of one key must be served. Matching updates the last two."""

    keys: Numbers
    beats: Numbers  # that each asks for; 0 if that is not known
    opens: Numbers  # the first cycle in which it can be served
    closes: Numbers  # the first in which it no longer can
    done: Numbers  # beats so far, or FINISHED
    idle_since: Numbers  # the cycle of its last progress; NEVER while one of its beats is presented


class Matching(NamedTuple):
    """The requests that some beats answer, with a row for each beat."""

    owners: Numbers  # its request's place in the queue, or UNKNOWN
    numbers: Numbers  # which of that request's beats it is, from 0
    idle_since: Numbers  # as the request's was before it
    ends: Mask  # its acceptance finished the request


def match(queue: Queue, beats: Table, only_last_ends: bool = False) -> Matching:
    """Give each beat to the oldest request with its key. `Cycles.beats` says what columns they have.

    A request ends with the beat that is marked last or is the last that it asked for, whichever comes first.
    Where neither its length nor LAST is known, it is one beat.
    """
    keys, beat_keys, count = _small_keys(queue.keys, beats["key"])
    heads, following = np.full(count, UNKNOWN), np.empty(len(keys), np.int64)
    _link(keys, len(keys), heads, following)
    owners, numbers, idle_since, ends = np.zeros((4, beats.size), np.int64)
    _serve(
        *(heads, following, queue.beats, queue.opens, queue.closes, queue.done, queue.idle_since),
        *(beat_keys, beats["cycle"], beats["last"], beats["taken"].astype(np.int64), beats.size),
        *(only_last_ends, owners, numbers, idle_since, ends),
    )
    return Matching(owners, numbers, idle_since, ends != 0)


def _small_keys(first: Numbers, second: Numbers) -> tuple[Numbers, Numbers, int]:
    """Renumber both sets of keys so that they can index a short array, and give its length."""
    highest = max(int(keys.view(np.uint64).max(initial=0)) for keys in (first, second))
    if highest < 1 << 12:
        return first, second, highest + 1
    known, places = np.unique(np.concatenate([first, second]), return_inverse=True)
    return places[: len(first)], places[len(first) :], len(known)


@kernel
def _link(keys: Ints, count: int, heads: Ints, following: Ints) -> int:
    for request in range(count - 1, -1, -1):
        following[request] = heads[keys[request]]
        heads[keys[request]] = request
    return 0


@kernel
def _serve(
    heads: Ints,
    following: Ints,
    wanted: Ints,
    opens: Ints,
    closes: Ints,
    done: Ints,
    idle_since: Ints,
    keys: Ints,
    cycles: Ints,
    lasts: Ints,
    taken: Ints,
    count: int,
    only_last_ends: int,
    owners: Ints,
    numbers: Ints,
    was_idle_since: Ints,
    ends: Ints,
) -> int:
    for beat in range(count):
        cycle, request = cycles[beat], heads[keys[beat]]
        while request != UNKNOWN and (done[request] == FINISHED or closes[request] <= cycle):
            request = following[request]
        heads[keys[beat]] = request
        if request == UNKNOWN or opens[request] > cycle:
            owners[beat] = UNKNOWN
            continue
        owners[beat], numbers[beat], was_idle_since[beat] = request, done[request], idle_since[request]
        idle_since[request] = cycle if taken[beat] else NEVER
        done[request] += taken[beat]
        if lasts[beat] == UNKNOWN:
            is_last = done[request] >= wanted[request]
        else:
            is_last = lasts[beat] == 1 or (not only_last_ends and done[request] == wanted[request])
        if taken[beat] and is_last:
            done[request], ends[beat] = FINISHED, 1
    return 0


class Latest:
    """Remembers the latest marked row of each `key`, from one block to the next."""

    def __init__(self) -> None:
        self._kept = Table()

    def before(self, rows: Table, marked: Mask) -> tuple[Mask, Table]:
        """Whether an earlier row with the same key is marked, and the latest that is."""
        old = self._kept.size
        every = self._kept.plus(rows)
        order = np.argsort(every["key"], kind="stable")
        keys, marks = every["key"][order], np.append(np.ones(old, bool), marked)[order]
        latest = np.maximum.accumulate(np.where(marks, np.arange(len(order)), -1))
        earlier = np.append(-1, latest)[:-1]
        sources = np.empty(len(order), np.int64)
        sources[order] = np.where((earlier >= 0) & (keys[earlier] == keys), order[earlier], UNKNOWN)
        finals = latest[np.append(keys[1:] != keys[:-1], True)[: len(keys)]]
        kept = np.sort(order[np.unique(finals[finals >= 0])])
        self._kept = every.at(kept)
        return sources[old:] >= 0, every.at(sources[old:])
