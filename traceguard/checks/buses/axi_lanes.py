"""Which bytes of the data bus a beat of an AXI burst addresses."""

from __future__ import annotations

from functools import cache

import numpy as np

from traceguard.checks.buses.tables import UNKNOWN, Table
from traceguard.checks.channel import Numbers
from traceguard.waves.logic import Logic, Mask, Plane, words

FIXED, INCR, WRAP = range(3)


def uses_some_lanes(requests: Table, lanes: int) -> Mask:
    """The bursts that are known to be narrow or unaligned. Every beat of the others may use every lane."""
    size, address = requests["size"], requests["address"]
    is_known = (size != UNKNOWN) & (address != UNKNOWN) & (requests["burst"] != UNKNOWN)
    partial: Mask = is_known & (1 << size <= lanes) & ((1 << size < lanes) | (address & lanes - 1 != 0))
    return partial


def active_lanes(requests: Table, owners: Numbers, numbers: Numbers, lanes: int) -> Plane:
    """A bit for each lane that these beats address, in the shape (beats, words)."""
    address, burst = requests["address"][owners], requests["burst"][owners]
    size = 1 << requests["size"][owners]
    aligned = address & -size
    moving = np.where(burst == WRAP, size * requests["beats"][owners] - 1, np.where(burst == FIXED, 0, -1))
    beat_address = aligned & ~moving | aligned + numbers * size & moving
    low = np.where((numbers == 0) | (burst == FIXED), address, beat_address) & lanes - 1
    high = np.minimum((beat_address & lanes - 1) + size, lanes)
    active: Plane = _below(lanes)[high] & ~_below(lanes)[low]
    return active


@cache
def _below(lanes: int) -> Plane:
    """Row n has a bit for each lane below n."""
    return words(Logic.from_numbers(lanes, np.array([(1 << n) - 1 for n in range(lanes + 1)], object)).value)
