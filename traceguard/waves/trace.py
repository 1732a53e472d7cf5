"""A trace as Python callers see it."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from traceguard.errors import TraceguardError
from traceguard.waves.changes import Block, Times
from traceguard.waves.formats import open_source
from traceguard.waves.hierarchy.signals import Signal
from traceguard.waves.logic import Logic
from traceguard.waves.sampling import EVERY_SAMPLE, Clock, Timeline
from traceguard.waves.source import Source
from traceguard.waves.values import python_value

if TYPE_CHECKING:
    import pandas as pd


def load(path: str | os.PathLike[str]) -> Trace:
    """Open a trace. Its signals are read when they are asked for."""
    return Trace(open_source(path))


def find_clock(source: Source, name: str | None, scope: tuple[str, ...] = ()) -> Clock:
    """The clock that `clk`, `posedge clk` or `negedge clk` names."""
    if source.one_step_per_cycle:
        return EVERY_SAMPLE
    if not name:
        raise TraceguardError(f"{source.name} is not sampled yet, so it needs the name of a clock.")
    edge, _, rest = name.strip().partition(" ")
    signal = source.hierarchy.find(rest.strip() if edge in ("posedge", "negedge") else name.strip(), scope)
    if signal.width != 1:
        raise TraceguardError(f"{signal.path} cannot be a clock: it is not a single bit.")
    return Clock("negedge" if edge == "negedge" else "posedge", (signal,))


class Trace:
    """The signals of a dump or capture. A name is a full path, or the end of one."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._written = source.as_written
        self._histories: dict[tuple[int, ...], tuple[Times, Logic]] = {}

    def __repr__(self) -> str:
        return f"<Trace {self.source.name}: {len(self.signals)} signals>"

    def __contains__(self, name: str) -> bool:
        return bool(self._written.hierarchy.matching(name) or self.source.hierarchy.matching(name))

    def __iter__(self) -> Iterator[str]:
        return iter(self.signals)

    @property
    def signals(self) -> list[str]:
        return self._written.hierarchy.paths

    @property
    def timescale(self) -> str | None:
        return self._written.timescale and str(self._written.timescale)

    @cached_property
    def end_time(self) -> int:
        """The last tick."""
        return max(int(block.times[-1]) for block in self._written.blocks(()))

    @property
    def window_starts(self) -> list[int]:
        """The first cycle of each capture window. A simulation is one window."""
        if not self.source.one_step_per_cycle:
            return [0]
        steps, starts = 0, [0]
        for block in self.source.blocks(()):
            if block.starts_segment and steps:
                starts.append(steps)
            steps += len(block.times)
        return self.source.windows.starts if self.source.windows else starts

    def __getitem__(self, name: str) -> pd.DataFrame:
        """A signal's changes, indexed by time."""
        from traceguard.waves.frames import change_frame

        signal = self._find(name)
        return change_frame(signal, *self._history(signal))

    def value_at(self, name: str, time: int) -> str | float:
        """The value at the end of that tick: bits over `01xz` at full width, a real, or a string."""
        signal = self._find(name)
        times, values = self._history(signal)
        row = int(np.searchsorted(times, min(time, np.iinfo(np.int64).max), side="right")) - 1
        if row < 0:
            return "x" if signal.is_text else "x" * signal.width
        return python_value(signal, values, row)

    def sample(self, clock: str | None, names: Sequence[str]) -> pd.DataFrame:
        """Sample signals just before each clock edge, as one row per cycle. A capture needs no clock."""
        from traceguard.waves.frames import cycle_frame

        source = self.source.for_clock(clock)
        names = [names] if isinstance(names, str) else names
        signals = {name: source.hierarchy.find(name) for name in names}
        source.require_exact(signals.values())
        found = find_clock(source, clock)
        timeline = Timeline([found])
        times, starts = [], []
        columns: dict[str, list[Logic]] = {name: [] for name in signals}
        for block in source.blocks([*found.signals, *signals.values()]):
            edges = timeline.advance(block)[found]
            times.append(edges.times())
            if block.starts_segment:
                starts.append(edges.first_cycle)
            for name, signal in signals.items():
                columns[name].append(edges.sample(block[signal]))
        stacked = {name: (signals[name], Logic.stack(parts)) for name, parts in columns.items()}
        return cycle_frame(np.concatenate(times), stacked, starts, source.timescale and str(source.timescale))

    def _find(self, name: str) -> Signal:
        source = self._written if self._written.hierarchy.matching(name) else self.source
        signal = source.hierarchy.find(name)
        source.require_exact([signal])
        return signal

    def _history(self, signal: Signal) -> tuple[Times, Logic]:
        if signal.wires not in self._histories:
            blocks = self._written.blocks([signal])
            parts = [_changes(block, signal, is_first=not index) for index, block in enumerate(blocks)]
            times, values = zip(*parts, strict=True)
            self._histories[signal.wires] = np.concatenate(times), Logic.stack(values).compact()
        return self._histories[signal.wires]


def _changes(block: Block, signal: Signal, is_first: bool) -> tuple[Times, Logic]:
    """Copy a signal's changes, so that the block can be freed. The first also gives the initial value."""
    steps, values = block[signal]
    if is_first and not (len(steps) and steps[0] == 0):
        return block.times[np.append(0, steps)], values.copy()
    return block.times[steps], values[1:].copy()
