"""Req and ack have three conventions. Check them all, and report the one that the traffic follows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from traceguard.binding.candidate import Candidate
from traceguard.binding.caveats import Caveat
from traceguard.binding.domain import IN_RESET, Domain, Timing
from traceguard.binding.names import words
from traceguard.binding.view import View
from traceguard.checks.checker import Checker
from traceguard.checks.clockless import ClocklessHandshakes, ClocklessMonitor, is_clockless
from traceguard.checks.handshakes import another_convention, subject_of
from traceguard.checks.options import Options
from traceguard.checks.phases import ACKNOWLEDGED, IDLE, RELEASED, REQUESTED, Exchange, phases_of
from traceguard.checks.results import TraceResult
from traceguard.errors import TraceguardError
from traceguard.sva.evaluator import Evaluator, Samples, changes_of
from traceguard.sva.frontend.packs import RULES_FOLDER, Pack, built_in

REQ_ACK, FOUR_PHASE, TWO_PHASE = CONVENTIONS = ("req_ack", "four_phase", "two_phase")
_TOGGLE_WORDS = {"toggle", "tgl", "tog"}


def _is_convention(pack: Pack) -> bool:
    return pack.name in CONVENTIONS and pack.path.parent == RULES_FOLDER


def sought(packs: Sequence[Pack]) -> list[Pack]:
    """The packs to bind. The conventions share their names, so the first stands for all."""
    conventions = sorted(filter(_is_convention, packs), key=lambda pack: CONVENTIONS.index(pack.name))
    return [pack for pack in packs if pack not in conventions[1:]]


def clocked(candidates: Sequence[Candidate]) -> list[Candidate]:
    return [candidate for candidate in candidates if not is_clockless(candidate.pack)]


def clockless_checkers(
    candidates: Sequence[Candidate], packs: Sequence[Pack], timing: Timing, options: Options
) -> list[Checker]:
    """They have to finish before the clocked packs, from which they take interfaces."""
    checkers: list[Checker] = []
    pairs = [candidate for candidate in candidates if _is_convention(candidate.pack)]
    if any(pair.is_selected for pair in pairs):
        checkers.append(Conventions(pairs, {p.name for p in packs if _is_convention(p)}, timing, options))
    if own := [c for c in candidates if is_clockless(c.pack) and not _is_convention(c.pack)]:
        checkers.append(ClocklessHandshakes(own, timing, options, ()))
    return checkers


class _OnClock:
    """How a pair looks at the edges of a clock."""

    def __init__(self, pair: Candidate) -> None:
        self._exprs = pair.offer.expr, pair.accept.expr
        self._lags = Counter[int](), Counter[int]()
        self._last_edge: int | None = None
        self.acks_alone = 0  # edges that saw ack without req

    @property
    def is_synchronous(self) -> bool:
        """Both signals change at a steady distance from the edges, or at two: a flop's and a testbench's."""
        return all(sum(n for _, n in lags.most_common(2)) >= 0.9 * lags.total() for lags in self._lags)

    def feed(self, samples: Samples) -> None:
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

    def end_segment(self) -> None:
        """Nothing is carried."""


class Conventions(Checker):
    def __init__(
        self, pairs: Sequence[Candidate], allowed: set[str], timing: Timing, options: Options
    ) -> None:
        self._pairs = sorted((pair for pair in pairs if pair.is_selected), key=lambda pair: pair.rank)
        self._allowed = allowed
        self._options, self._wires = options, timing.evidence.wires
        # Four phases are always followed, since that tells the conventions apart.
        names = [FOUR_PHASE, *allowed & {TWO_PHASE}]
        self._twins = {name: _rebound(pairs, built_in(name)) for name in names}
        self._checkers = {
            name: ClocklessHandshakes(list(twins.values()), timing, options, ())
            for name, twins in self._twins.items()
        }
        self._domains = {
            pair: Domain(subject_of(pair), timing, partial(_OnClock, pair))
            for pair in self._pairs
            if REQ_ACK in allowed
        }
        self._parts: list[Checker | Domain[_OnClock]] = [*self._checkers.values(), *self._domains.values()]
        self.signals = [signal for part in self._parts for signal in part.signals]
        self.clocks = [clock for part in self._parts for clock in part.clocks]
        self.only_compared = self._checkers[FOUR_PHASE].only_compared

    def feed(self, view: View) -> None:
        for part in self._parts:
            part.feed(view)

    def start_period(self, time: int) -> None:
        for checker in self._checkers.values():
            checker.start_period(time)

    def finish(self, result: TraceResult, next_edge: View | None) -> None:
        choices: dict[Hashable, str] = {}  # aliases get the same, whatever payload they see
        caveats: dict[tuple[str, str], Caveat | None] = {}
        for pair in self._pairs:
            traffic = self._traffic(pair)
            wires = self._wires.likeness(pair.offer.expr), self._wires.likeness(pair.accept.expr)
            choice = choices.setdefault(wires, self._choose(pair, traffic))
            pair.is_selected = choice == REQ_ACK
            for name, twins in self._twins.items():
                twins[pair].is_selected = choice == name
            caveats[choice, pair.name] = self._caveat(pair, traffic, choice)
        for name, checker in self._checkers.items():
            known = len(result.checks)
            checker.finish(result, None)
            for check in result.checks[known:]:
                check.weaken(caveats.get((name, check.interface)))
                check.is_firm &= len(self._allowed) == 1  # later traffic may show another convention
        if "MAX_WAIT" in self._options.params and not all(pair.is_selected for pair in self._pairs):
            result.warnings.append(
                "MAX_WAIT counts clock cycles, so clockless handshakes are not held to it."
            )

    def _traffic(self, pair: Candidate) -> Exchange:
        return self._monitor(FOUR_PHASE, pair).phases

    def _monitor(self, name: str, pair: Candidate) -> ClocklessMonitor:
        return self._checkers[name].monitor(self._twins[name][pair])

    def _on_clock(self, pair: Candidate) -> _OnClock | None:
        return self._domains[pair].monitor if pair in self._domains and self._domains[pair].clock else None

    def _choose(self, pair: Candidate, traffic: Exchange) -> str:
        if REQ_ACK in self._allowed and not self._has_left_the_clock(pair, traffic):
            return REQ_ACK
        if self._allowed == {REQ_ACK}:
            if _has_four_phases(traffic) and not traffic.missteps:
                raise TraceguardError(
                    f"{pair.name} is four-phase throughout: ack stays high until after req has fallen, which "
                    "req_ack forbids. Check it with --rules four_phase."
                )
            return REQ_ACK
        if TWO_PHASE in self._allowed and (FOUR_PHASE not in self._allowed or self._has_two_phases(pair)):
            return TWO_PHASE
        return FOUR_PHASE

    def _has_two_phases(self, pair: Candidate) -> bool:
        """Req and ack move alike in two phases and in four. Only in two does each move bring a word."""
        if not _TOGGLE_WORDS.isdisjoint(words(pair.offer.label)):
            return True
        traffic = self._traffic(pair)
        two, four = (self._monitor(name, pair).data_failures for name in (TWO_PHASE, FOUR_PHASE))
        return traffic.new_words > max(1.5 * traffic.requests - 2, 1) and 4 * (two - four) <= traffic.requests

    def _has_left_the_clock(self, pair: Candidate, traffic: Exchange) -> bool:
        seen = self._on_clock(pair)
        if seen is None:
            return bool(traffic.requests)
        if not seen.is_synchronous and seen.acks_alone:
            return True
        return _has_four_phases(traffic) and 2 * seen.acks_alone >= traffic.overlapped

    def _caveat(self, pair: Candidate, traffic: Exchange, choice: str) -> Caveat | None:
        """A convention that nobody named has to be beyond doubt before it fails a run."""
        if self._options.rules or pair.is_named:
            return None
        seen = self._on_clock(pair)
        is_plain = _has_four_phases(traffic) and traffic.overlapped > traffic.missteps
        loses_words = traffic.answered > 0 and traffic.lost > 1 and traffic.requests > traffic.answered + 1
        if (seen and seen.is_synchronous) or not (is_plain or loses_words):  # an arbiter's client may give up
            return another_convention(choice)
        return None


def _has_four_phases(traffic: Exchange) -> bool:
    """Most of the time, ack stays up until after req has fallen."""
    onwards = traffic.moves[ACKNOWLEDGED, [IDLE, REQUESTED, RELEASED]]
    return 2 * traffic.overlapped > int(onwards.sum())


def _rebound(pairs: Sequence[Candidate], pack: Pack) -> dict[Candidate, Candidate]:
    twins = {pair: replace(pair, pack=pack) for pair in pairs}
    for twin in twins.values():
        twin.rivals = [twins[rival] for rival in twin.rivals]
    return twins
