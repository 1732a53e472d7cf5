"""Find the subordinates that each have a select and answers under a label, and share the rest of a bus."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from traceguard.binding.binding import Sharing
from traceguard.binding.conventions import Conventions
from traceguard.binding.names import BACKWARD, FORWARD, NameGroup, RoleName, words
from traceguard.binding.roles import OPPOSITE, choose_roles, role_options, way_of
from traceguard.protocols.protocol import Protocol
from traceguard.waves.hierarchy.paths import Scope

# In the label of a select without answers, these tell a step of the decoding from a subordinate.
_STEPS = re.compile(r"hit|match|dec|decoded?|valid|lat|latch(ed)?|rise|rose|fall|fell|edge|pulse|seen")


class Branch(NamedTuple):
    """One subordinate's view of a shared bus."""

    group: NameGroup  # of its select
    select: str
    chosen: dict[str, RoleName]
    sharing: Sharing
    may_be_inner: bool  # what it shares is part of a whole port, of which it may be a copy or a stage


class _Labelled(NamedTuple):
    """The signals of one scope that have the same words around their roles, in any order."""

    groups: Mapping[NameGroup, list[RoleName]]
    label: frozenset[str]
    options: dict[str, list[RoleName]]

    def has(self, *roles: str) -> bool:
        return all(self.options[role] for role in roles)


def branches(
    protocol: Protocol, groups: Mapping[NameGroup, list[RoleName]], conventions: Conventions
) -> Iterator[Branch]:
    if not protocol.marked("selects"):
        return
    by_scope: dict[Scope, dict[tuple[str, ...], dict[NameGroup, list[RoleName]]]] = defaultdict(dict)
    for group, members in groups.items():
        by_scope[group.scope].setdefault(_label(group), {})[group] = members
    for labels in by_scope.values():
        labelled = [
            _Labelled(own, frozenset(label), role_options(protocol, list(chain(*own.values())), conventions))
            for label, own in labels.items()
        ]
        yield from filter(None, (_branch(protocol, other, labelled) for other in labelled))


def _label(group: NameGroup) -> tuple[str, ...]:
    """The words around a role, in an order that makes `uart_sel` and `ready_uart` agree."""
    parts = filter(None, (*words(group.stem), *group.label, group.element))
    return tuple(sorted(parts, key=lambda part: "" if part.isdigit() else part))


def _branch(protocol: Protocol, own: _Labelled, labelled: Sequence[_Labelled]) -> Branch | None:
    select = next(filter(own.has, protocol.marked("selects")), None)
    if select is None or _is_whole(protocol, own) or not own.has(*protocol.marked("own")):
        return None
    # The role that every subordinate sees.
    common = next(
        (r for r in protocol.needs(False)[0] if way_of(protocol, r) == FORWARD and not own.has(r)), select
    )
    trunk = _trunk(own, [other for other in labelled if other is not own and other.has(common)], select)
    if trunk is None:
        return None
    ours, theirs = own.options[select][0].direction, trunk.options[common][0].direction
    if theirs in OPPOSITE and ours == OPPOSITE[theirs]:
        return None  # the two sides of a bridge, which may be cycles apart
    chosen = _own_roles(protocol, own, ours)
    if not any(way_of(protocol, role) == BACKWARD for role in chosen):
        # Without answers, it may be a step of the decoding, or the number of the subordinate.
        has_rivals = sum(other.has(select) for other in labelled) > 1
        is_number = has_rivals and own.options[select][0].signal.width > 1
        if is_number or _is_whole(protocol, trunk) or any(map(_STEPS.fullmatch, own.label - trunk.label)):
            return None
    lent = choose_roles(protocol, trunk.options, theirs, is_alone=True)
    shared = frozenset(lent.keys() - chosen.keys())
    chosen = {role: (lent | chosen)[role] for role in protocol.roles if role in chosen or role in shared}
    if select not in chosen or not any(chosen.keys() >= set(roles) for roles in protocol.needs(False)):
        return None
    lacking = [role for role in protocol.marked("probe") if role not in chosen or _is_vector(role, chosen)]
    is_stray = any(other.has(role) and not other.has(select) for other in labelled for role in lacking)
    group = next(group for group, members in own.groups.items() if chosen[select] in members)
    may_be_inner = trunk.has(select) and _is_whole(protocol, trunk)
    return Branch(group, select, chosen, Sharing(shared, is_stray), may_be_inner)


def _trunk(own: _Labelled, choices: Sequence[_Labelled], select: str) -> _Labelled | None:
    """The shared signals: those whose label is the largest part of its own, or the only ones that fit."""
    within = [other for other in choices if other.label < own.label]
    longest = max((len(other.label) for other in within), default=0)
    best = [other for other in within if len(other.label) == longest]
    best = best or [other for other in choices if not other.has(select)] or list(choices)
    return best[0] if len(best) == 1 else None


def _own_roles(protocol: Protocol, own: _Labelled, direction: str | None) -> dict[str, RoleName]:
    """Its own signals by role. A name that fits both an answer and a shared ready is the answer."""
    answers = [found[0] for role, found in own.options.items() if found and way_of(protocol, role)]
    options = {
        role: [member for member in found if way_of(protocol, role) or member not in answers]
        for role, found in own.options.items()
    }
    return choose_roles(protocol, options, direction, is_alone=True)


def _is_vector(role: str, chosen: Mapping[str, RoleName]) -> bool:
    return chosen[role].signal.width > next(iter(chosen.values())).signal.width


def _is_whole(protocol: Protocol, other: _Labelled) -> bool:
    return any(other.has(*roles) for roles in protocol.needs(False))
