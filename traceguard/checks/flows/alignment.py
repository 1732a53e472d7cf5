"""Compare the units of two ends, and find where they fall into step again after a difference."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from traceguard.protocols.channel import Numbers
from traceguard.protocols.decoding.tables import Table
from traceguard.waves.logic import Mask, any_bit

LONGEST_RUN = 16  # of equal units that is told from a longer one
_SMALL_GAP = 4
_FURTHEST = 1 << 16  # units that one finding may skip at the source


class Skip(NamedTuple):
    sent: int
    received: int


def differ(sent: Table, first: Numbers | slice, received: Table, second: Numbers | slice) -> Mask:
    """A unit that came out before it was presented is another one, even if it has the same value."""
    changed = (sent["value"][first] ^ received["value"][second]) | received["unknown"][second]
    different: Mask = any_bit(changed & ~sent["unknown"][first]) | (
        sent["shown"][first] > received["time"][second]
    )
    return different


def common_length(sent: Table, received: Table, most: int) -> int:
    """How many units agree from the start. Small steps first, since differences come in crowds."""
    done, step = 0, 1 << 10
    while done < most:
        part = slice(done, min(most, done + step))
        if (different := differ(sent, part, received, part)).any():
            return done + int(different.argmax())
        done, step = part.stop, step * 8
    return done


def best_starts(sent: Table, starts: Numbers, received: Table, place: int) -> tuple[Numbers, int]:
    """Of these places at the source, those from which the most units agree with the sink's, and how many."""
    for run in range(min(LONGEST_RUN, received.size - place)):
        inside = starts[starts + run < sent.size]
        agreeing = inside[~differ(sent, inside + run, received, slice(place + run, place + run + 1))]
        if not len(agreeing):
            return starts, run
        starts = agreeing
    return starts, min(LONGEST_RUN, received.size - place)


def next_agreement(sent: Table, received: Table, enough: int, window: int) -> Skip | None:
    """The fewest wrong units at the sink, and those at the source in their place, until `enough` agree."""
    for wrong in range(min(window, received.size) if sent.size else 0):
        presented = int(np.searchsorted(sent["shown"], received["time"][wrong], side="right"))
        starts = np.arange(0 if wrong else 1, min(presented, _FURTHEST))
        starts, run = best_starts(sent, starts, received, wrong)
        if run >= min(enough, received.size - wrong):
            return Skip(int(starts[abs(starts - wrong).argmin()]), wrong)
        if run and not wrong and _goes_on_with_gaps(sent, int(starts[0]), received, enough + 1):
            return Skip(int(starts[0]), 0)
    return None


def _goes_on_with_gaps(sent: Table, start: int, received: Table, count: int) -> bool:
    """The sink's next units are the source's from here on, but for further small losses."""
    for place in range(min(count, received.size)):
        equal = ~differ(sent, slice(start, start + _SMALL_GAP), received, slice(place, place + 1))
        if not equal.any():
            return False
        start += int(equal.argmax()) + 1
    return True


def shuffled_length(sent: Table, received: Table, window: int) -> int:
    """The fewest units from the start that are the same at both ends in another order, or 0."""
    count = min(window, sent.size, received.size)
    places = np.arange(count)
    equal = ~differ(sent, np.repeat(places, count), received, np.tile(places, count)).reshape(count, count)
    is_free, furthest = np.ones(count, bool), 0
    for place in range(count):
        if not (partners := equal[:, place] & is_free).any():
            break
        is_free[partner := int(partners.argmax())] = False
        if (furthest := max(furthest, partner)) == place:
            return place + 1
    return 0
