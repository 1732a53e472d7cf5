"""The words of a VCD's text, for the kernels that read its header and its body.

Token n lies between marks n - 1 and n. Two separators in a row make a blank token.
"""

from __future__ import annotations

from traceguard.kernels import Bytes, Indexes, inline
from traceguard.kernels.bits import bytes_between, count_ones, list_ones
from traceguard.kernels.texts import key_of

MAX_COMMAND = 16 << 20

NEWLINE, SPACE, DOLLAR = b"\n $"
END, VAR, SCOPE = (int.from_bytes(word, "little") for word in (b"end", b"var", b"scope"))


@inline
def find_separators(text: Bytes, start: int, stop: int, marks: Indexes) -> tuple[int, int]:
    """Set the marks, and count them and the newlines. The text has to be followed by 64 NUL bytes."""
    marks[0] = start - 1
    count, lines = 1, 0
    for base in range(start, stop, 64):
        separators = bytes_between(text, base, 1, SPACE)
        lines += count_ones(bytes_between(text, base, NEWLINE, NEWLINE))
        count = list_ones(separators, base, marks, count)
    return count, lines


@inline
def token_before(marks: Indexes, token: int) -> int:
    token -= 1
    while marks[token] == marks[token - 1] + 1:
        token -= 1
    return token


@inline
def token_after(marks: Indexes, token: int, count: int) -> int:
    """The next token that is not blank, or `count` if there is none."""
    token += 1
    while token < count and marks[token] == marks[token - 1] + 1:
        token += 1
    return min(token, count)


@inline
def keyword_of(text: Bytes, marks: Indexes, token: int) -> int:
    """A token's first eight letters after its `$`, as a number, or 0 if it is no keyword."""
    start = marks[token - 1] + 1
    return key_of(text, start + 1, marks[token] - start - 1) if text[start] == DOLLAR else 0


@inline
def closing_token(text: Bytes, marks: Indexes, token: int, count: int) -> int:
    """The first `$end` from this token on, or `count`."""
    while token < count and keyword_of(text, marks, token) != END:
        token += 1
    return token
