"""A CSV file as columns of text, whether an analyser wrote it or a spreadsheet saved it again."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, reduce
from itertools import islice, zip_longest
from operator import iconcat

import numpy as np

from traceguard.errors import TraceguardError
from traceguard.text import counted
from traceguard.waves.formats.csv.cells import Column
from traceguard.waves.formats.streams import InputStream

MOST_ROWS_ABOVE = 5000  # SignalTap has one for each bus
CELLS_AT_ONCE = 1 << 14  # their strings stay in the cache

_SEPARATORS = "\t;,|"  # a comma may be a decimal mark beside the first two
_COMMENTS = ("; ", "#")

Row = list[str]


class Sheet:
    def __init__(self, stream: InputStream) -> None:
        self.name = stream.name
        self.data = stream.read_all()
        self.truncation = stream.truncation
        if self.truncation:
            self.data = self.data[: self.data.rfind(b"\n") + 1]
        self._lacks_line_end = not self.data.endswith((b"\n", b"\r"))
        last_lines = self.data[-(1 << 18) :].decode(errors="replace").splitlines()[-200:]
        filled = [line for line in last_lines if line.strip(_SEPARATORS + ' "')]
        self._last_lines = [line for line in filled if not line.startswith(_COMMENTS)][-9:]
        for separator in _SEPARATORS:
            if 2 * sum(separator in line for line in self._last_lines) > len(self._last_lines):
                self._separator = separator
                return
        raise TraceguardError(
            f"{self.name} is not a VCD, FST or GHW file, nor a CSV with commas, semicolons or tabs between "
            "its columns."
        )

    @cached_property
    def usual_width(self) -> int:
        """How many cells a row of samples fills."""
        rows = (line.split(self._separator) for line in self._last_lines)
        widths = sorted(sum(bool(cell.strip(' "')) for cell in row) for row in rows)
        return widths[len(widths) // 2]

    def top(self) -> Iterator[tuple[int, Row]]:
        """Yield the line number and the cells of the first rows that are not blank."""
        with self._rows(0) as rows:
            for line, row in enumerate(islice(rows, MOST_ROWS_ABOVE), 1):
                if any(cells := [cell.strip() for cell in row]):
                    yield line, cells

    def row_after(self, line: int) -> tuple[int, Row]:
        return next(((n, cells) for n, cells in self.top() if n > line), (line, []))

    def radix_row(self, headings: Row, line: int) -> tuple[Row, int]:
        """What a row `Radix - HEX,...` says of each column, and the last line above the data."""
        following, row = self.row_after(line)
        if not any(cell.lower().startswith("radix") for cell in row):
            return [], line
        cells = zip_longest(headings, row, fillvalue="")
        return [cell.rpartition("-")[2].strip() for heading, cell in cells if heading], following

    def columns(self, headings: Row, after_line: int) -> list[Column]:
        """The columns that have a heading."""
        width = max(place for place, heading in enumerate(headings) if heading) + 1
        texts: list[list[str]] = [[] for _ in range(width)]
        lines = []
        for own_lines, rows in self._batches(width, after_line):
            cells: Row = reduce(iconcat, rows, [])
            stride = len(rows[0])
            for place, text in enumerate(texts):
                text.append("\n".join(cells[place::stride]))
            lines.append(own_lines)
        if not lines:
            raise TraceguardError(f"{self.name} has a heading but no samples. Did the analyser trigger?")
        line_of_row = np.concatenate(lines)
        columns = [
            Column(self.name, heading, "\n".join([*text, ""]).encode(), line_of_row)
            for heading, text in zip(headings, texts, strict=False)
            if heading
        ]
        if self._lacks_line_end and not self.truncation and columns[-1].ends_in_a_stub:
            self.truncation = f"line {line_of_row[-1]} stops in the middle of a value"
            return [column.without_last_row() for column in columns]
        return columns

    def _batches(self, width: int, line: int) -> Iterator[tuple[np.ndarray, Sequence[Row]]]:
        """Yield the rows of samples in batches of equally long rows, with their line numbers."""
        with self._rows(line) as reader:
            while rows := list(islice(reader, max(16, CELLS_AT_ONCE // width))):
                lines = np.arange(line + 1, line + 1 + len(rows))
                line += len(rows)
                if not _are_regular(rows, width):
                    kept = [n for n, row in enumerate(rows) if self._is_sample(row, width, int(lines[n]))]
                    lines, rows = lines[kept], [rows[n][:width] for n in kept]
                if rows:
                    yield lines, rows

    def _is_sample(self, row: Row, width: int, line: int) -> bool:
        if not "".join(row).strip() or row[0].startswith(_COMMENTS):
            return False
        if len(row) >= width and not "".join(row[width:]).strip():
            return True
        if len(row) < width and self._lacks_line_end and line == len(self.data.splitlines()):
            self.truncation = f"line {line} stops after {counted(len(row), 'cell')} of {width}"
            return False
        raise TraceguardError(
            f"{self.name}:{line}: this row has {counted(len(row), 'cell')}, and the heading has {width}. "
            "Remove it if it is no sample, or export the capture again."
        )

    @contextmanager
    def _rows(self, after_line: int) -> Iterator[Iterator[Row]]:
        text = io.TextIOWrapper(io.BytesIO(self.data), "utf-8-sig", errors="replace", newline="")
        reader = csv.reader(text, delimiter=self._separator, skipinitialspace=True)
        try:
            yield islice(reader, after_line, None)
        except csv.Error as error:
            raise TraceguardError(f"{self.name}:{reader.line_num}: {error}. Is a quote left open?") from None


def _are_regular(rows: Sequence[Row], width: int) -> bool:
    lengths = set(map(len, rows))
    if len(lengths) > 1 or min(lengths) < width or not all(map(any, rows)):
        return False
    return lengths == {width} or not any(any(row[width:]) for row in rows)
