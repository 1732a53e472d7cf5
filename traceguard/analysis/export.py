"""Write part of a trace as a CSV with a row per cycle, or as a VCD. traceguard reads both back."""

from __future__ import annotations

import csv
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple, TextIO, TypeAlias

import numpy as np

from traceguard.binding.clocks import ClockNames
from traceguard.binding.conventions import conventions_of
from traceguard.errors import TraceguardError
from traceguard.options import Options
from traceguard.text import listed, no_formula
from traceguard.waves.changes import Block
from traceguard.waves.hierarchy.paths import Scope, enclosing
from traceguard.waves.hierarchy.signals import Hierarchy, Signal
from traceguard.waves.logic import Logic, numbers
from traceguard.waves.sampling import EVERY_SAMPLE, Clock, Span, Timeline
from traceguard.waves.source import Progress, Source, Timescale
from traceguard.waves.trace import find_clock
from traceguard.waves.values import as_texts, unpacked_text

_ROWS_AT_ONCE = 1 << 12
ANALYSERS_MARKS = ("_TRIGGER", "_WINDOW", "_GAP", "_SAMPLE")

Event: TypeAlias = tuple[int, Any, Any]  # a time, a variable of the writer, and its new value


class Excerpt(NamedTuple):
    """Some signals of a trace, over a range of time."""

    source: Source
    signals: Sequence[Signal]
    start: int | str | None = None
    end: int | str | None = None
    progress: Progress | None = None
    accepts_guesses: bool = False  # as to the radix

    def blocks(self, timeline: Timeline) -> Iterator[Block]:
        """The blocks in the range. The timeline sees the earlier ones too, so cycles keep their numbers."""
        span = Span(self.start, self.end, self.source.timescale)
        self.source.require_exact(() if self.accepts_guesses else self.signals)
        clocks = [signal for clock in timeline.cycles for signal in clock.signals]
        for block in span.clip(self.source.blocks([*self.signals, *clocks], self.progress), timeline):
            for at in range(0, len(block.times), _ROWS_AT_ONCE):
                yield block.between(at, min(at + _ROWS_AT_ONCE, len(block.times)))


def choose_signals(hierarchy: Hierarchy, names: Sequence[str], scope: Scope) -> list[Signal]:
    """The signals with these paths, ends of paths, or patterns with `*` and `?`. By default, all."""
    is_search = not names or any(map(_is_pattern, names))  # which takes seconds in a large design
    inside = [signal for signal in hierarchy.signals_within(scope) if signal.width] if is_search else []
    chosen = [] if names else [signal for signal in inside if signal.name not in ANALYSERS_MARKS]
    for name in names:
        if not _is_pattern(name):
            chosen.append(hierarchy.find(name, scope))
            continue
        pattern = name.replace("[", "[[]")
        fitting = [s for s in inside if fnmatchcase(s.path, pattern) or fnmatchcase(s.name, pattern)]
        if not fitting:
            raise TraceguardError(f"No signal matches {name!r}. `traceguard list --signals` shows them all.")
        chosen += fitting
    return list(dict.fromkeys(chosen))


def _is_pattern(name: str) -> bool:
    return "*" in name or "?" in name


def choose_clock(source: Source, name: str | None, signals: Sequence[Signal], scope: Scope) -> Clock:
    """The clock that is named, or else the only one in the nearest scope that has any."""
    if name or source.one_step_per_cycle:
        return find_clock(source, name, scope)
    clocks = ClockNames(source.hierarchy, conventions_of(Options()))
    nearest: dict[tuple[int, ...], Signal] = {}
    for own in dict.fromkeys(signal.scope for signal in signals):
        outwards = map(clocks.at, enclosing([own]))
        for clock in next(filter(None, outwards), []):
            nearest.setdefault(clock.wires, clock)
    if len(nearest) != 1:
        found = f"could be {listed((s.path for s in nearest.values()), 'or')}" if nearest else "was not found"
        raise TraceguardError(f"A CSV has a row per cycle, and the clock {found}. Name it with --clock.")
    return Clock("posedge", tuple(nearest.values()))


def write_csv(excerpt: Excerpt, clock: Clock, file: TextIO) -> None:
    clock_wires = {signal.wires for signal in clock.signals}
    signals = [signal for signal in excerpt.signals if signal.wires not in clock_wires]
    timescale = excerpt.source.timescale
    writer = csv.writer(file, lineterminator="\n")
    time_heading = f"time [{timescale.unit}]" if timescale else "time"
    headings = [no_formula(signal.path + declared_range(signal)) for signal in signals]
    writer.writerow(["cycle", time_heading, "segment", *headings])
    timeline, segment, rows = Timeline([clock]), 0, 0
    for block in excerpt.blocks(timeline):
        edges = timeline.advance(block)[clock]
        segment += block.starts_segment and rows > 0
        cycles = range(edges.first_cycle, edges.first_cycle + len(edges))
        times = [time * (timescale.number if timescale else 1) for time in edges.times().tolist()]
        cells = [_cells(signal, edges.sample(block[signal])) for signal in signals] if len(edges) else []
        writer.writerows(zip(cycles, times, [segment] * len(edges), *cells, strict=True))
        rows += len(edges)
    if not rows:
        raise TraceguardError(f"{clock.name} never ticks there, so there is no cycle to write. See --clock.")


def _cells(signal: Signal, values: Logic) -> list[str]:
    """A signal's CSV cells. With `0x`, no spreadsheet takes `1e5` for a number, and no reader guesses."""
    if signal.is_text:
        texts = [unpacked_text(values, row) for row in range(len(values))]
        return texts if signal.kind == "real" else [no_formula(text) for text in texts]
    prefix = "0x" if signal.width > 1 else ""
    return [prefix + text.lower() for text in as_texts(values)]


def write_vcd(excerpt: Excerpt, file: TextIO) -> None:
    Dump(excerpt.source, excerpt.signals, file).write([excerpt])


def declared_range(signal: Signal) -> str:
    return "" if signal.is_text or signal.width == 1 else f"[{signal.left}:{signal.right}]"


class Dump:
    """Writes a VCD. A capture has no clock, so it gets the form of an ILA's VCD: a tick for each sample."""

    def __init__(self, source: Source, signals: Sequence[Signal], file: TextIO) -> None:
        self._source, self._signals, self._file = source, signals, file
        self._variables: dict[tuple[int, ...], tuple[Signal, Any]] = {}
        self._window = 0

    def write(self, excerpts: Sequence[Excerpt]) -> None:
        """Write the excerpts in order. Between one and the next, every signal keeps its value."""
        is_open = False
        for excerpt in excerpts:
            timeline = Timeline([EVERY_SAMPLE])
            for place, block in enumerate(excerpt.blocks(timeline)):
                first_cycle = timeline.advance(block)[EVERY_SAMPLE].first_cycle
                cycles = range(first_cycle, first_cycle + len(block.times))
                times = self._times(block, cycles)
                # In mid-simulation, an edge in the first timestamp needs the values from before it.
                has_past = first_cycle > 0 and not (self._source.one_step_per_cycle or block.starts_segment)
                start = times[0] - has_past
                if not is_open:
                    self._open(start)
                elif block.starts_segment:
                    self._interrupt(times[0])
                is_open = True
                events = [*self._marks(cycles, times), *self._changes(block, times, None if place else start)]
                for time, variable, value in sorted(events, key=lambda event: event[0]):
                    self._writer.change(variable, time, value)
        self._close(times[-1])

    def _times(self, block: Block, cycles: range) -> list[int]:
        return list(cycles if self._source.one_step_per_cycle else block.times.tolist())

    def _timescale(self) -> Timescale | None:
        return None if self._source.one_step_per_cycle else self._source.timescale

    def _origin(self) -> str:
        return "traceguard, from a pin analyser" if self._source.is_pin_capture else "traceguard"

    def _levels(self, signal: Signal) -> list[str]:
        """A signal's scopes and name, as any reader of VCD takes them."""
        return ["_".join(level.split()) for level in (*(signal.scope or ["top"]), signal.name)]

    def _open(self, start: int) -> None:
        from vcd import VCDWriter

        timescale = str(self._timescale() or "1ps")
        self._writer = VCDWriter(self._file, timescale, date="", version=self._origin(), init_timestamp=start)
        for levels, signal in {(*self._levels(s), declared_range(s)): s for s in self._signals}.items():
            self._register(levels[:-2], " ".join(levels[-2:]).rstrip(), signal)
        if self._source.one_step_per_cycle:
            self._trigger_mark, self._window_mark = map(self._register_mark, ANALYSERS_MARKS[:2])

    def _register(self, scope: Scope, name: str, signal: Signal) -> None:
        if signal.wires in self._variables:
            self._writer.register_alias(scope, name, self._variables[signal.wires][1])
            return
        kind = "parameter" if signal.kind == "parameter" else "integer" if signal.signed else "wire"
        size = 1 if signal.is_text else signal.width
        variable = self._writer.register_var(scope, name, "string" if signal.is_text else kind, size)
        self._variables[signal.wires] = signal, variable

    def _register_mark(self, name: str) -> Any:
        return self._writer.register_var(["capture"], name, "reg", 1, 0)

    def _interrupt(self, time: int) -> None:
        if self._source.one_step_per_cycle:
            self._window ^= 1
            self._writer.change(self._window_mark, time, self._window)
        else:
            self._writer.dump_off(time)
            self._writer.dump_on(time)

    def _marks(self, cycles: range, times: list[int]) -> Iterator[Event]:
        """The changes of what the source has no signal for."""
        if windows := self._source.windows:
            for cycle, time in zip(cycles, times, strict=True):
                yield time, self._trigger_mark, int(windows.position(cycle).from_trigger == 0)

    def _changes(self, block: Block, times: list[int], start: int | None) -> Iterator[Event]:
        """The changes in a block. With a `start`, the values from before the block are written there."""
        for signal, variable in self._variables.values():
            steps, values = block[signal]
            before, *later = _values(signal, values)
            if start is not None:
                yield start, variable, before
            for step, value in zip(steps.tolist(), later, strict=True):
                yield times[step], variable, value

    def _close(self, time: int) -> None:
        self._writer.close(time)


def _values(signal: Signal, values: Logic) -> list[Any]:
    if signal.is_text:
        return [unpacked_text(values, row) for row in range(len(values))]
    cells: list[Any] = numbers(values.value).tolist()
    for row in np.flatnonzero(values.is_unknown()).tolist():
        cells[row] = values.text(row)
    return cells
