"""Sort events, which come in the file's order, into the settled changes of each wire."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from traceguard.kernels import Indexes, Ints, inline, kernel
from traceguard.kernels.bits import prefetch, shift_right
from traceguard.waves.changes import Block, Changes
from traceguard.waves.formats.vcd.body import Piece
from traceguard.waves.formats.vcd.events import LONG, NARROW, RESUME, SLOT_SHIFT, TIME, UNKNOWN
from traceguard.waves.logic import Logic, word_count

# The words of events in a block. Each wire costs some calls per block, so more wires make larger blocks.
WORDS_PER_WIRE = 1 << 14
FEWEST_WORDS, MOST_WORDS = 1 << 18, 1 << 21

# A slot's row in the table: its words per value, its latest change's place in `steps` and in the planes,
# and the row from which its unknown plane is all zeros. Memory that is never touched costs nothing.
_SIZE, _ROW, _WORD, _UNKNOWN_UNTIL, _SLOT_SIZE = range(5)
_SLOT_BITS = (1 << NARROW) - 1
_STEP, _RESUMES = range(2)


class Grouper:
    def __init__(self, wires: Sequence[int], widths: Sequence[int]) -> None:
        self._slot_of = {wire: slot for slot, wire in enumerate(wires)}
        self._widths = np.array(widths, np.int64)
        self._sizes = np.array([word_count(width) for width in widths], np.int64)
        self._block_words = min(max(WORDS_PER_WIRE * len(wires), FEWEST_WORDS), MOST_WORDS)
        # The value of every wire at the end of the last block, word by word. It starts as x.
        self._slot_of_word = np.repeat(np.arange(len(wires)), self._sizes)
        first_words = np.cumsum(self._sizes) - self._sizes
        self._place_of_word = np.arange(len(self._slot_of_word)) - first_words[self._slot_of_word]
        bits = np.minimum(self._widths[self._slot_of_word] - 64 * self._place_of_word, 64).astype(np.uint64)
        self._value = np.zeros(len(bits), np.uint64)
        self._unknown = ~self._value >> (64 - bits)

    def blocks(self, pieces: Iterable[Piece], at_once: bool = False) -> Iterator[Block]:
        """Group pieces into blocks, which stop before the latest timestamp: the next piece may add to it."""
        waiting: list[Piece] = []
        words, time = 0, -1
        for piece in pieces:
            waiting.append(piece)
            words += len(piece.events)
            if (at_once or words >= self._block_words) and piece.last_time > time:
                whole, seam = piece.events, piece.last_time_event
                piece.events = whole[:seam]
                yield from self._group(waiting)
                piece.events = whole[seam:].copy()
                piece.counts = np.minimum(piece.counts, len(piece.events))
                waiting, words = [piece], len(piece.events)
            time = max(time, piece.last_time)
        yield from self._group(waiting)

    def _group(self, pieces: Sequence[Piece]) -> Iterator[Block]:
        rows = sum((piece.counts for piece in pieces), np.ones(len(self._widths), np.int64))
        first_row, first_word = (np.cumsum(sizes) - sizes for sizes in (rows, rows * self._sizes))
        steps = np.empty(rows.sum(), np.int32)
        steps[first_row] = -1
        value = np.empty((rows * self._sizes).sum(), np.uint64)
        unknown = np.zeros(len(value), np.uint64)
        carried = first_word[self._slot_of_word] + self._place_of_word
        still_unknown = np.flatnonzero(self._unknown)
        value[carried] = self._value
        unknown[carried[still_unknown]] = self._unknown[still_unknown]
        table = np.stack([self._sizes, first_row, first_word, np.zeros_like(rows)], axis=1)
        unknown_slots = self._slot_of_word[still_unknown]
        table[unknown_slots, _UNKNOWN_UNTIL] = first_row[unknown_slots] + 1
        times = np.empty(sum(piece.times for piece in pieces) + 1, np.int64)
        resumes = np.empty(sum(piece.resumes for piece in pieces), np.int64)
        state = np.array([-1, 0], np.int64)
        planes = value.view(np.int64), unknown.view(np.int64)
        for piece in pieces:
            _distribute(piece.events, len(piece.events), table, steps, *planes, times, resumes, state)
        latest = table[self._slot_of_word, _WORD] + self._place_of_word
        may_be_unknown = (table[:, _ROW] < table[:, _UNKNOWN_UNTIL])[self._slot_of_word]
        self._value, self._unknown = value[latest], np.zeros_like(self._unknown)
        self._unknown[may_be_unknown] = unknown[latest[may_be_unknown]]

        def changes(wire: int) -> Changes:
            slot = self._slot_of[wire]
            size, last_row, last_word, has_unknown = table[slot].tolist()
            own = slice(first_word[slot], last_word + size)
            unknown_words = unknown[own].reshape(-1, size) if has_unknown else None
            values = Logic.from_words(int(self._widths[slot]), value[own].reshape(-1, size), unknown_words)
            return Changes(steps[first_row[slot] + 1 : last_row + 1], values)

        yield from Block(times[: state[_STEP] + 1], changes).segments(resumes[: state[_RESUMES]].tolist())


@inline
def _record(events: Ints, at: int, step: int, table: Ints, steps: Indexes, value: Ints, unknown: Ints) -> int:
    """Add the change at `at` to its slot, and return where the next event is."""
    head = events[at]
    slot = ((head & _SLOT_BITS) >> SLOT_SHIFT) * _SLOT_SIZE
    size, row, word = table[slot + _SIZE], table[slot + _ROW], table[slot + _WORD]
    prefetch(value, word + 16)
    prefetch(steps, row + 32)
    if steps[row] == step:  # only the last value in a timestamp counts
        row, word = row - 1, word - size
    if head & LONG:
        difference = 0
        for place in range(size):
            value[word + size + place] = events[at + 1 + place]
            difference |= value[word + place] ^ events[at + 1 + place]
        following = at + 1 + (2 * size if head & UNKNOWN else size)
    else:
        value[word + 1] = shift_right(head, NARROW)
        difference = value[word] ^ shift_right(head, NARROW)
        following = at + 1
    if head & UNKNOWN:
        table[slot + _UNKNOWN_UNTIL] = max(table[slot + _UNKNOWN_UNTIL], row + 2)
    if row < table[slot + _UNKNOWN_UNTIL]:
        for place in range(size):
            bits = events[at + 1 + size + place] if head & UNKNOWN else 0
            unknown[word + size + place] = bits
            difference |= unknown[word + place] ^ bits
    if difference:
        row, word = row + 1, word + size
        steps[row] = step
    table[slot + _ROW], table[slot + _WORD] = row, word
    return following


@kernel
def _distribute(
    events: Ints,
    size: int,
    table: Ints,
    steps: Indexes,
    value: Ints,
    unknown: Ints,
    times: Ints,
    resumes: Ints,
    state: Ints,
) -> int:
    at, step = 0, state[_STEP]
    while at < size:
        if events[at] == TIME:
            if step < 0 or events[at + 1] != times[step]:
                step += 1
                times[step] = events[at + 1]
            at += 2
        elif step < 0:  # values before the first timestamp are those of time 0
            step, times[0] = 0, 0
        elif events[at] == RESUME:
            resumes[state[_RESUMES]] = step
            state[_RESUMES] += 1
            at += 1
        else:
            at = _record(events, at, step, table, steps, value, unknown)
    state[_STEP] = step
    return at
