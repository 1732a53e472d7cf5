"""The kernel that splits the text of a VCD header into its commands, and follows its scopes."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from traceguard.kernels import Bytes, Indexes, Ints, inline, kernel
from traceguard.kernels.bits import low_bits
from traceguard.kernels.texts import Texts, key_of
from traceguard.waves.formats.vcd.tokens import (
    DOLLAR,
    END,
    SCOPE,
    SPACE,
    VAR,
    closing_token,
    find_separators,
    keyword_of,
    token_after,
    token_before,
)
from traceguard.waves.hierarchy.declarations import MAX_DEPTH

# Why splitting stopped: the text ran out; the declarations ended; a word that starts none; two faults.
EXHAUSTED, ENDED, OTHER_WORD, BAD_VARIABLE, TOO_DEEP = range(5)

# The columns that the kernel fills. A text takes two: where it starts, and where it ends.
_FORM, _CODE, _REFERENCE, _HOLDER, _SCOPE_NAME, _PARENT, _OTHER, _COLUMNS = 0, 2, 4, 6, 7, 9, 10, 12
# Its state. The last two carry over to the next text.
_STOPPED_AT, _LINES, _VARIABLES, _SCOPES, _OTHERS, _DEPTH, _LATEST_SCOPE, _STATE_SIZE = range(8)

_DUMP, _END_DEFINITIONS, _UPSCOPE, _UNSCOPE = (
    int.from_bytes(word, "little") for word in (b"dump", b"enddefin", b"upscope", b"unscope")
)
_MODULE, _BEGIN, _TASK, _FUNCTION, _FORK = (
    int.from_bytes(word, "little") for word in (b"module", b"begin", b"task", b"function", b"fork")
)


class Commands(NamedTuple):
    """The commands in one text, as columns. Scopes are numbered from 1 through the file; the top is 0."""

    outcome: int
    size: int  # of the text that they take up
    lines: int  # in that text
    forms: Texts  # of each variable: its type with its width
    codes: Texts
    references: Texts
    holders: NDArray[np.int32]
    scope_names: Texts
    parents: NDArray[np.int32]
    others: Texts  # each with its keyword, but without `$end`


class Splitter:
    def __init__(self) -> None:
        self._state, self._opened = np.zeros(_STATE_SIZE, np.int64), np.zeros(MAX_DEPTH + 1, np.int32)

    def split(self, text: bytes) -> Commands:
        """Split off the whole commands at the start of the text, with one space between their words."""
        padded, state = bytearray().join([text, bytes(64)]), self._state
        marks, rows = np.empty(len(padded), np.int32), len(text) // len("$ $end") + 1
        table = np.empty((_COLUMNS, rows), np.int32)
        outcome = _split(np.frombuffer(padded, np.uint8), len(text), marks, table, rows, self._opened, state)
        size, lines, variables, scopes, others = state[:_DEPTH].tolist()

        def texts(column: int, count: int) -> Texts:
            return Texts(padded, table[column, :count], table[column + 1, :count])

        return Commands(
            outcome,
            size,
            lines - text.count(b"\n", size),
            forms=texts(_FORM, variables),
            codes=texts(_CODE, variables),
            references=texts(_REFERENCE, variables),
            holders=table[_HOLDER, :variables],
            scope_names=texts(_SCOPE_NAME, scopes),
            parents=table[_PARENT, :scopes],
            others=texts(_OTHER, others),
        )


@inline
def _note(text: Bytes, marks: Indexes, first: int, last: int, table: Indexes, at: int, rows: int) -> None:
    """Enter the text from one word to another, after closing it up in place."""
    end = marks[first]
    for token in range(first + 1, last + 1):
        start, length = marks[token - 1] + 1, marks[token] - marks[token - 1] - 1
        if length:
            text[end] = SPACE
            if start > end + 1:
                for offset in range(length):
                    text[end + 1 + offset] = text[start + offset]
            end += 1 + length
    table[at], table[at + rows] = marks[first - 1] + 1, end


@inline
def _variable(
    text: Bytes, marks: Indexes, opening: int, count: int, table: Indexes, row: int, rows: int
) -> int:
    """Fill the row of a `$var` and return its `$end`: `count` if that is yet to come, or -1 if it is bad."""
    kind = token_after(marks, opening, count)
    width = token_after(marks, kind, count)
    code = token_after(marks, width, count)  # this may be `$end` itself
    name = token_after(marks, code, count)
    closing = name
    while closing < count and keyword_of(text, marks, closing) != END:
        if keyword_of(text, marks, closing) == VAR and closing > name:
            return -1
        closing += 1
    if closing == count:
        return count
    if closing == name:
        return -1
    _note(text, marks, kind, width, table, _FORM * rows + row, rows)
    table[_CODE * rows + row], table[(_CODE + 1) * rows + row] = marks[code - 1] + 1, marks[code]
    _note(text, marks, name, token_before(marks, closing), table, _REFERENCE * rows + row, rows)
    return closing


@inline
def _scope_name(text: Bytes, marks: Indexes, opening: int, closing: int) -> int:
    """The first token of a scope's name, or `closing`. Verilator may omit the name, LiteScope the kind."""
    first = token_after(marks, opening, closing)
    second = token_after(marks, first, closing)
    start, length = marks[first - 1] + 1, marks[first] - marks[first - 1] - 1
    word = key_of(text, start, length) if length <= 8 else 0
    is_kind = (word == _MODULE) | (word == _BEGIN) | (word == _TASK) | (word == _FUNCTION) | (word == _FORK)
    return second if second < closing or is_kind else first


@inline
def _open_scope(
    text: Bytes,
    marks: Indexes,
    opening: int,
    closing: int,
    table: Indexes,
    rows: int,
    opened: Indexes,
    state: Ints,
) -> None:
    name, scope = _scope_name(text, marks, opening, closing), opened[state[_DEPTH]]
    if name < closing:
        row = state[_SCOPES]
        _note(text, marks, name, token_before(marks, closing), table, _SCOPE_NAME * rows + row, rows)
        table[_PARENT * rows + row], scope = scope, state[_LATEST_SCOPE] + 1
        state[_SCOPES], state[_LATEST_SCOPE] = row + 1, scope
    state[_DEPTH] += 1
    opened[state[_DEPTH]] = scope


@kernel
def _split(
    text: Bytes, size: int, marks: Indexes, table: Indexes, rows: int, opened: Indexes, state: Ints
) -> int:
    count, state[_LINES] = find_separators(text, 0, size, marks)
    outcome, done, variables, state[_SCOPES], state[_OTHERS] = EXHAUSTED, 0, 0, 0, 0
    opening = token_after(marks, done, count)
    while opening < count and outcome == EXHAUSTED:
        keyword = keyword_of(text, marks, opening)
        if keyword == VAR:
            closing = _variable(text, marks, opening, count, table, variables, rows)
        elif text[marks[opening - 1] + 1] != DOLLAR or low_bits(keyword, 32) == _DUMP:
            outcome, closing = OTHER_WORD, count
        else:
            closing = closing_token(text, marks, opening, count)
        if closing < 0:
            outcome = BAD_VARIABLE
        elif keyword == SCOPE and state[_DEPTH] == MAX_DEPTH:
            outcome = TOO_DEEP
        if outcome != EXHAUSTED or closing == count:
            break
        if keyword == VAR:
            table[_HOLDER * rows + variables] = opened[state[_DEPTH]]
            variables += 1
        elif keyword == SCOPE:
            _open_scope(text, marks, opening, closing, table, rows, opened, state)
        elif (keyword == _UPSCOPE) | (keyword == _UNSCOPE):
            state[_DEPTH] = max(state[_DEPTH] - 1, 0)
        elif keyword == _END_DEFINITIONS:
            outcome = ENDED
        elif keyword != END:  # some tools write one too many
            _note(text, marks, opening, closing - 1, table, _OTHER * rows + state[_OTHERS], rows)
            state[_OTHERS] += 1
        done, opening = closing, token_after(marks, closing, count)
    state[_STOPPED_AT], state[_VARIABLES] = max(marks[done], 0), variables
    return outcome
