"""Choose among very many names by their patterns, with no Python work for each name."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from traceguard.kernels import Bytes, Indexes, Ints, kernel
from traceguard.kernels.texts import TextTable, lines_with
from traceguard.waves.hierarchy.declarations import Column, Rows
from traceguard.waves.hierarchy.paths import PATTERN_OMITS, last_word, name_pattern
from traceguard.waves.hierarchy.signals import NameFilter
from traceguard.waves.logic import Mask

FEW_PER_PATTERN = 100

_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)


def patterns_of(names: TextTable) -> tuple[TextTable, Column]:
    """The distinct patterns of some names, and the pattern of each name.

    A *pattern* is a name with 0 for every digit. Even a netlist has few, so Python can look at each.
    """
    texts, patterns = names.texts, TextTable()
    return patterns, patterns.number(texts._replace(buffer=texts.buffer.translate(_DIGITS_AS_ZERO)))


class NamePatterns:
    """The distinct patterns of some names, which are given as lines. `pattern_of` has each name's line."""

    def __init__(self, names: TextTable, pattern_of: Column, lines: str) -> None:
        self.names, self.pattern_of, self._lines = names, pattern_of, lines
        letters = lines.encode("ascii", "replace")  # a byte for each letter
        self._lower_letters = letters.lower()
        line_ends = np.flatnonzero(np.frombuffer(letters, np.uint8) == ord("\n"))
        self._bounds = np.append(0, line_ends + 1).astype(np.int32)
        self._mentions: dict[str, Rows | slice] = {"": slice(None)}

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def of(self, patterns: Rows) -> list[str]:
        spans = zip(self._bounds[patterns].tolist(), self._bounds[patterns + 1].tolist(), strict=True)
        return [self._lines[start:end].strip().rstrip(PATTERN_OMITS) for start, end in spans]

    def mentioning(self, word: str) -> Rows | slice:
        """The patterns that hold a word in any letter case, and perhaps some more."""
        if word not in self._mentions:
            wanted = word.encode("ascii", "replace").lower()
            self._mentions[word] = lines_with(wanted, self._lower_letters, self._bounds)
        return self._mentions[word]


class Choice:
    """A superset of the names that pass a filter. The test may be slow, so it waits until a name turns up."""

    def __init__(self, name_patterns: NamePatterns, name_filter: NameFilter) -> None:
        self._patterns, self._is_wanted, self._names = name_patterns, name_filter.test, name_filter.names
        self._may_fit = np.zeros(len(name_patterns), bool)
        for word in name_filter.words:
            self._may_fit[name_patterns.mentioning(word)] = True
        self._is_untested = self._may_fit & bool(name_filter.test)

    @property
    def name_patterns(self) -> list[str]:
        """The patterns of the chosen names, and perhaps some more."""
        return self._patterns.of(np.flatnonzero(self._may_fit))

    def rows(self, name_of: Column, starts: Rows, stops: Rows) -> Rows:
        """The rows of `name_of` that hold chosen names, from each start to its stop."""
        if not self._may_fit.any():
            return starts[:0]
        found, turned_up = np.empty((stops - starts).sum(), np.intp), np.zeros(len(self._may_fit), bool)
        patterns = self._patterns.pattern_of, self._may_fit.view(np.uint8), turned_up.view(np.uint8)
        count = _find_rows(starts, stops, len(starts), name_of, *patterns, found)
        if self._is_wanted and len(untested := np.flatnonzero(turned_up & self._is_untested)):
            self._may_fit[untested] = [bool(self._is_wanted(name)) for name in self._patterns.of(untested)]
            self._is_untested[untested] = False
            return self.rows(name_of, starts, stops)  # once more, without those that failed
        found = found[:count]
        return found[self._may_be_named[name_of[found]]] if self._names else found

    @cached_property
    def _may_be_named(self) -> Mask:
        """Which names may be the filter's `names`. Where a pattern fits many, the word itself decides."""
        name_patterns = self._patterns
        is_crowded = np.bincount(name_patterns.pattern_of, minlength=len(name_patterns)) > FEW_PER_PATTERN
        crowded = set(name_patterns.of(np.flatnonzero(is_crowded)))
        may_be = ~is_crowded[name_patterns.pattern_of]
        for word in {last_word(name) for name in self._names if name_pattern(name) in crowded}:
            may_be[name_patterns.names.with_word(word) if word else slice(None)] = True
        return may_be


@kernel
def _find_rows(
    starts: Ints,
    stops: Ints,
    stretches: int,
    name_of: Indexes,
    pattern_of: Indexes,
    may_fit: Bytes,
    turned_up: Bytes,
    found: Ints,
) -> int:
    count = 0
    for stretch in range(stretches):
        for row in range(starts[stretch], stops[stretch]):
            pattern = pattern_of[name_of[row]]
            if may_fit[pattern]:
                found[count], turned_up[pattern] = row, 1
                count += 1
    return count
