"""Find the signals that may reset or flush an interface, and their levels, by their names and places."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import cache, cached_property

from traceguard.binding.clocks import NamedBits, affinity, own_words
from traceguard.binding.conventions import Conventions
from traceguard.binding.names import words
from traceguard.waves.hierarchy.paths import Scope, enclosing
from traceguard.waves.hierarchy.signals import Hierarchy, Signal

_RESETS = ("rst", "res")
_LAST_RESORTS = ("por", "clr")  # they count only in a trace that has no other reset
_RESET = re.compile(
    r"(?:(?!.*(?:burst|first|worst|thirst))[a-z]*?(?:rst|reset)|res(?=n)|n?por|[as]clr|clr(?=n))"
    r"(ni|n|b|l|x|z|in|i|p)?"
)
_NOT_A_RESET = {"done", "busy", "cnt", "count", "req", "ack", "en", "seen", "value", "val", "state", "burst"}
_LOW = {"n", "ni", "b", "l", "x", "z", "no", "low", "neg", "bar"}
_LABELS = {"b", "l", "x", "z"}  # `rst_b` may also be the active-high reset of side B
# A label that is written on without a break, as in `rstna`, `rstbn` and `resettx`, but not in `rstnext`.
_JOINED = r"[a-drw]|rd|wr|rx|tx|in|out|sync|sys|(?<=n)(?![eioux])[a-z]+"
# Such a name may also be a result's, as only values tell.
_GUESS = re.compile(r"(?i)(?:[io]_|sys_?)?([nx]?)res([bxz]?)(?:_(?:i|in))?")
# Words that say how far a reset reaches or how it acts, and not which part of a design it is for.
_GENERAL = (
    "sys system core top chip soc main global glb glob hw hard por power on cold warm ext board pad user tb "
    "dut bus s sync async synced not"
)
_KINDS = {"soft", "sw", "hard", "hw", "sync", "async", "warm", "cold"}  # how a second reset acts
_JOINED_LABEL = re.compile(rf"(?i)((?:rst|reset)n?)({_JOINED})(n?)(?![a-z])")


class ResetNames:
    """The signals that are named like resets or flushes, and what their names say."""

    def __init__(self, hierarchy: Hierarchy, conventions: Conventions) -> None:
        self._hierarchy, self._conventions = hierarchy, conventions
        self._own_words, self._flush_words = conventions.words("resets"), conventions.words("flushes")
        self._low = {*_LOW, *conventions.active_low, *conventions.words("reset_low")}
        labels = conventions.words("reset_labels")
        self._plain_words = {*_GENERAL.split(), *labels, *conventions.marks, *self._low}
        self._spaced, self._level = cache(self._with_label_apart), cache(self._level_of)

    def named_level(self, name: str) -> bool | None:
        """The level at which a name says that it resets; None if it is no reset's."""
        return self._level(self._spaced(name))

    def guessed_level(self, name: str) -> bool:
        """The level at which a name resets, even if it only may be a reset's, such as `RES` or `nRES`."""
        guess = _GUESS.fullmatch(name)
        return not (guess[1] or guess[2]) if guess else self.named_level(name) is not False

    def is_surely_low(self, name: str) -> bool:
        """Whether a name is active low by more than a letter that may also be a label."""
        unlabelled = "_".join(word for word in words(self._spaced(name)) if word not in _LABELS)
        return self.named_level(unlabelled) is False

    def strange_words(self, name: str, hints: Sequence[str]) -> frozenset[str]:
        """The words of a reset's name that tie it to something else: `fsm` in `rx_fsm_rst`, given `rx`."""
        own = own_words(self._spaced(name))
        return own.difference(self._plain_words, self._own_words, *map(own_words, hints))

    def flushes(self, scopes: Sequence[Scope], stem: str) -> dict[Signal, bool]:
        """The flushes, clears and soft resets of an interface, which may drop a stalled transfer.

        Each comes with its named level. `flush_i` and `rx_flush` go with `rx`, but `tx_flush` does not.
        """
        conventions = self._conventions
        allowed = {*self._flush_words, *_KINDS, *conventions.marks, *words(stem)}
        near = [signal for scope in scopes for signal in self._flushes.at(scope)]
        own = {s.wires: s for s in near if own_words(conventions.with_marks_apart(s.name)) <= allowed}
        return {signal: bool(self._flush_level(signal.name)) for signal in own.values()}

    @cached_property
    def _flushes(self) -> NamedBits:
        mentions = [*self._flush_words, *_RESETS]
        return NamedBits(self._hierarchy, mentions, lambda name: self._flush_level(name) is not None)

    def _flush_level(self, name: str) -> bool | None:
        parts = words(self._conventions.with_marks_apart(name))
        if not self._flush_words.isdisjoint(parts):
            return self._conventions.active_low.isdisjoint(parts)
        return None if _KINDS.isdisjoint(parts) else self.named_level(name)

    def _with_label_apart(self, name: str) -> str:
        return _JOINED_LABEL.sub(r"\1_\2_\3", self._conventions.with_marks_apart(name))

    def _level_of(self, name: str) -> bool | None:
        parts = words(re.sub(r"(?i)\b(res|clr)_n\b", r"\1n", name))
        for place, word in enumerate(parts if _NOT_A_RESET.isdisjoint(parts) else ()):
            if match := _RESET.fullmatch("rst" if word in self._own_words else word):
                before, after = parts[place - 1 : place], (match[1], *parts[place + 1 :])
                is_negated = word.startswith(("nrst", "nreset", "npor")) or before in (("n",), ("not",))
                return not is_negated and self._low.isdisjoint(after)
        return None

    @cached_property
    def bits(self) -> NamedBits:
        usual = self._named_with([*_RESETS, *self._own_words])
        return usual if usual.exist else self._named_with(_LAST_RESORTS)

    def _named_with(self, parts: Sequence[str]) -> NamedBits:
        return NamedBits(self._hierarchy, parts, lambda name: self.named_level(name) is not None)

    @cached_property
    def _guesses(self) -> NamedBits:
        return NamedBits(self._hierarchy, ["res"], _GUESS.fullmatch)

    def guesses(self, scopes: Sequence[Scope]) -> list[Signal]:
        """The nearest signals that only may be resets, with a name such as `RES`."""
        return next(filter(None, map(self._guesses.at, enclosing(scopes))), [])

    def near(self, scopes: Sequence[Scope]) -> list[Signal]:
        """All that `candidates` and `guesses` may give for these scopes."""
        around = [*enclosing(scopes), *self._inner(scopes)]
        return [signal for scope in around for signal in self.bits.at(scope)] + self.guesses(scopes)

    def _inner(self, scopes: Sequence[Scope]) -> list[Scope]:
        """The scopes directly below these that are the first to have a reset of some name."""
        below = (signal for scope in scopes for signal in self.bits.in_children(scope, most_wires=1))
        firsts: dict[str, Scope] = {}
        for signal in below:
            firsts.setdefault(signal.name, signal.scope)
        return list(dict.fromkeys(firsts.values()))

    def candidates(
        self, scopes: Sequence[Scope], hints: Sequence[str], among: Callable[[Signal], bool] = bool
    ) -> list[Signal]:
        """The reset of each scope that sees the interface, since either end may reset it.

        Where those scopes have none, the nearest one further out; and where several fit as well, all of them.
        `hints` are the interface's stem, then the names of its clock.
        """

        def is_plain(signal: Signal) -> bool:
            """Whether it has no joined label. `rsta` has none beside `clka`, but elsewhere it has."""
            is_whole_word = self._level(self._conventions.with_marks_apart(signal.name)) is not None
            return is_whole_word or affinity(self._spaced(signal.name), hints[1:]) > 0

        plain = self._nearest(scopes, hints, lambda signal: is_plain(signal) and among(signal))
        return plain or self._nearest(scopes, hints, among)

    def _nearest(
        self, scopes: Sequence[Scope], hints: Sequence[str], counts: Callable[[Signal], bool]
    ) -> list[Signal]:
        def fitting(scope: Scope, clear_only: bool) -> list[Signal]:
            signals = filter(counts, self.bits.at(scope))
            fit = {s: (affinity(self._spaced(s.name), hints), -len(own_words(s.name))) for s in signals}
            best = max(fit.values(), default=(0, 0))
            is_clear = best[0] > 0 or best[1] == 0
            return [signal for signal in fit if fit[signal] == best] if is_clear or not clear_only else []

        outer = enclosing(scope[:-1] for scope in scopes if scope)
        found = [signal for scope in scopes for signal in fitting(scope, clear_only=True)]
        fallbacks = (scopes, False), (outer, True), (outer, False), (self._inner(scopes), True)
        for nearby, clear_only in fallbacks:
            found = found or next(filter(None, (fitting(s, clear_only) for s in nearby)), [])
        return list({signal.wires: signal for signal in reversed(found)}.values())[::-1]
