"""The stream of 64-bit words that the scanner writes and the grouper reads.

An event is a head word and what follows it:

    a timestamp           TIME, then the time
    a resumed recording   RESUME alone
    a narrow change       `value << NARROW | slot << SLOT_SHIFT`, for known values of up to NARROW bits
    any other change      `slot << SLOT_SHIFT | LONG`, the value's words and, with UNKNOWN, the other plane's
"""

from __future__ import annotations

from traceguard.kernels import Bytes, Ints, inline
from traceguard.kernels.bits import bytes_between, reverse_bits, shift_left, shift_right

LONG, UNKNOWN, SLOT_SHIFT, NARROW = 1, 2, 2, 32
TIME, RESUME = -1, -3  # both have the LONG bit

BAD_DIGIT, TOO_WIDE = -1, -2

_LOWER_CASE = 0x20
_0, _1, _B, _H, _L, _U, _W, _X, _Z, _DASH = b"01bhluwxz-"


@inline
def _lowest(count: int) -> int:
    """A word with its lowest bits set: none for a count below 1, all for one above 63."""
    return shift_right(-1, 64 - min(count, 64)) if count > 0 else 0


@inline
def letters(text: Bytes, start: int, first: int, last: int) -> int:
    lower = bytes_between(text, start, first, last)
    return lower | bytes_between(text, start, first - _LOWER_CASE, last - _LOWER_CASE)


@inline
def _planes(text: Bytes, end: int, digits: int) -> tuple[int, int, int]:
    """The value, the unknown bits and the bad characters among up to 64 digits that stop at `end`."""
    start, present = end - 64, _lowest(digits)
    ones = bytes_between(text, start, _1, _1)
    other = reverse_bits(~bytes_between(text, start, _0, _1)) & present
    if not other:
        return reverse_bits(ones) & present, 0, 0
    floating, weak_ones = letters(text, start, _Z, _Z), letters(text, start, _H, _H)
    unknown = floating | letters(text, start, _W, _X) | letters(text, start, _U, _U)
    unknown |= bytes_between(text, start, _DASH, _DASH)
    bad = other & ~reverse_bits(unknown | weak_ones | letters(text, start, _L, _L))
    return reverse_bits(ones | weak_ones | floating) & present, reverse_bits(unknown) & present, bad


@inline
def is_digit(text: Bytes, at: int) -> bool:
    return not _planes(text, at + 1, 1)[2]


@inline
def write_narrow(value: int, slot: int, events: Ints, at: int) -> int:
    events[at] = shift_left(value, NARROW) | slot << SLOT_SHIFT
    return at + 1


@inline
def write_bits(text: Bytes, start: int, end: int, slot: int, width: int, events: Ints, at: int) -> int:
    """Write a change to binary digits. Returns where the next event goes, or a fault."""
    if end - start > 2 and text[start + 1] == _B and text[start] == _0:
        start += 2
    while end - start > width and text[start] == _0:
        start += 1
    digits = end - start
    if digits > width:
        return TOO_WIDE
    size = max((width + 63) >> 6, 1)
    fill_value = fill_unknown = any_unknown = 0
    if digits and (text[start] | 1) != _1:  # a leading x or z stands for the digits left out
        value, unknown, _ = _planes(text, start + 1, 1)
        fill_value, fill_unknown = -(value & unknown), -unknown
    for word in range(size):
        value, unknown, bad = _planes(text, max(start, end - 64 * word), digits - 64 * word)
        if bad:
            return BAD_DIGIT
        if fill_unknown:
            left_out = _lowest(width - 64 * word) & ~_lowest(digits - 64 * word)
            value |= left_out & fill_value
            unknown |= left_out
        events[at + 1 + word] = value
        events[at + 1 + size + word] = unknown
        any_unknown |= unknown
    if width <= NARROW and not any_unknown:
        return write_narrow(events[at + 1], slot, events, at)
    events[at] = slot << SLOT_SHIFT | LONG | (UNKNOWN if any_unknown else 0)
    return at + 1 + (2 * size if any_unknown else size)


@inline
def write_text(text: Bytes, start: int, end: int, slot: int, width: int, events: Ints, at: int) -> int:
    """Write a change to a real or a string, its last character lowest."""
    if 8 * (end - start) > width:
        return TOO_WIDE
    size = width >> 6
    events[at] = slot << SLOT_SHIFT | LONG
    for word in range(size):
        events[at + 1 + word] = 0
    for place in range(end - start):
        events[at + 1 + (place >> 3)] |= shift_left(text[end - 1 - place], 8 * (place & 7))
    return at + 1 + size
