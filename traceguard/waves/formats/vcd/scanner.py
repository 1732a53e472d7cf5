"""The kernel that turns the text of a VCD body into events, and its tables of id codes.

It runs four short loops, so that only the last needs unpredictable branches: find the separators, classify
the tokens, drop the changes that nobody wants, and decode the rest.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from traceguard.kernels import Bytes, Indexes, Ints, inline, kernel
from traceguard.kernels.bits import bytes_between, clear_lowest, load_word, shift_left, trailing_zeros
from traceguard.kernels.texts import ABSENT, bucket_of, number_in
from traceguard.waves.formats.vcd.events import (
    BAD_DIGIT,
    RESUME,
    TIME,
    is_digit,
    letters,
    write_bits,
    write_narrow,
    write_text,
)
from traceguard.waves.formats.vcd.header import Header
from traceguard.waves.formats.vcd.tokens import (
    DOLLAR,
    END,
    SCOPE,
    SPACE,
    VAR,
    closing_token,
    find_separators,
    keyword_of,
    token_before,
)

UNWANTED = -1
AS_CODE, AS_CHANGE = 1, 2  # a token is an unwanted id code, or a digit and such a code

_BYTES_TO_REPAY = 32  # of changes, for the work of listing one code as skippable
_USE_SHIFT = 60  # where a bucket of `skippable` holds AS_CODE or AS_CHANGE, above its tag

MARGIN = 128  # readable bytes that the text needs on both sides

BATCH = 512  # tokens whose words stay in the fastest cache
_GROUP = 60  # tokens in one mask, with room above them for a carry

# The entries of `state`. Places are indexes into the text; times are -1 until there is one.
STOPPED_AT, FAULT_AT, LINES, WRITTEN, FIRST_TIME, FIRST_TIME_AT, LAST_TIME, LAST_TIME_EVENT, TIMES = range(9)
RESUMES, STATE_SIZE = 9, 10

# The outcomes of a scan.
DONE, FULL, BAD_TOKEN, BAD_TIME, BACKWARDS, BAD_CODE, BAD_VALUE, WIDE_VALUE, BAD_KEYWORD = range(9)

_HASH, _POINT, _0, _1, _9, _B, _R, _S, _X, _Z = b"#.019brsxz"
_DUMPON, _DUMPOFF, _DUMPALL, _DUMPVARS = (
    int.from_bytes(word, "little") for word in (b"dumpon", b"dumpoff", b"dumpall", b"dumpvars")
)
_LATEST_TIME = (1 << 63) - 1


class CodeTables(NamedTuple):
    """The tables in which `scan` looks up id codes. A wanted wire's *slot* is its place among the wanted.

    `skippable` holds unwanted tokens, one per bucket, so that most changes are dropped without a branch.
    Whatever it does not hold is looked up among the header's codes.
    """

    skippable: NDArray[np.int64]
    skippable_bits: int
    codes: NDArray[np.uint8]
    code_bounds: NDArray[np.int32]
    buckets: NDArray[np.int32]
    bucket_bits: int
    slots: NDArray[np.int32]  # by wire


def code_tables(header: Header, wanted: list[int], body_size: int | None) -> CodeTables:
    codes, table = header.codes, header.declarations
    slots = np.full(len(codes), UNWANTED, np.int32)
    slots[wanted] = np.arange(len(wanted))
    is_worthwhile = body_size is None or body_size >= _BYTES_TO_REPAY * len(codes)
    unwanted = np.flatnonzero((slots == UNWANTED) & is_worthwhile).astype(np.int32)
    bits = len(unwanted).bit_length() + (5 if len(unwanted) < 1 << 14 else 3)
    skippable = np.zeros(1 << bits, np.int64)
    width_of_form = np.array([form.width for form in table.forms], np.int32)
    widths = width_of_form[table.form_of[table.first_rows(unwanted)]]
    _list_skippable(codes.array, codes.bounds, unwanted, widths, len(unwanted), skippable, bits)
    return CodeTables(skippable, bits, codes.array, codes.bounds, codes.buckets, codes.bits, slots)


@inline
def tag_of(word: int, length: int) -> int:
    """The tag of a token that starts with this word: its first seven bytes, below its length, up to 8."""
    return word & ~shift_left(-1, 8 * min(length, 7)) | min(length, 8) << 56


@inline
def use_in(difference: int) -> int:
    """A token's use (AS_CODE, AS_CHANGE or 0), given the XOR of its tag with its bucket of `skippable`."""
    return 0 if shift_left(difference, 64 - _USE_SHIFT) else difference >> _USE_SHIFT


@inline
def _allow_skipping(word: int, length: int, use: int, skippable: Ints, bits: int) -> None:
    if length < 8:
        tag = tag_of(word, length)
        skippable[bucket_of(tag, bits)] = tag | use << _USE_SHIFT


@kernel
def _list_skippable(
    text: Bytes, bounds: Indexes, wires: Indexes, widths: Indexes, count: int, skippable: Ints, bits: int
) -> int:
    for code in range(count):
        start, end = bounds[wires[code]], bounds[wires[code] + 1] - 1
        word, length = load_word(text, start), end - start
        _allow_skipping(word, length, AS_CODE, skippable, bits)
        if widths[code] == 1:
            for digit in (_Z, _X, _0, _1):
                _allow_skipping(shift_left(word, 8) | digit, length + 1, AS_CHANGE, skippable, bits)
    return count


@inline
def _classify(
    text: Bytes,
    marks: Indexes,
    count: int,
    skippable: Ints,
    bits: int,
    words: Ints,
    firsts: Bytes,
    uses: Bytes,
) -> None:
    """Note each token's first byte, and what it would be if it could be skipped.

    Two of the loops only load and two only compute, so that those become vector instructions.
    """
    for batch in range(1, count, BATCH):
        size = min(BATCH, count - batch)
        for place in range(size):
            words[place] = load_word(text, marks[batch + place - 1] + 1)
        for place in range(size):
            firsts[batch + place] = words[place] & 0xFF
            words[place] = tag_of(words[place], marks[batch + place] - marks[batch + place - 1] - 1)
        for place in range(size):
            words[place] ^= skippable[bucket_of(words[place], bits)]
        for place in range(size):
            uses[batch + place] = use_in(words[place])


@inline
def _keep_wanted(count: int, firsts: Bytes, uses: Bytes, kept: Indexes) -> tuple[int, int]:
    """List the tokens that need a look, as `2 * token + is_code`. Also tell if a value lacks its code.

    Each mask has a bit per token. A word in a comment may be taken for a value here, but that confusion
    ends at the comment's `$end`.
    """
    size = carry = 0
    for base in range(1, count, _GROUP):
        length = min(_GROUP, count - base)
        present = (1 << length) - 1
        blank = bytes_between(firsts, base, 1, SPACE) & present
        like_values = (letters(firsts, base, _B, _B) | letters(firsts, base, _R, _S)) & present
        # A code is the next token after a value, and may itself start like a value. Addition carries a bit
        # over blanks, and each round settles one more token of a run that all look like values.
        codes, settled = carry, -1
        while codes != settled:
            settled = codes
            codes = (((like_values & ~codes) << 1 | carry) + blank) & ~blank
        carry = codes >> length
        unwanted = codes & bytes_between(uses, base, AS_CODE, AS_CODE)
        unwanted |= ~codes & (like_values | bytes_between(uses, base, AS_CHANGE, AS_CHANGE))
        wanted = present & ~(blank | unwanted)
        while wanted:
            place = trailing_zeros(wanted)
            kept[size] = 2 * (base + place) + (codes >> place & 1)
            size += 1
            wanted = clear_lowest(wanted)
    return size, carry


@inline
def _read_time(text: Bytes, start: int, end: int) -> int:
    """Read a timestamp, or return -1 unless it is a whole number that fits. Migen writes `#15.0`."""
    time, at = 0, start
    while at < end and _0 <= text[at] <= _9:
        digit = text[at] & 15
        if at - start >= 18 and time > (_LATEST_TIME - digit) // 10:
            return -1
        time = 10 * time + digit
        at += 1
    if start < at < end and text[at] == _POINT:
        at += 1
        while at < end and text[at] == _0:
            at += 1
    return time if start < at == end else -1


@kernel
def scan(
    text: Bytes,
    first: int,
    stop: int,
    skippable: Ints,
    skippable_bits: int,
    codes: Bytes,
    code_bounds: Indexes,
    buckets: Indexes,
    bucket_bits: int,
    slots: Indexes,
    widths: Ints,
    marks: Indexes,
    words: Ints,
    firsts: Bytes,
    uses: Bytes,
    kept: Indexes,
    events: Ints,
    capacity: int,
    counts: Ints,
    state: Ints,
) -> int:
    """Append the events of whole statements, and count the changes of each slot. A text's width is negative.

    `events` has room for the largest event past its `capacity`.
    """
    count, state[LINES] = find_separators(text, first, stop, marks)
    _classify(text, marks, count, skippable, skippable_bits, words, firsts, uses)
    size, lacks_code = _keep_wanted(count, firsts, uses, kept)
    statement = marks[token_before(marks, count) - 1] + 1 if lacks_code else marks[count - 1] + 1
    rest, start = statement, first
    at, now, comment_end, outcome = state[WRITTEN], state[LAST_TIME], 0, DONE
    for entry in range(size):
        token, is_code = kept[entry] >> 1, kept[entry] & 1
        if token <= comment_end:
            continue
        start, end = marks[token - 1] + 1, marks[token]
        lead = text[start]
        statement, value, value_end, code = start, start, start + 1, start + 1
        if is_code:
            before = token_before(marks, token)
            statement = marks[before - 1] + 1
            value, value_end, code = statement + 1, marks[before], start
        if at >= capacity:
            outcome = FULL
        elif is_code or (lead | 1) == _1 or is_digit(text, start):
            wire = number_in(text, code, end - code, codes, code_bounds, buckets, bucket_bits)
            if wire == ABSENT:
                outcome = BAD_CODE
            elif slots[wire] >= 0:
                slot = slots[wire]
                width = widths[slot]
                if width == 1 and not is_code and (lead | 1) == _1:
                    written = write_narrow(lead & 1, slot, events, at)
                elif width < 0:
                    written = write_text(text, value, value_end, slot, -width, events, at)
                elif is_code and (text[statement] | SPACE) != _B:
                    written = BAD_DIGIT
                else:
                    written = write_bits(text, value, value_end, slot, width, events, at)
                if written < 0:
                    start, outcome = statement, BAD_VALUE if written == BAD_DIGIT else WIDE_VALUE
                else:
                    at = written
                    counts[slot] += 1
        elif lead == _HASH:
            time = _read_time(text, start + 1, end)
            if time < 0 or time < now:
                outcome = BAD_TIME if time < 0 else BACKWARDS
            elif time > now:
                if now < 0:
                    state[FIRST_TIME], state[FIRST_TIME_AT] = time, start
                state[LAST_TIME_EVENT] = at
                state[TIMES] += 1
                events[at], events[at + 1] = TIME, time
                at, now = at + 2, time
        elif lead == DOLLAR:
            keyword = keyword_of(text, marks, token)
            if keyword == _DUMPON:
                events[at] = RESUME
                state[RESUMES] += 1
                at += 1
            elif keyword == VAR or keyword == SCOPE:  # noqa: SIM109 - Numba compiles `in` to a loop
                outcome = BAD_KEYWORD
            elif keyword != END and keyword != _DUMPOFF and keyword != _DUMPALL and keyword != _DUMPVARS:
                comment_end = closing_token(text, marks, token, count)
                if comment_end == count:
                    rest = start
                    break
        else:
            outcome = BAD_TOKEN
        if outcome != DONE:
            rest = statement
            break
    state[STOPPED_AT], state[FAULT_AT], state[WRITTEN], state[LAST_TIME] = rest, start, at, now
    return outcome
