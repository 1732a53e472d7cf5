"""The names that look like a handshake's, but are part of no interface."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from traceguard.binding.caveats import Skipped
from traceguard.binding.names import DIRECTIONS, Spelling, is_copy, is_count, mentions, named_for, words
from traceguard.sva.frontend.packs import Pack
from traceguard.waves.paths import Scope, within
from traceguard.waves.signals import Hierarchy


def leftovers(
    hierarchy: Hierarchy, pack: Pack, scope: Scope, used: Collection[tuple[int, ...]]
) -> Iterator[Skipped]:
    """One name for each wire that is not among the `used`, with the reason."""
    valid, ready = pack.roles[:2]
    seen = set(used)
    for name, is_prefixed_copy in mentions(named_for(hierarchy, valid.words).signals, valid.words):
        # The later spellings, such as `val`, are too often something else to be worth listing.
        is_plain = name.word.lower() in valid.words[:2] and within(name.scope, scope)
        if (
            is_plain
            and name.signal.wires not in seen
            and (reason := _reason(name, is_prefixed_copy, ready.name))
        ):
            seen.add(name.signal.wires)
            yield Skipped(name.signal.path, reason)


def _reason(name: Spelling, is_prefixed_copy: bool, ready: str) -> str | None:
    if is_count(name):
        return "the name is that of a count"
    if is_prefixed_copy or is_copy(name.suffix):
        return "the name is that of a copy, which need not keep the protocol"
    if name.signal.width == 1 or set(words(name.suffix)) <= DIRECTIONS.keys():
        return f"no {ready} goes with the name"
    return None  # a payload such as `req_addr`
