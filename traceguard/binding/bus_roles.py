"""Give the members of a family their roles in a bus."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from traceguard.binding.bus_halves import SENDING
from traceguard.binding.bus_names import Member
from traceguard.sva.frontend.bus_packs import BusPack

OPPOSITE = {"in": "out", "out": "in"}


def needs(pack: BusPack, is_asked: bool) -> list[list[str]]:
    """Each list of roles is enough to make a bus."""
    texts = [pack.attributes["needs"], pack.attributes.get("if_asked", "") if is_asked else ""]
    return [roles.split() for text in texts for roles in text.split("|") if roles]


def role_options(pack: BusPack, members: Sequence[Member]) -> dict[str, list[Member]]:
    """The members whose names fit each role, likeliest first. Beside `rvalid`, `rdata` beats `r_data`."""
    usual = Counter(member.style for member in members)
    members = sorted(members, key=lambda member: -usual[member.style])
    spellings = {role.name: [word.replace("_", "") for word in role.words] for role in pack.roles}
    return {role: [m for word in own for m in members if m.word == word] for role, own in spellings.items()}


def choose_roles(
    pack: BusPack, options: Mapping[str, Sequence[Member]], direction: str | None, is_alone: bool
) -> dict[str, Member]:
    """A member for each role, given the direction of the sending side's signals."""
    chosen = {}
    for role, members in options.items():
        side = pack.ports[role].marks.get("from")
        expected = direction if direction in OPPOSITE else None
        if direction in OPPOSITE and side not in SENDING:
            expected = OPPOSITE[direction] if side else "in"
        fitting = [member for member in members if member.direction in (expected, side or "manager")]
        if is_alone and not fitting:
            fitting = [member for member in members if member.direction is None or len(members) == 1]
        if fitting:
            chosen[role] = fitting[0]
    # A name that fits two roles, such as Wishbone's `dat`, must tell which by its direction.
    # Failing that, it has the role that either side may drive, as AHB's `hready` has.
    uses = [member.signal for member in chosen.values()]
    return {
        role: member
        for role, member in chosen.items()
        if uses.count(member.signal) == 1 or "from" not in pack.ports[role].marks
    }
