"""Apply `--scope`, `--interface` and `--bind` to what discovery found."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Protocol, TypeVar

from traceguard.binding.candidate import Candidate, Probe
from traceguard.binding.discovery import discover
from traceguard.binding.names import by_last_word, spellings
from traceguard.binding.payload import Neighbours, find_payload, has_address
from traceguard.errors import NothingToCheckError, TraceguardError, did_you_mean, listed, nearest
from traceguard.sva.expr import Expr
from traceguard.sva.frontend.inline import load_expression
from traceguard.sva.frontend.packs import Pack, Role
from traceguard.waves.paths import Scope, levels, within
from traceguard.waves.signals import Hierarchy

# What may follow a bus's name in the names of its lanes and channels.
_PART = r"(?:_?(?:aw|w|b|ar|r|AW|W|B|AR|R)|_[a-e])?(?:\[\d+\])?"
# An interface that has a scope to itself is named by its valid. The scope's name selects it too.
_BARE = r"(?i:t?valid|vld|req)"


class _Interface(Protocol):
    names: list[str]

    @property
    def offer(self) -> Probe: ...


Nameable = TypeVar("Nameable", bound=_Interface)


def select(
    hierarchy: Hierarchy,
    packs: Sequence[Pack],
    scope: Scope,
    names: Sequence[str],
    binds: Mapping[str, str],
    other_names: Sequence[str] = (),
) -> list[Candidate]:
    """All candidates. Those that are not selected still tell which wires belong to a bus.

    `other_names` are those of buses, to suggest for a misspelt name.
    """
    found = [candidate for pack in packs for candidate in discover(hierarchy, pack)]
    for candidate in found:
        candidate.is_selected = any(within(own, scope) for own in candidate.scopes)
    if names:
        in_scope = [candidate for candidate in found if candidate.is_selected]
        named = {candidate for name in names for candidate in find_named(name, in_scope, other_names)}
        for candidate in found:
            candidate.is_selected = candidate.is_named = candidate in named
    return [_bound(hierarchy, packs, scope, found, binds)] if binds else found


def matching(name: str, candidates: Sequence[Nameable]) -> list[Nameable]:
    """A full name wins over the end of one, and either over the parts of a bus."""
    path = re.escape(".".join(levels(name)))
    for pattern in (path, rf".*\.{path}", path + _PART, rf".*\.{path}{_PART}", rf"(.*\.)?{path}\.{_BARE}"):
        matches = [
            candidate
            for candidate in candidates
            if any(re.fullmatch(pattern, alias) for alias in (*candidate.names, candidate.offer.path))
        ]
        if matches:
            return matches
    return []


def find_named(name: str, candidates: Sequence[Nameable], other_names: Sequence[str] = ()) -> list[Nameable]:
    if matches := matching(name, candidates):
        return matches
    known = [*other_names, *(alias for candidate in candidates for alias in candidate.names)]
    advice = did_you_mean(name, known, otherwise="`traceguard list` shows those that were found.")
    raise TraceguardError(f"No interface is named {name!r}.{advice}")


def _bound(
    hierarchy: Hierarchy,
    packs: Sequence[Pack],
    scope: Scope,
    found: Sequence[Candidate],
    binds: Mapping[str, str],
) -> Candidate:
    fitting = [pack for pack in packs if set(binds) <= {role.name for role in pack.roles}]
    if not fitting:
        roles = list(dict.fromkeys(role.name for pack in packs for role in pack.roles))
        unknown = next((role for role in binds if role not in roles), None)
        if unknown is None:
            raise TraceguardError(
                f"No one pack has all of the roles {listed(binds)}. Bind one interface at a time."
            )
        advice = did_you_mean(
            unknown, roles, f"The roles are {listed(roles)}." if roles else "Only packs have roles."
        )
        raise TraceguardError(f"--bind: there is no role {unknown!r}.{advice}")
    probes = {role: bound_probes(role, text, hierarchy, scope) for role, text in binds.items()}
    bases = [candidate for candidate in found if candidate.pack in fitting and candidate.is_selected]
    whole = next((pack for pack in fitting if all(role.name in probes for role in pack.roles[:2])), None)
    for role in (role.name for pack in fitting for role in pack.roles[:2] if role.name in probes):
        wiring = probes[role][0].wiring
        same = [base for base in bases if role in base.roles and base.roles[role][0].wiring == wiring]
        bases = same or [base for base in bases if base.is_named or not whole]
    if whole and len(bases) != 1:
        bases = [_from_scratch(hierarchy, whole, probes[whole.roles[0].name][0])]
    if len(bases) != 1:
        handshake = " and ".join(role.name for role in fitting[0].roles[:2])
        choice = f"choose one of {listed(base.name for base in bases)} with --interface, or " if bases else ""
        raise TraceguardError(f"--bind needs one interface to apply to: {choice}bind both {handshake}.")
    (candidate,) = bases
    for role, bound in probes.items():
        width, wanted = sum(probe.expr.width for probe in bound), candidate.pack.width_of(role)
        if wanted not in (None, width):
            raise TraceguardError(
                f"--bind {role}={binds[role]} is {width} bits wide, and {role} takes {wanted}."
            )
    candidate.roles |= probes
    if any(role.is_payload and role.name in probes for role in candidate.pack.roles):
        candidate.has_guessed_payload, candidate.extras = False, []
    candidate.is_named = candidate.is_certain = True
    candidate.rivals = []
    return candidate


def bound_probes(role: str, text: str, hierarchy: Hierarchy, scope: Scope) -> list[Probe]:
    expr = load_expression(f"--bind {role}", text, hierarchy, scope)
    if not expr.width:
        raise TraceguardError(f"--bind {role}={text} has no bits.")
    is_signals = expr.op == "concatenate" and all(
        part.op == "signal" and part.width > 1 for part in expr.args
    )
    parts: Sequence[Expr] = expr.args if is_signals else [expr]
    return [Probe.of(part.detail) if part.op == "signal" else Probe(text, role, part) for part in parts]


def _from_scratch(hierarchy: Hierarchy, pack: Pack, offer: Probe) -> Candidate:
    """A pair that only the user knows of, with the payload that is named like its valid."""
    signals = offer.expr.signals
    candidate = Candidate(
        pack, [offer.path], list(dict.fromkeys(s.scope for s in signals)) or [()], offer.label, {}
    )
    known = spellings(signals, pack.roles[0].words)[:1]
    if len(signals) != 1 or signals[0].width != 1 or not (spelt := known or by_last_word(signals[0])):
        return candidate
    payload = find_payload(Neighbours(hierarchy, spelt), spelt[0], None)
    # `fifo_data` beside `fifo_push` may be what comes out. A direction or an address shows otherwise.
    is_sure = known or spelt[0].direction or has_address(payload.probes)
    candidate.roles |= {role.name: payload.probes for role in pack.roles if role.is_payload}
    candidate.has_guessed_payload = payload.is_guess or not is_sure
    return candidate


def nothing_found(hierarchy: Hierarchy, packs: Sequence[Pack], scope: Scope) -> NothingToCheckError:
    sought = [" with ".join("/".join(role.words) for role in _essential(pack)) for pack in packs]
    roles = [role.name for role in _essential(packs[0])]
    paths = list(dict.fromkeys(path for role in roles for path in hierarchy.paths_like(role, scope)))
    near = [path for role in roles for path in paths if role in path.rpartition(".")[2].lower()][:6]
    near = near or [path for role in roles for path in nearest(role, paths, 2)] or paths
    kinds = listed((pack.name for pack in packs), "or")
    return NothingToCheckError(
        f"Found no {kinds} interface in {'.'.join(scope) or 'the trace'}. "
        f"Looked for signals named {listed(dict.fromkeys(sought), 'or')}, sharing a scope and a prefix. "
        f"The nearest names are {listed(dict.fromkeys(near))}. "
        f"Name the signals with {' '.join(f'--bind {role}=...' for role in roles)}"
    )


def _essential(pack: Pack) -> list[Role]:
    """The roles without which a pack binds to nothing."""
    needed = pack.attributes.get("needs", "").partition("|")[0].split()
    return [role for role in pack.roles if role.name in needed] or pack.roles[:2]
