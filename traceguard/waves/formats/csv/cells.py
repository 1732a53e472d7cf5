"""The cells of one column, and their values in a given radix."""

from __future__ import annotations

import re
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from traceguard.errors import TraceguardError
from traceguard.text import counted
from traceguard.waves.changes import Times
from traceguard.waves.logic import Logic, Mask, Plane, word_count
from traceguard.waves.values import packed_texts

Radix: TypeAlias = Literal[2, 8, 10, 16]
RADIX_NAMES = {2: "binary", 8: "octal", 10: "decimal", 16: "hexadecimal"}

_X, _Z, _PAD, _MINUS, _BAD = range(16, 21)
_KNOWN = b"0123456789abcdefxz\n-"
_DIGITS = bytes(_KNOWN.index(byte) if byte in _KNOWN else _BAD for byte in range(256))
_SPARE_DIGITS = 64  # leading zeros beyond a signal's width
_EXACT_DIGITS = 18  # of a decimal number in 63 bits

_VALUE = re.compile(rb"[-+]?(?:0x)?[\da-fxz][\da-fxz.,+-]*|true|false|")
_EXPONENT = re.compile(r"-?\d+([.,]\d+)?e[-+]\d+", re.IGNORECASE)


class Column:
    """The cells under one heading. In `text`, a newline ends each cell."""

    def __init__(self, file: str, heading: str, text: bytes, lines: Times) -> None:
        self.heading = heading
        self.text = text
        self._file = file
        self._lines = lines

    def __len__(self) -> int:
        return len(self._lines)

    def with_text(self, text: bytes) -> Column:
        return Column(self._file, self.heading, text, self._lines)

    def without_last_row(self) -> Column:
        text = self.text[: self.text.rfind(b"\n", 0, -1) + 1]
        return Column(self._file, self.heading, text, self._lines[:-1])

    @property
    def cells(self) -> list[bytes]:
        cells = self.text.split(b"\n")[:-1]
        self._check_count(len(cells))
        return cells

    @cached_property
    def plain(self) -> bytes:
        """The text in lower case, without what a spreadsheet adds to whole numbers."""
        text = self.text.lower().translate(None, b" \t")
        if b"." in text:
            text = re.sub(rb"\.00?\n", b"\n", text)
        if b"u" in text or b"s" in text:
            text = text.replace(b"true\n", b"1\n").replace(b"false\n", b"0\n")
        return self.text if text == self.text else text  # one copy is enough

    @cached_property
    def lengths(self) -> NDArray[np.int64]:
        size = self.plain.find(b"\n")
        if len(self.plain) == (size + 1) * len(self) and self.plain[size :: size + 1] == b"\n" * len(self):
            return np.broadcast_to(np.int64(size), len(self))  # most columns are padded to one length
        return np.diff(self._ends, prepend=-1) - 1

    @cached_property
    def _ends(self) -> NDArray[np.int64]:
        ends = np.flatnonzero(np.frombuffer(self.plain, np.uint8) == ord("\n"))
        self._check_count(len(ends))
        return ends

    @property
    def holds_words(self) -> bool:
        """Whether most cells are words, such as a System ILA's `Stream Beat`, whose radix says HEX."""
        cells = self.text[:2048].lower().replace(b" ", b"").split(b"\n")[:-1]
        return 2 * sum(not _VALUE.fullmatch(cell) for cell in cells) > len(cells)

    @property
    def ends_in_a_stub(self) -> bool:
        """Whether the last cell looks truncated: it begins the one above, or lacks the others' padding."""
        others, last = self.lengths[:-1], self.lengths[-1]
        if not len(others) or last >= others[-1]:
            return False
        above, stub = self.plain.rsplit(b"\n", 3)[-3:-1]
        is_padded = len(others) > 1 and others.min() == others.max()
        return above.startswith(stub) or bool(is_padded and re.search(rb"[a-f]|\n0\d", self.plain))

    def starts_with(self, prefix: bytes) -> Mask:
        if prefix[:1] not in self.plain:
            return np.zeros(len(self), bool)
        text, starts = np.frombuffer(self.plain, np.uint8), self._ends - self.lengths
        matches: Mask = np.all([text.take(starts + n, mode="clip") == own for n, own in enumerate(prefix)], 0)
        return matches

    def error(self, row: int, problem: str) -> TraceguardError:
        cell = self.cells[row][:40].decode(errors="replace").strip()
        place = f"{self._file}:{self._lines[row]}: {self.heading}"
        return TraceguardError(f"{place} is {cell!r}, {problem}" if cell else f"{place} is empty, {problem}")

    def texts(self) -> Logic:
        cells = [cell.strip() for cell in self.cells]
        code_of = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
        return packed_texts(list(code_of))[np.array([code_of[cell] for cell in cells])]

    def integers(self) -> Times:
        values = self.bits(10, 64, "where a whole number should be.")
        self._refuse(values.is_unknown(), "where a whole number should be.")
        return values.value.astype(np.int64)

    def bits(self, radix: Radix, width: int, misfit: str = "") -> Logic:
        """Read the cells as numbers in a radix. A cell of only x, or only z, stands for the whole width."""
        misfit = misfit or f"which is no {RADIX_NAMES[radix]} value of {counted(width, 'bit')}."
        self._refuse((self.lengths == 0) | (self.lengths > width + _SPARE_DIGITS), misfit)
        digits = self._digits()
        if digits.max() < radix:
            value, too_large = _words(digits, radix, width)
            self._refuse(too_large, misfit)
            return Logic.from_words(width, value)
        is_sign = np.zeros(digits.shape, bool)
        is_negative = self.starts_with(b"-") & (self.lengths > 1) & (radix == 10)
        is_sign[self.lengths[is_negative] - 1, is_negative] = True
        is_unknown = (digits == _X) | (digits == _Z)
        self._refuse(((digits >= radix) & (digits != _PAD) & ~is_unknown & ~is_sign).any(axis=0), misfit)
        if radix == 10:  # a decimal digit is no group of bits, so all of them are unknown or none
            self._refuse(is_unknown.any(axis=0) & (digits < radix).any(axis=0), misfit)
        value, too_large = _words(np.where(digits < radix, digits, 0), radix, width, is_negative)
        self._refuse(too_large, misfit)
        if is_unknown.any():
            return _with_unknowns(value, digits, radix, width)
        return Logic.from_words(width, value)

    def _digits(self) -> Plane:
        """The digits of all cells, with a row for each place, the least significant first."""
        codes, longest = np.frombuffer(self.plain.translate(_DIGITS), np.uint8), int(self.lengths.max())
        if self.lengths.min() == longest:
            return np.ascontiguousarray(codes.reshape(len(self), longest + 1)[:, -2::-1].T)
        before = self._ends - self.lengths - 1  # the newline of the cell above, which reads as padding
        return np.stack([codes[np.maximum(self._ends - 1 - place, before)] for place in range(longest)])

    def _refuse(self, wrong: Mask, problem: str) -> None:
        if wrong.any():
            row = int(wrong.argmax())
            if _EXPONENT.fullmatch(self.cells[row].decode(errors="replace").strip()):
                problem = "so a spreadsheet has taken its digits for a number, and they are lost."
            raise self.error(row, f"{problem} Check the file as the analyser wrote it.")

    def _check_count(self, cells: int) -> None:
        if cells != len(self):
            raise TraceguardError(
                f"{self._file}: a cell of {self.heading} spans lines. Is a quote left open?"
            )


def _words(digits: Plane, radix: Radix, width: int, is_negative: Mask | bool = False) -> tuple[Plane, Mask]:
    """The words that digits stand for, and the rows that do not fit the width. Only decimals have a sign."""
    if radix == 10:
        return _decimal(digits, width, is_negative)
    size = radix.bit_length() - 1
    words = np.zeros((word_count(width) + 1, digits.shape[1]), np.uint64)
    too_large = np.zeros(digits.shape[1], bool)
    for place, digit in enumerate(digits):
        room = min(max(width - size * place, 0), size)
        if room < size:
            too_large |= digit >> room != 0
            digit = digit & ((1 << room) - 1)
        if room:
            (word, shift), wide = divmod(size * place, 64), digit.astype(np.uint64)
            words[word] |= wide << shift
            if shift + size > 64:
                words[word + 1] |= wide >> (64 - shift)
    return np.ascontiguousarray(words[:-1].T), too_large


def _decimal(digits: Plane, width: int, is_negative: Mask | bool) -> tuple[Plane, Mask]:
    """The words of decimal numbers in two's complement, and the rows that do not fit."""
    is_short = len(digits) <= _EXACT_DIGITS and width <= 64
    numbers: Plane = np.zeros(digits.shape[1], np.int64 if is_short else object)
    for start in reversed(range(0, len(digits), _EXACT_DIGITS)):
        part = np.zeros(digits.shape[1], np.int64)
        for digit in digits[start : start + _EXACT_DIGITS][::-1]:
            part = part * 10 + digit
        numbers = part if is_short else numbers * 10**_EXACT_DIGITS + part.astype(object)
    too_large = np.where(is_negative, numbers > 1 << (width - 1), numbers >= 1 << width).astype(bool)
    value = Logic.from_numbers(width, np.where(is_negative, -numbers, numbers)).value
    return value.astype(np.uint64).reshape(len(numbers), -1), too_large


def _with_unknowns(value: Plane, digits: Plane, radix: Radix, width: int) -> Logic:
    every_bit = _words(np.ones((width, 1), np.uint8), 2, width)[0]
    planes = []
    for marked in (digits == _Z, (digits == _X) | (digits == _Z)):
        if radix == 10:
            plane, is_whole = np.zeros_like(value), marked.any(axis=0)
        else:
            plane = _words(marked * np.uint8(radix - 1), radix, width)[0]
            is_whole = (marked | (digits == _PAD)).all(axis=0)
        plane[is_whole] = every_bit
        planes.append(plane)
    floating, unknown = planes
    return Logic.from_words(width, value & ~unknown | floating, unknown)
