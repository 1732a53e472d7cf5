"""Write part of a trace as a CSV with a row per cycle, or as a VCD. traceguard reads both back."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple, TextIO

import numpy as np

from traceguard.binding.clocks import ClockNames
from traceguard.errors import TraceguardError, listed
from traceguard.waves.changes import Block
from traceguard.waves.logic import Logic, numbers
from traceguard.waves.sampling import EVERY_SAMPLE, Clock, Timeline
from traceguard.waves.signals import Hierarchy, Scope, Signal, within
from traceguard.waves.source import Progress, Source, parse_time
from traceguard.waves.trace import find_clock
from traceguard.waves.values import hexadecimal, unpacked_text

_ROWS_AT_ONCE = 1 << 12
_ANALYSERS_MARKS = ("_TRIGGER", "_WINDOW", "_GAP")


class Excerpt(NamedTuple):
    source: Source
    signals: Sequence[Signal]
    start: str | None = None
    end: str | None = None
    progress: Progress | None = None

    def blocks(self, timeline: Timeline) -> Iterator[Block]:
        """Those in the range. The timeline is told of the earlier ones, so that cycles keep their numbers."""
        timescale, latest = self.source.timescale, np.iinfo(np.int64).max
        start = min(parse_time(self.start or 0, timescale), latest)
        end = min(parse_time(self.end, timescale), latest) if self.end else latest
        self.source.require_exact(self.signals)
        clocks = [signal for clock in timeline.cycles for signal in clock.signals]
        is_empty = True
        for block in self.source.blocks([*self.signals, *clocks], self.progress):
            first, stop = (
                int(np.searchsorted(block.times, start)),
                int(np.searchsorted(block.times, end, "right")),
            )
            if first:
                timeline.advance(block.between(0, first))
            for at in range(first, stop, _ROWS_AT_ONCE):
                is_empty = False
                yield block.between(at, min(at + _ROWS_AT_ONCE, stop))
            if stop < len(block.times):
                break
        if is_empty:
            raise TraceguardError("Nothing lies between --from and --to. `traceguard list` shows the range.")


def choose_signals(hierarchy: Hierarchy, names: Sequence[str], scope: Scope) -> list[Signal]:
    """Each name is a path, the end of one, or a pattern with `*` and `?`. None at all means every signal."""
    inside = [signal for signal in hierarchy.signals if within(signal.scope, scope) and signal.width]
    chosen = [] if names else [signal for signal in inside if signal.name not in _ANALYSERS_MARKS]
    for name in names:
        if "*" not in name and "?" not in name:
            chosen.append(hierarchy.find(name, scope))
            continue
        pattern = name.replace("[", "[[]")
        fitting = [s for s in inside if fnmatchcase(s.path, pattern) or fnmatchcase(s.name, pattern)]
        if not fitting:
            raise TraceguardError(f"No signal matches {name!r}. `traceguard list --signals` shows them all.")
        chosen += fitting
    return list(dict.fromkeys(chosen))


def choose_clock(source: Source, name: str | None, signals: Sequence[Signal], scope: Scope) -> Clock:
    """The one that is named, or else the only one in the nearest scope that has any."""
    if name or source.one_step_per_cycle:
        return find_clock(source, name, scope)
    by_scope = ClockNames(source.hierarchy).by_scope
    nearest: dict[tuple[int, ...], Signal] = {}
    for own in dict.fromkeys(signal.scope for signal in signals):
        outwards = (by_scope.get(own[:depth]) for depth in range(len(own), -1, -1))
        for clock in next(filter(None, outwards), []):
            nearest.setdefault(clock.wires, clock)
    if len(nearest) != 1:
        found = f"could be {listed((s.path for s in nearest.values()), 'or')}" if nearest else "was not found"
        raise TraceguardError(f"A CSV has a row per cycle, and the clock {found}. Name it with --clock.")
    return Clock("posedge", tuple(nearest.values()))


def write_csv(excerpt: Excerpt, clock: Clock, file: TextIO) -> None:
    signals = [
        signal for signal in excerpt.signals if all(signal.wires != own.wires for own in clock.signals)
    ]
    timescale = excerpt.source.timescale
    writer = csv.writer(file, lineterminator="\n")
    time_heading = f"time [{timescale.unit}]" if timescale else "time"
    writer.writerow(["cycle", time_heading, "segment", *(_as_text(s.path + _range(s)) for s in signals)])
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


def _range(signal: Signal) -> str:
    return "" if signal.is_text or signal.width == 1 else f"[{signal.left}:{signal.right}]"


def _as_text(text: str) -> str:
    """A spreadsheet would run it as a formula."""
    return f"'{text}" if re.match(r"\s*[=+@-]", text) else text


def _cells(signal: Signal, values: Logic) -> list[str]:
    """With `0x`, no spreadsheet takes `1e5` for a number, and no reader has to guess."""
    if signal.is_text:
        texts = [unpacked_text(values, row) for row in range(len(values))]
        return texts if signal.kind == "real" else [_as_text(text) for text in texts]
    prefix = "0x" if signal.width > 1 else ""
    cells = list(map(f"{prefix}{{:0{-(-signal.width // 4)}x}}".format, numbers(values.value).tolist()))
    for row in np.flatnonzero(values.is_unknown()).tolist():
        cells[row] = prefix + hexadecimal(values.text(row)).lower()
    return cells


def write_vcd(excerpt: Excerpt, file: TextIO) -> None:
    """A capture has no clock to write, so it gets the form of an ILA's VCD: a tick for each sample."""
    is_capture = excerpt.source.one_step_per_cycle
    timeline = Timeline([EVERY_SAMPLE])
    dump = None
    for block in excerpt.blocks(timeline):
        first_cycle = timeline.advance(block)[EVERY_SAMPLE].first_cycle
        times = np.arange(len(block.times)) + first_cycle if is_capture else block.times
        if dump is None:
            # In mid-simulation, an edge in the first timestamp needs the values from before it.
            has_past = first_cycle > 0 and not is_capture and not block.starts_segment
            dump = _Dump(excerpt, file, int(times[0]) - has_past)
        dump.add(block, times.tolist())
    assert dump
    dump.writer.close(int(times[-1]))


class _Dump:
    def __init__(self, excerpt: Excerpt, file: TextIO, start: int) -> None:
        from vcd import VCDWriter

        self._source, self._start = excerpt.source, start
        timescale = None if self._source.one_step_per_cycle else self._source.timescale
        origin = "traceguard, from a pin analyser" if self._source.is_pin_capture else "traceguard"
        self.writer = VCDWriter(file, str(timescale or "1ps"), date="", version=origin, init_timestamp=start)
        self._variables: dict[tuple[int, ...], tuple[Signal, Any]] = {}
        for signal in excerpt.signals:
            self._register(signal)
        self._window, self._is_empty = 0, True
        self._marks = [
            self.writer.register_var(["capture"], name, "reg", 1, 0)
            for name in _ANALYSERS_MARKS[:2]
            if self._source.one_step_per_cycle
        ]

    def _register(self, signal: Signal) -> None:
        *scope, name = ("_".join(level.split()) for level in (*(signal.scope or ["top"]), signal.name))
        name += _range(signal) and f" {_range(signal)}"
        if signal.wires in self._variables:
            self.writer.register_alias(scope, name, self._variables[signal.wires][1])
            return
        kind = "string" if signal.is_text else "integer" if signal.signed else "wire"
        variable = self.writer.register_var(scope, name, kind, 1 if signal.is_text else signal.width)
        self._variables[signal.wires] = signal, variable

    def add(self, block: Block, times: list[int]) -> None:
        is_first, self._is_empty = self._is_empty, False
        events = []
        if block.starts_segment and not is_first and self._marks:
            self._window ^= 1
            events.append((times[0], self._marks[1], self._window))
        elif block.starts_segment and not is_first:
            self.writer.dump_off(times[0])
            self.writer.dump_on(times[0])
        if windows := self._source.windows:
            events += [(n, self._marks[0], int(windows.position(n).from_trigger == 0)) for n in times]
        for signal, variable in self._variables.values():
            steps, values = block[signal]
            before, *later = _values(signal, values)
            events += [(self._start, variable, before)] if is_first else []
            events += [(times[step], variable, value) for step, value in zip(steps, later, strict=True)]
        for time, variable, value in sorted(events, key=lambda event: event[0]):
            self.writer.change(variable, time, value)


def _values(signal: Signal, values: Logic) -> list[Any]:
    if signal.is_text:
        return [unpacked_text(values, row) for row in range(len(values))]
    cells: list[Any] = numbers(values.value).tolist()
    for row in np.flatnonzero(values.is_unknown()).tolist():
        cells[row] = values.text(row)
    return cells
