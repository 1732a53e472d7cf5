"""Give the names of one group their roles in a bus."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from traceguard.binding.conventions import Conventions
from traceguard.binding.names import BACKWARD, FORWARD, RoleName
from traceguard.protocols.protocol import Protocol

OPPOSITE = {"in": "out", "out": "in"}


def way_of(protocol: Protocol, role: str) -> str | None:
    """FORWARD or BACKWARD; None for a role that either side may drive."""
    return protocol.roles[role].side and (FORWARD if protocol.is_forward(role) else BACKWARD)


def role_options(
    protocol: Protocol, members: Sequence[RoleName], conventions: Conventions
) -> dict[str, list[RoleName]]:
    """The members whose names fit each role, likeliest first. Beside `rvalid`, `rdata` beats `r_data`."""
    styles = {member: ("_" in member.spelt, member.spelt.isupper()) for member in members}
    usual = Counter(styles.values())
    by_word: dict[str, list[RoleName]] = defaultdict(list)
    for member in sorted(members, key=lambda member: -usual[styles[member]]):
        by_word[member.word].append(member)
    return {
        name: [member for word in conventions.spellings(role) for member in by_word[word.replace("_", "")]]
        for name, role in protocol.roles.items()
    }


def choose_roles(
    protocol: Protocol, options: Mapping[str, Sequence[RoleName]], direction: str | None, is_alone: bool
) -> dict[str, RoleName]:
    """A member for each role, given the direction of the forward signals."""
    chosen = {}
    for role, members in ((role, members) for role, members in options.items() if members):
        way, expected = way_of(protocol, role), direction if direction in OPPOSITE else None
        if direction in OPPOSITE and way != FORWARD:
            expected = OPPOSITE[direction] if way else "in"
        fitting = [member for member in members if member.direction in (expected, way or FORWARD)]
        if is_alone and not fitting:
            fitting = [member for member in members if member.direction is None or len(members) == 1]
        if fitting:
            chosen[role] = fitting[0]
    # A name that fits two roles, such as `dat`, must tell which by its direction. Failing that, it has the
    # role that either side may drive.
    uses = Counter(member.signal for member in chosen.values())
    return {
        role: name for role, name in chosen.items() if uses[name.signal] == 1 or not protocol.roles[role].side
    }
