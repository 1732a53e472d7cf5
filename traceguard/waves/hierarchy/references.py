"""Take all the distinct references of a large file apart at once: inner levels, name and range."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from traceguard.kernels.texts import ABSENT, Texts, TextTable
from traceguard.waves.hierarchy.declarations import Column
from traceguard.waves.hierarchy.paths import BETWEEN_LEVELS, last_level_start, mark_levels, without_ranges
from traceguard.waves.hierarchy.patterns import NamePatterns, patterns_of


class References:
    """Each column has a row for each reference in the table."""

    def __init__(self, table: TextTable) -> None:
        self._table = table
        patterns, self._pattern_of = patterns_of(table)
        self._names = without_ranges(patterns.lines("latin-1"))  # a letter for each byte, to measure them
        names = self._names.encode("latin-1").decode(errors="replace")
        lines = mark_levels(names.replace(" [", "["))
        self._paths = lines.split("\n") if BETWEEN_LEVELS in lines else []
        if self._paths:
            lines = "\n".join(path.rpartition(BETWEEN_LEVELS)[2] for path in self._paths)
        self.name_patterns = NamePatterns(table, self._pattern_of, lines)

    def inner_paths(self) -> tuple[str, Column]:
        """The distinct `a/b` of names such as `a/b/c`, as lines, and each reference's line, or ABSENT."""
        if not self._paths:
            return "", np.full(len(self._table), ABSENT, np.int32)
        both = zip(self._names.split("\n"), self._paths, strict=True)
        starts = [last_level_start(name) if BETWEEN_LEVELS in path else 1 for name, path in both]
        paths, lengths = TextTable(), np.array(starts, np.int32)[self._pattern_of] - 1
        path_of = paths.number(self._beginnings(lengths))
        return paths.lines().replace(" [", "["), np.where(lengths, path_of, ABSENT)

    def names(self) -> Column:
        """Equal for references that differ only in their ranges."""
        if np.array_equal(self._without_ranges.ends, self._table.texts.ends):
            return np.arange(len(self._table), dtype=np.int32)
        return TextTable().number(self._without_ranges)

    def ranges(self) -> Column:
        """Equal for references whose ranges are read alike, which depends on an escape too."""
        texts = self._table.texts
        is_escaped = texts.array.take(texts.starts) == ord("\\")
        numbers = 2 * TextTable().number(texts._replace(starts=self._without_ranges.ends))
        numbers += is_escaped
        return numbers

    @cached_property
    def _without_ranges(self) -> Texts:
        _, starts, ends = Texts.split(self._names.encode("latin-1"))
        return self._beginnings((ends - starts).take(self._pattern_of))

    def _beginnings(self, lengths: Column) -> Texts:
        texts = self._table.texts
        return texts._replace(ends=texts.starts + lengths)
