"""Follow a req and an ack from phase to phase: which words were answered, and by which convention."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from traceguard.protocols.decoding.decoder import Decoder
from traceguard.protocols.traffic import Moment
from traceguard.waves.logic import Logic, Mask, Plane
from traceguard.waves.sampling import Edges

MOST_LOST_KEPT = 4

# A phase is req + 2 * ack. BLANK is reset, an unknown level, or the time before a segment.
IDLE, REQUESTED, RELEASED, ACKNOWLEDGED, BLANK = range(5)


class Word(NamedTuple):
    number: int  # from 1
    moment: Moment
    word: str  # the bits of its payload


def phases_of(req: Logic, ack: Logic, in_reset: Mask) -> Plane:
    phases = req.is_true() + 2 * ack.is_true().astype(np.int8)
    return np.where(in_reset | req.is_unknown() | ack.is_unknown(), BLANK, phases).astype(np.int8)


class Exchange:
    """The requests and acks of one interface. With `toggles`, a fall of req is a request too."""

    def __init__(self, toggles: bool) -> None:
        self.moves = np.zeros((BLANK + 1, BLANK + 1), np.int64)  # how often each phase led to each
        self.requests = self.answered = self.lost = 0
        self.first_lost: list[Word] = []
        self.new_words = 0  # changes of req whose data differs from that at both of the two before
        self._toggles = toggles
        self._phase = BLANK
        self._latest: Word | None = None
        self._is_open = False  # the latest request has had no ack
        self._recent_words: Logic | None = None
        self._block: tuple[Edges, Logic | None, Plane, Word | None] | None = None

    def advance(self, edges: Edges, phases: Plane, data: Logic | None) -> None:
        before = np.append(self._phase, phases[:-1])
        self._phase = int(phases[-1])
        moves = np.bincount(before * (BLANK + 1) + phases, minlength=self.moves.size)
        self.moves += moves.reshape(self.moves.shape)
        is_break = (before == BLANK) | (phases == BLANK)
        changed = np.where(is_break, 0, before ^ phases)
        req_moved, ack_moved = changed & 1 != 0, changed & 2 != 0
        if self._toggles:
            asks = req_moved | (is_break & ((phases == REQUESTED) | (phases == RELEASED)))
            answers = ack_moved & (req_moved | (phases == IDLE) | (phases == ACKNOWLEDGED))
            self.answered += int(np.count_nonzero(answers))
        else:
            asks = (req_moved & (phases & 1 != 0)) | (is_break & (phases == REQUESTED))
        self._block = edges, data, np.flatnonzero(asks), self._latest
        if not self._toggles:
            self._match(asks, ack_moved & (phases & 2 != 0), is_break)
        self.requests += int(np.count_nonzero(asks))
        self._latest = self.request_before(len(phases))
        if data is not None:
            self._count_new_words(data[np.flatnonzero(req_moved)])

    def request_before(self, row: int) -> Word | None:
        """The last request before a row of the current block."""
        assert self._block
        edges, data, rows, earlier = self._block
        count = int(np.searchsorted(rows, row))
        if not count:
            return earlier
        own = int(rows[count - 1])
        moment = Moment(edges.first_cycle + own, edges.time(own))
        return Word((earlier.number if earlier else 0) + count, moment, data.text(own) if data else "")

    def release(self) -> None:
        """Let go of the block's memory."""
        self._block = None

    def end_segment(self) -> None:
        self._phase = BLANK

    @property
    def abandoned(self) -> Word | None:
        """The last request, if it was withdrawn and its ack may have come after the trace ended."""
        return self._latest if self._is_open and self._phase == IDLE else None

    @property
    def overlapped(self) -> int:
        """Handshakes in which ack stayed up until after req had fallen, as only four phases demand."""
        return int(min(self.moves[ACKNOWLEDGED, RELEASED], self.moves[RELEASED, [IDLE, REQUESTED]].sum()))

    @property
    def missteps(self) -> int:
        """Moves against the order of the four phases."""
        backwards = [IDLE, RELEASED, ACKNOWLEDGED, REQUESTED], [RELEASED, ACKNOWLEDGED, REQUESTED, IDLE]
        return int(self.moves[backwards].sum())

    def _match(self, asks: Mask, answers: Mask, is_break: Mask) -> None:
        """Count a request as answered if an ack is the next thing to come, and lost if a request is."""
        rows, kinds = np.nonzero(np.column_stack([is_break, asks, answers]))  # in this order within a step
        is_ask = kinds == 1
        was_open = np.append(self._is_open, is_ask[:-1])[: len(kinds)]
        self.answered += int(np.count_nonzero(was_open & (kinds == 2)))
        overtaking = rows[was_open & is_ask]
        self.lost += len(overtaking)
        for row in overtaking[: MOST_LOST_KEPT - len(self.first_lost)]:
            self.first_lost += filter(None, [self.request_before(row)])
        self._is_open = bool(is_ask[-1]) if len(kinds) else self._is_open

    def _count_new_words(self, words: Logic) -> None:
        if self._recent_words is not None:
            words = Logic.stack([self._recent_words, words])
        is_new = words[2:].differs(words[1:-1]) & words[2:].differs(words[:-2]) & ~words[2:].is_unknown()
        self.new_words += int(np.count_nonzero(is_new))
        self._recent_words = words[-2:].copy()


class VariantEvidence(NamedTuple):
    """What one req and ack showed under each variant of their protocol, for a family to choose by."""

    name: str
    label: Sequence[str]  # the words of req's name
    allowed: Collection[str]  # the variants to choose from, by their `clockless` attribute; "" has a clock
    levels: Exchange  # the traffic, read as four phases
    data_failures: Mapping[str, int]  # of each variant
    clocked: Decoder | None  # of the clocked variant, if its clock ticks
