"""The VCDs of on-chip analysers, as one step per sample. A capture fits in an FPGA, so it is read whole."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Collection, Iterator, Sequence
from functools import partial

import numpy as np

from traceguard.errors import TraceguardError
from traceguard.waves.changes import Block, Times
from traceguard.waves.formats.probes import probe_hierarchy
from traceguard.waves.formats.streams import InputStream
from traceguard.waves.formats.vcd.source import VcdSource
from traceguard.waves.hierarchy.signals import Signal
from traceguard.waves.logic import Logic, Mask
from traceguard.waves.source import Progress, Source, TableSource
from traceguard.waves.windows import Windows, rises

MAX_SAMPLES = 1 << 24

_SAMPLE_MARK = re.compile(rb"\$comment\s+Sample\s+(-?\d{1,9})\s")
_TIMESTAMP = re.compile(rb"(?<!\S)#(\d{1,18})\s")


class _Recording:
    """The blocks of a whole pass, looked up by time."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self._blocks = blocks
        self.times = np.concatenate([block.times for block in blocks])

    def at(self, wire: int, times: Times) -> Logic:
        seams = np.searchsorted(times, [block.times[0] for block in self._blocks[1:]])
        parts = []
        for block, own in zip(self._blocks, np.split(times, seams), strict=True):
            steps = np.searchsorted(block.times, own, side="right") - 1
            parts.append(block.wire(wire).at(steps.astype(np.int32)))
        return Logic.stack(parts).compact()

    def high(self, wire: int | None, times: Times) -> Mask:
        return np.zeros(len(times), bool) if wire is None else self.at(wire, times).is_true()

    def rising_edges(self, wire: int | None) -> Times:
        return self.times[rises(self.high(wire, self.times))]


class _Capture(Source):
    one_step_per_cycle = True

    def __init__(self, written: VcdSource, drawn_clock: int | None, marks: Sequence[int | None]) -> None:
        """`marks` are the wires that tell about the buffer."""
        self.name = written.name
        self.timescale, self.is_pipe = written.timescale, written.is_pipe
        self.hierarchy = probe_hierarchy([d for d in written.header.declarations if d.wire != drawn_clock])
        self._written = written
        self._clock = drawn_clock
        self._always_read = [Signal("", (), "", 1, (w,)) for w in (drawn_clock, *marks) if w is not None]

    @property
    def as_written(self) -> Source:
        return self._written

    def blocks(self, signals: Collection[Signal], progress: Progress | None = None) -> Iterator[Block]:
        recording = _Recording(list(self._written.blocks([*signals, *self._always_read], progress)))
        self.truncation = self._written.truncation
        times = self._row_times(recording)
        if self.truncation:  # the last timestamp may lack some of its changes
            times = times[times < recording.times[-1]]
        self.windows = self._windows(recording, times) if len(times) else None
        if not self.windows or not self.windows.starts:
            raise TraceguardError(f"{self.name} holds no samples. Did the analyser trigger?")
        times = times[self.windows.rows]
        column = partial(recording.at, times=times)
        table = TableSource(self.name, self.hierarchy, times, column, self.windows.segment_starts)
        yield from table.blocks(signals)

    def _row_times(self, recording: _Recording) -> Times:
        """The time of each row. A sample is written in the timestamp of its drawn edge, not before it."""
        return recording.rising_edges(self._clock)

    @abstractmethod
    def _windows(self, recording: _Recording, times: Times) -> Windows: ...


def _wires_named(source: VcdSource, *names: str) -> list[int | None]:
    wires = {declaration.reference: declaration.wire for declaration in source.header.declarations}
    return [wires.get(name) for name in names]


class IlaCapture(_Capture):
    """A VCD of Vivado or ChipScoPy. A tick is a sample, and one without a change has no timestamp."""

    def __init__(self, written: VcdSource) -> None:
        self._marks = _wires_named(written, "_TRIGGER", "_WINDOW", "_GAP")
        super().__init__(written, None, self._marks)
        self.timescale = None  # the file says 1ps, whatever the clock was
        if written.header.notes.get("version", "").startswith("Vivado"):
            self.note = "Vivado's VCD leaves out the samples after the last change. Its CSV has them all."

    def _row_times(self, recording: _Recording) -> Times:
        first, last = int(recording.times[0]), int(recording.times[-1])
        if last - first >= MAX_SAMPLES:
            raise TraceguardError(
                f"{self.name} is an ILA export, where a tick is a sample, but runs to #{last}. "
                f"The limit is {MAX_SAMPLES:,} samples. Export it again, as CSV."
            )
        return np.arange(last - first + 1, dtype=np.int64) + first

    def _windows(self, recording: _Recording, times: Times) -> Windows:
        trigger, window, gap = (recording.high(wire, times) for wire in self._marks)
        opens = np.append(False, window[1:] != window[:-1])
        return Windows(times - np.maximum.accumulate(np.where(opens, times, 0)), rises(trigger), gap)


class SlicedCapture(_Capture):
    """The slice that `--save` writes of a capture. `_SAMPLE` toggles at each of the analyser's times."""

    def __init__(self, written: VcdSource) -> None:
        toggle, *self._marks = _wires_named(written, "_SAMPLE", "_TRIGGER", "_WINDOW")
        super().__init__(written, toggle, self._marks)
        if "untimed" in written.header.notes["version"]:
            self.timescale = None

    def _row_times(self, recording: _Recording) -> Times:
        return recording.times[np.diff(recording.high(self._clock, recording.times), prepend=False)]

    def _windows(self, recording: _Recording, times: Times) -> Windows:
        trigger, window = (recording.high(wire, times) for wire in self._marks)
        rows, opens = np.arange(len(times)), np.diff(window, prepend=False)
        return Windows(rows - np.maximum.accumulate(np.where(opens, rows, 0)), trigger)


class LiteScopeCapture(_Capture):
    def __init__(self, written: VcdSource) -> None:
        clock, self._trigger = _wires_named(written, "scope_clk", "scope_trig")
        super().__init__(written, clock, [self._trigger])

    def _windows(self, recording: _Recording, times: Times) -> Windows:
        return Windows(np.arange(len(times)), rises(recording.high(self._trigger, times)))


class SignalTapCapture(_Capture):
    """A VCD of SignalTap. Comments in its body number some samples, counting from the trigger."""

    def __init__(self, written: VcdSource, clock: int, numbered: dict[int, int]) -> None:
        self._numbered = numbered
        self._probe = next((wire for wire in range(len(written.header.codes)) if wire != clock), clock)
        super().__init__(written, clock, [self._probe])

    @staticmethod
    def of(written: VcdSource, stream: InputStream) -> SignalTapCapture | None:
        """Read a Quartus VCD as a capture. Returns None for a simulation, whose header is the same."""
        # The initial values are shorter than the header.
        opening = stream.peek(written.header.body.offset + (1 << 16))
        first = _SAMPLE_MARK.search(opening)
        if not first:
            return None
        body = stream.read_all()
        stream.unread(body)
        numbered, time, searched = {}, 0, 0
        for mark in _SAMPLE_MARK.finditer(body):
            stamps = _TIMESTAMP.findall(body, max(searched, mark.start() - (1 << 16)), mark.start())
            time, searched = int(stamps[-1]) if stamps else time, mark.end()
            numbered[time] = int(mark[1])
        codes = written.header.codes.texts.each()
        starts_low = set(re.findall(rb"(?<!\S)0(\S+)", opening[: first.start()]))  # every probe starts as x
        clock = max((wire for wire, code in enumerate(codes) if code in starts_low), default=len(codes) - 1)
        return SignalTapCapture(written, clock, numbered)

    def _windows(self, recording: _Recording, times: Times) -> Windows:
        numbers = np.arange(len(times))
        for index, (time, number) in enumerate(self._numbered.items()):
            row = int(np.searchsorted(times, time))
            start = row if index else 0
            numbers[start:] = np.arange(start, len(times)) - row + number
        return Windows(numbers, numbers == 0, recording.at(self._probe, times).is_unknown())
