"""Write a slice so that names and times read back as they were, with marks for the violation."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TextIO

from traceguard.analysis.export import Dump, Event
from traceguard.checks.observations import Violation
from traceguard.text import printable
from traceguard.waves.changes import Block
from traceguard.waves.hierarchy.signals import Signal
from traceguard.waves.source import Source, Timescale

SCOPE = "traceguard"
PREFIX = "tg_"  # so that no bare name in a user's rules can come to mean one of these


class Mark(NamedTuple):
    name: str
    kind: str  # as a VCD declares it
    changes: list[tuple[int, int | str]]

    @property
    def width(self) -> int:
        return 64 if self.kind == "integer" else 1

    @property
    def path(self) -> str:
        return f"{SCOPE}.{self.name}"


def marks_of(violation: Violation, has_clock: bool) -> list[Mark]:
    """A clock's edge samples what stood before it, so there a cycle's values start at the edge before."""
    waveform, length = violation.waveform, violation.cycle_length
    edges = dict(zip(waveform.cycles, waveform.times, strict=True)) if waveform else {}

    def span(cycle: int, time: int) -> tuple[int, int]:
        if has_clock:
            return edges.get(cycle - 1, max(0, time - length)), time
        return time, edges.get(cycle + 1, time + length)

    def pulse(name: str, cycle: int, time: int) -> Mark:
        end = span(violation.cycle, violation.time)[1] + has_clock  # the failing edge itself is inside
        return Mark(PREFIX + name, "wire", [(0, 0), (span(cycle, time)[0], 1), (end, 0)])

    def series(name: str, kind: str, values: Sequence[int | str]) -> Mark:
        unknown = "?" if kind == "string" else "x"
        changes: dict[int, int | str] = {0: unknown}
        for (cycle, time), value in zip(edges.items(), values, strict=True):
            start, end = span(cycle, time)
            changes |= {start: value, end: unknown}
        return Mark(PREFIX + name, kind, sorted(changes.items()))

    marks = [pulse("violation", violation.cycle, violation.time), pulse("attempt", *violation.began)]
    if waveform:
        marks.append(series("cycle", "integer", waveform.cycles))
    if waveform and "arc" in violation.details:
        marks += [series(row.label, "string", row.cells) for row in waveform.rows if row.is_text]
    return marks


def left_out(start: int, end: int) -> Mark:
    return Mark(f"{PREFIX}left_out", "wire", [(0, 0), (start, 1), (end, 0)])


class TooLargeError(Exception):
    pass


def levels_in_slice(signal: Signal) -> list[str]:
    """As the source spells them, since the user's options may."""
    path = printable(" ".join(signal.path.split())).replace("$end", "_end").replace(" $var", " _var")
    levels = path.split(".")
    return levels if all(level and level == level.strip() for level in levels) else [path or "_"]


class SliceDump(Dump):
    def __init__(
        self, source: Source, signals: Sequence[Signal], file: TextIO, marks: Sequence[Mark], room: int
    ) -> None:
        super().__init__(source, signals, file)
        self._added = marks
        self._room = room  # in bytes
        self._samples = 0

    def _times(self, block: Block, cycles: range) -> list[int]:
        return list(block.times.tolist())

    def _timescale(self) -> Timescale | None:
        return self._source.timescale

    def _origin(self) -> str:
        return super()._origin().replace("traceguard", "traceguard, a slice") + (
            "" if self._source.timescale else ", untimed"
        )

    def _levels(self, signal: Signal) -> list[str]:
        """pyvcd wants a scope for every signal. One without a name, as Verilator writes, adds no level."""
        levels = levels_in_slice(signal)
        return levels if len(levels) > 1 else ["", *levels]

    def _open(self, start: int) -> None:
        super()._open(start)
        if self._source.one_step_per_cycle:
            self._sample_mark = self._register_mark("_SAMPLE")
        events = []
        for mark in self._added:
            variable = self._writer.register_var([SCOPE], mark.name, mark.kind, mark.width)
            for time, value in mark.changes:
                text = printable("_".join(value.split())) if isinstance(value, str) else value
                events.append((max(time, start), variable, text))
        self._due = deque[Event](sorted(events, key=lambda event: event[0]))

    def _interrupt(self, time: int) -> None:
        self._write_marks_before(time)
        super()._interrupt(time)

    def _marks(self, cycles: range, times: list[int]) -> Iterator[Event]:
        self._check_size()
        yield from super()._marks(cycles, times)
        for time in times if self._source.one_step_per_cycle else ():
            self._samples += 1
            yield time, self._sample_mark, self._samples % 2
        while self._due and self._due[0][0] <= times[-1]:
            yield self._due.popleft()

    def _close(self, time: int) -> None:
        """A viewer draws nothing of the last timestamp, which may be the failing one."""
        self._write_marks_before(time + 2)
        super()._close(time + 1)
        self._check_size()

    def _check_size(self) -> None:
        if self._file.tell() > self._room:
            raise TooLargeError

    def _write_marks_before(self, stop: int) -> None:
        while self._due and self._due[0][0] < stop:
            time, variable, value = self._due.popleft()
            self._writer.change(variable, time, value)
