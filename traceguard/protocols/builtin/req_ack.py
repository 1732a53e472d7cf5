"""Req and ack have three conventions: on a clock, in four phases, and in two. The traffic tells which."""

from __future__ import annotations

from collections import Counter

import numpy as np

from traceguard.errors import TraceguardError
from traceguard.protocols.channel import IN_RESET
from traceguard.protocols.connection import Connection
from traceguard.protocols.decoding.decoder import Decoder
from traceguard.protocols.decoding.phases import (
    ACKNOWLEDGED,
    IDLE,
    RELEASED,
    REQUESTED,
    Exchange,
    VariantEvidence,
    phases_of,
)
from traceguard.protocols.protocol import Family
from traceguard.protocols.traffic import Traffic
from traceguard.sva.evaluator import Evaluator, Samples, changes_of

_CLOCKED, _FOUR_PHASE, _TWO_PHASE = "", "levels", "toggles"
_TOGGLE_WORDS = {"toggle", "tgl", "tog"}


class OnClock(Decoder):
    """Tallies how a req and an ack lie against the edges of a clock."""

    def __init__(self, connection: Connection, traffic: Traffic) -> None:
        super().__init__(connection, traffic)
        (channel,) = connection.channels.values()
        self._exprs = channel.valid, channel.taken
        self._lags = Counter[int](), Counter[int]()
        self._last_edge: int | None = None
        self.acks_alone = 0  # edges that saw ack without req

    @property
    def is_synchronous(self) -> bool:
        """Whether both signals change at a steady distance from the edges, or at two distances."""
        return all(sum(n for _, n in lags.most_common(2)) >= 0.9 * lags.total() for lags in self._lags)

    def watch(self, samples: Samples) -> None:
        edges = samples.edges
        edge_times = np.append(self._last_edge or 0, edges.times())
        for expr, lags in zip(self._exprs, self._lags, strict=True):
            steps, values = changes_of(expr, samples.changes)
            latest = np.searchsorted(edges.steps, steps, side="right")
            counts = ~values[:-1].is_unknown() & ((latest > 0) | (self._last_edge is not None))
            delays = np.unique((edges.block_times[steps] - edge_times[latest])[counts], return_counts=True)
            lags.update(dict(zip(*(column.tolist() for column in delays), strict=True)))
        if not len(edges):
            return
        self._last_edge = edges.time(-1)
        evaluate = Evaluator().advance(len(edges), samples.of)
        phases = phases_of(evaluate(self._exprs[0]), evaluate(self._exprs[1]), evaluate.truth(IN_RESET))
        self.acks_alone += int(np.count_nonzero(phases == RELEASED))


def _choose(evidence: VariantEvidence) -> tuple[str, bool]:
    """The variant that the traffic follows, and whether that is beyond doubt."""
    traffic, allowed, clocked = evidence.levels, set(evidence.allowed), evidence.clocked
    assert clocked is None or isinstance(clocked, OnClock)
    if _CLOCKED in allowed and not _has_left_the_clock(traffic, clocked):
        return _CLOCKED, False
    if allowed == {_CLOCKED}:
        if _has_four_phases(traffic) and not traffic.missteps:
            raise TraceguardError(
                f"{evidence.name} is four-phase throughout: ack stays high until after req has fallen, which "
                "req_ack forbids. Check it with --rules four_phase."
            )
        return _CLOCKED, False
    is_plain = _has_four_phases(traffic) and traffic.overlapped > traffic.missteps
    loses_words = traffic.answered > 0 and traffic.lost > 1 and traffic.requests > traffic.answered + 1
    # On a clock, it may be an arbiter's client that gives up.
    is_sure = (is_plain or loses_words) and not (clocked and clocked.is_synchronous)
    toggles = _TWO_PHASE in allowed and (_FOUR_PHASE not in allowed or _has_two_phases(evidence))
    return _TWO_PHASE if toggles else _FOUR_PHASE, is_sure


def _has_left_the_clock(traffic: Exchange, clocked: OnClock | None) -> bool:
    if clocked is None:
        return bool(traffic.requests)
    if not clocked.is_synchronous and clocked.acks_alone:
        return True
    return _has_four_phases(traffic) and 2 * clocked.acks_alone >= traffic.overlapped


def _has_two_phases(evidence: VariantEvidence) -> bool:
    """Whether each move of req brings a word. Req and ack alone move alike in two phases and in four."""
    if not _TOGGLE_WORDS.isdisjoint(evidence.label):
        return True
    traffic, failures = evidence.levels, evidence.data_failures
    keeps_data = 4 * (failures[_TWO_PHASE] - failures[_FOUR_PHASE]) <= traffic.requests
    return traffic.new_words > max(1.5 * traffic.requests - 2, 1) and keeps_data


def _has_four_phases(traffic: Exchange) -> bool:
    """Whether ack mostly stays up until after req has fallen."""
    onwards = traffic.moves[ACKNOWLEDGED, [IDLE, REQUESTED, RELEASED]]
    return 2 * traffic.overlapped > int(onwards.sum())


FAMILY = Family(decoder=OnClock, is_stream=True, witness="four_phase", choose_variant=_choose)
