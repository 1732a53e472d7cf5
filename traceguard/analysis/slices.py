"""Write a small part of a trace that fails as the whole does, with marks for the violation.

How much a verdict needs is hard to foresee: a burst's address, ten failures for a race, a transfer that
tells a real pair from a false one. So each try is written and checked, and the next reaches further.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple, TextIO

from traceguard.analysis.export import ANALYSERS_MARKS, Dump, Event, Excerpt
from traceguard.binding.evidence import Evidence
from traceguard.checks.observations import Violation
from traceguard.errors import TraceguardError
from traceguard.options import Options
from traceguard.pipeline import Pipeline, check_source
from traceguard.results.result import TraceResult
from traceguard.text import printable
from traceguard.waves.changes import Block
from traceguard.waves.formats import open_source
from traceguard.waves.hierarchy.paths import Scope, shared_depth
from traceguard.waves.hierarchy.signals import Signal
from traceguard.waves.sampling import Span, Timeline
from traceguard.waves.source import Source, Timescale

SCOPE = "traceguard"
PREFIX = "tg_"  # so that no bare name in a user's rules can come to mean one of these
REACH = 32  # cycles before the attempt and after the failure, at first
_GROWTH = 8
_SHORT = 1000  # cycles, up to which a slice has room for signals that the rule does not read
_MOST_BYSTANDERS = 1000
_WIDEST = 1024  # of those, in bits
_ROOM_FOR_BYSTANDERS = 1 << 20
MOST_BYTES = 32 << 20
_RESET_CYCLES = 4


class Mark(NamedTuple):
    """A signal that a slice adds to point out the violation."""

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
    """The marks for the failing cycle, its attempt, the cycle numbers, and a machine's states."""
    waveform, length = violation.waveform, violation.cycle_length
    edges = dict(zip(waveform.cycles, waveform.times, strict=True)) if waveform else {}

    def span(cycle: int, time: int) -> tuple[int, int]:
        if has_clock:  # an edge samples what stood before it, so a cycle's values start at the edge before
            return edges.get(cycle - 1, max(0, time - length)), time
        return time, edges.get(cycle + 1, time + length)

    def series(name: str, kind: str, values: Sequence[int | str]) -> Mark:
        unknown = "?" if kind == "string" else "x"
        changes: dict[int, int | str] = {0: unknown}
        for (cycle, time), value in zip(edges.items(), values, strict=True):
            start, end = span(cycle, time)
            changes |= {start: value, end: unknown}
        return Mark(PREFIX + name, kind, sorted(changes.items()))

    start, end = span(violation.cycle, violation.time)
    end += has_clock  # the failing edge itself is inside
    marks = [_pulse("violation", start, end), _pulse("attempt", span(*violation.began)[0], end)]
    if waveform:
        marks.append(series("cycle", "integer", waveform.cycles))
    if waveform and "arc" in violation.details:
        marks += [series(row.label, "string", row.cells) for row in waveform.rows if row.is_text]
    return marks


def _pulse(name: str, start: int, end: int) -> Mark:
    return Mark(PREFIX + name, "wire", [(0, 0), (start, 1), (end, 0)])


class TooLargeError(Exception):
    """A slice has outgrown its room."""


def levels_in_slice(signal: Signal) -> list[str]:
    """A signal's scopes and name as the source spells them, since the user's options may too."""
    path = printable(" ".join(signal.path.split())).replace("$end", "_end").replace(" $var", " _var")
    levels = path.split(".")
    return levels if all(level and level == level.strip() for level in levels) else [path or "_"]


class SliceDump(Dump):
    """Writes a slice with its marks, so that names and times read back as they were."""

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
        origin = super()._origin().replace("traceguard", "traceguard, a slice")
        return origin if self._source.timescale else f"{origin}, untimed"

    def _levels(self, signal: Signal) -> list[str]:
        """A signal's levels, in a nameless scope if it has none: pyvcd wants one, and it adds no level."""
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
        """End a tick late, since a viewer draws nothing of the last timestamp, which may be the failure."""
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


class _Interval(NamedTuple):
    start: int
    end: int


class Slice(NamedTuple):
    """A small VCD around a violation."""

    file: Path
    violation: Violation
    shown: list[Signal]
    marks: list[Mark]
    cursor: int  # where the values are those that were judged
    cycle_length: int
    is_faithful: bool  # checking it gives the same violation


def make_slice(result: TraceResult, options: Options, folder: Path) -> Slice:
    """The slice for a trace's first finding, in a scratch folder."""
    return _SliceSearch(result, options).run(folder / "slice.vcd")


class _SliceSearch:
    def __init__(self, result: TraceResult, options: Options) -> None:
        assert result.first_finding
        self._result, self._violation, self._options = result, result.first_finding, options
        self._source = source = open_source(result.file).for_clock(options.clock)
        self._interfaces = result.interfaces_of(self._violation)
        self._shown = self._signals_of(self._violation)
        self._cycle = self._violation.cycle_length
        are_clocked = all(found.clock_name for found in self._interfaces)
        self._has_clock = are_clocked and not source.one_step_per_cycle
        self._too_large: list[Sequence[Signal]] = []
        checked = Span(options.start, options.end, source.timescale)
        self._checked = _Interval(checked.start, checked.end)

    def run(self, path: Path) -> Slice:
        """Write the first faithful slice. If none is small enough, a short one is still worth looking at."""
        for signals, spans in self._recipes():
            try:
                piece = self._try(signals, spans, path)
            except TooLargeError:
                self._too_large.append(signals)
                continue
            if piece.is_faithful:
                return piece
        start = max(self._checked.start, self._violation.time - REACH * self._cycle)
        try:
            return self._try(self._own, [self._span(REACH)._replace(start=start)], path)
        except TooLargeError:
            raise TraceguardError("even a few cycles of its signals are too large.") from None

    def _signals_of(self, violation: Violation) -> list[Signal]:
        """The clock, the reset and what the rule reads, in the order in which to show them."""
        labels = violation.waveform.labels.values() if violation.waveform else ()
        interfaces = self._interfaces
        clocks = [s for found in interfaces if found.clock and found.clock_name for s in found.clock.signals]
        resets = [s for found in interfaces for s in found.reset_wires]
        wires = sorted((s for found in interfaces for s in found.wires), key=lambda s: s.name not in labels)
        return list(dict.fromkeys([*clocks, *resets, *wires] or self._result.check_of(violation).signals))

    def _recipes(self) -> Iterator[tuple[list[Signal], list[_Interval]]]:
        """The signals and spans of each try, from the smallest on."""
        reach, lead = REACH, self._violation.cycle - self._violation.start_cycle
        while True:
            span = self._span(reach)
            for signals in self._choices(is_short=lead + reach <= _SHORT):
                yield signals, [span]
                if reach > REACH and (reset := self._reset) and reset.end < span.start - 1:
                    yield signals, [reset, span]
            if reach > max(self._result.cycles.values(), default=0):
                break
            reach *= _GROWTH
        for signals in (self._needed, self._all):
            if self._needed not in self._too_large:
                yield signals, [self._checked]

    def _choices(self, is_short: bool) -> Iterator[list[Signal]]:
        """The sets of signals to try. One that has proved too large is not tried again."""
        if is_short and self._roomy not in self._too_large:
            yield self._roomy
            if self._roomy not in self._too_large:
                return
        if self._own not in self._too_large:
            yield self._own
        if self._needed != self._own and self._needed not in self._too_large:
            yield self._needed

    def _span(self, reach: int) -> _Interval:
        violation, ticks = self._violation, reach * self._cycle
        began = violation.start_time
        if violation.stalled_since and violation.cycle - violation.stalled_since.cycle <= _SHORT:
            began = min(began, violation.stalled_since.time)
        start, end = self._checked
        return _Interval(max(began - ticks, start), min(violation.time + ticks, end))

    def _try(self, signals: Sequence[Signal], spans: Sequence[_Interval], path: Path) -> Slice:
        marks = marks_of(self._violation, self._has_clock)
        if len(spans) > 1:
            marks.append(_pulse("left_out", spans[0].end, spans[1].start))
        excerpts = [Excerpt(self._source, signals, *span, accepts_guesses=True) for span in spans]
        is_roomy = signals is self._roomy and self._roomy != self._needed
        with path.open("w", encoding="utf-8", newline="") as file:
            room = _ROOM_FOR_BYSTANDERS if is_roomy else MOST_BYTES
            SliceDump(self._source, signals, file, marks, room).write(excerpts)
        source = open_source(path)
        source.name = self._result.file  # which a waiver may go by
        again = check_source(source, self._options)
        is_faithful = not again.error and _identity(again) == _identity(self._result)
        cursor = self._violation.time - self._has_clock
        return Slice(path, self._violation, self._shown, marks, cursor, self._cycle, is_faithful)

    @cached_property
    def _all(self) -> list[Signal]:
        """The trace's signals, without those that an analyser or an earlier slice added."""
        return [
            signal
            for signal in self._source.hierarchy.signals
            if signal.width
            and not (self._source.one_step_per_cycle and signal.name in ANALYSERS_MARKS)
            and not (signal.scope == (SCOPE,) and signal.name.startswith(PREFIX))
        ]

    @cached_property
    def _own(self) -> list[Signal]:
        """The signals of the violation, which are enough if the options ask for nothing else."""
        return self._with_aliases(self._shown)

    @cached_property
    def _needed(self) -> list[Signal]:
        plan = Pipeline(self._source, self._options).plan(Evidence())
        return self._with_aliases([*self._shown, *plan.signals])

    @cached_property
    def _roomy(self) -> list[Signal]:
        """The needed signals, and those nearest to the failure, where its cause is likely to be."""
        home = self._shown[-1].scope if self._shown else ()

        @cache
        def distance(scope: Scope) -> tuple[int, int]:
            return -shared_depth([scope, home]), len(scope)

        # A real is written as a string, which discovery could take for payload.
        modest = [signal for signal in self._all if signal.kind == "string" or signal.width <= _WIDEST]
        exact = [signal for signal in modest if signal.kind != "real" and not self._source.ambiguity(signal)]
        nearest = sorted(exact, key=lambda signal: distance(signal.scope))[:_MOST_BYSTANDERS]
        chosen = {*self._needed, *nearest}
        return [signal for signal in self._all if signal in chosen]

    def _with_aliases(self, signals: Sequence[Signal]) -> list[Signal]:
        wires = {wire for signal in signals for wire in signal.wires}
        return [signal for signal in self._all if wires.intersection(signal.wires)]

    @cached_property
    def _reset(self) -> _Interval | None:
        """The end of the last reset. Only after one is a response with no request a fault."""
        resets = [line for each in self._interfaces for line in each.resets]
        resets += [line for each in self._result.machines for line in each.resets]
        lines = list(dict.fromkeys(signal for line in resets for signal in line.signal.expr.signals))
        if not lines or self._source.one_step_per_cycle:
            return None
        released = 0
        before = Excerpt(self._source, lines, self._checked.start, self._violation.start_time)
        for block in before.blocks(Timeline([])):
            moves = [block[line].steps[-1] for line in lines if len(block[line].steps)]
            released = int(block.times[max(moves)]) if moves else released
        start = max(released - _RESET_CYCLES * self._cycle, self._checked.start)
        return _Interval(start, released + self._cycle) if released else None


def _identity(result: TraceResult) -> tuple[object, ...] | None:
    """What a slice must reproduce. Cycles are left out, since a slice counts them from its own start."""
    if (violation := result.first_finding) is None:
        return None
    details = violation.details
    story = [details.get(key) for key in ("arc", "state", "expected", "actual")] if "arc" in details else []
    times = violation.time, violation.start_time
    return result.verdict, violation.rule, violation.interface, times, violation.blame, story
