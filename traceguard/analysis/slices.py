"""Find a small part of a trace that fails as the whole does.

How much a verdict needs is hard to foresee: a burst's address, ten failures for a race, a transfer that
tells a real pair from a false one. So each try is written and checked, and the next reaches further.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from traceguard.analysis.export import ANALYSERS_MARKS, Excerpt
from traceguard.analysis.slice_dump import PREFIX, SCOPE, Mark, SliceDump, TooLargeError, left_out, marks_of
from traceguard.binding.evidence import Evidence
from traceguard.checks.observations import Violation
from traceguard.errors import TraceguardError
from traceguard.options import Options
from traceguard.pipeline import Pipeline, check_source
from traceguard.results.result import TraceResult
from traceguard.waves.formats import open_source
from traceguard.waves.hierarchy.paths import Scope, shared_depth
from traceguard.waves.hierarchy.signals import Signal
from traceguard.waves.sampling import Span, Timeline

REACH = 32  # cycles before the attempt and after the failure, at first
_GROWTH = 8
_SHORT = 1000  # cycles, up to which a slice has room for signals that the rule does not read
_MOST_BYSTANDERS = 1000
_WIDEST = 1024  # of those, in bits
_ROOM_FOR_BYSTANDERS = 1 << 20
MOST_BYTES = 32 << 20
_RESET_CYCLES = 4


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


class _Recipe(NamedTuple):
    signals: Sequence[Signal]
    spans: Sequence[_Interval]


def make_slice(result: TraceResult, options: Options, folder: Path) -> Slice:
    """The slice for a trace's first finding, in a scratch folder."""
    return _SliceSearch(result, options).run(folder)


class _SliceSearch:
    def __init__(self, result: TraceResult, options: Options) -> None:
        assert result.first_finding
        self._result, self._violation, self._options = result, result.first_finding, options
        self._source = source = open_source(result.file).for_clock(options.clock)
        self._interfaces = result.interfaces_of(self._violation)
        self._shown = self._signals_of(self._violation)
        self._cycle = self._violation.cycle_length
        self._has_clock = not source.one_step_per_cycle and all(
            found.clock_name for found in self._interfaces
        )
        self._too_large: list[Sequence[Signal]] = []
        checked = Span(options.start, options.end, source.timescale)
        self._checked = _Interval(checked.start, checked.end)

    def run(self, folder: Path) -> Slice:
        """If no try within the limit on size is faithful, a short one is still worth looking at."""
        for recipe in self._recipes():
            try:
                piece = self._try(recipe, folder / "slice.vcd")
            except TooLargeError:
                self._too_large.append(recipe.signals)
                continue
            if piece.is_faithful:
                return piece
        start = max(self._checked.start, self._violation.time - REACH * self._cycle)
        try:
            return self._try(
                _Recipe(self._own, [self._span(REACH)._replace(start=start)]), folder / "slice.vcd"
            )
        except TooLargeError:
            raise TraceguardError("even a few cycles of its signals are too large.") from None

    def _signals_of(self, violation: Violation) -> list[Signal]:
        """The clock, the reset and what the rule reads, in the order in which to show them."""
        labels = violation.waveform.labels.values() if violation.waveform else ()
        clocks = (
            s for found in self._interfaces if found.clock and found.clock_name for s in found.clock.signals
        )
        resets = (signal for found in self._interfaces for signal in found.reset_wires)
        wires = sorted(
            (s for found in self._interfaces for s in found.wires), key=lambda s: s.name not in labels
        )
        return list(dict.fromkeys([*clocks, *resets, *wires] or self._result.check_of(violation).signals))

    def _recipes(self) -> Iterator[_Recipe]:
        reach, lead = REACH, self._violation.cycle - self._violation.start_cycle
        while True:
            span = self._span(reach)
            for signals in self._choices(is_short=lead + reach <= _SHORT):
                yield _Recipe(signals, [span])
                if reach > REACH and (reset := self._reset) and reset.end < span.start - 1:
                    yield _Recipe(signals, [reset, span])
            if reach > max(self._result.cycles.values(), default=0):
                break
            reach *= _GROWTH
        for signals in (self._needed, self._all):
            if self._needed not in self._too_large:
                yield _Recipe(signals, [self._checked])

    def _choices(self, is_short: bool) -> Iterator[list[Signal]]:
        """Of signals. One that has proved too large is not tried again."""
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
        return _Interval(
            max(began - ticks, self._checked.start), min(violation.time + ticks, self._checked.end)
        )

    def _try(self, recipe: _Recipe, path: Path) -> Slice:
        marks = marks_of(self._violation, self._has_clock)
        if len(recipe.spans) > 1:
            marks.append(left_out(recipe.spans[0].end, recipe.spans[1].start))
        excerpts = [
            Excerpt(self._source, recipe.signals, *span, accepts_guesses=True) for span in recipe.spans
        ]
        is_roomy = recipe.signals is self._roomy and self._roomy != self._needed
        with path.open("w", encoding="utf-8", newline="") as file:
            room = _ROOM_FOR_BYSTANDERS if is_roomy else MOST_BYTES
            SliceDump(self._source, recipe.signals, file, marks, room).write(excerpts)
        source = open_source(path)
        source.name = self._result.file  # which a waiver may go by
        again = check_source(source, self._options)
        is_faithful = not again.error and _identity(again) == _identity(self._result)
        cursor = self._violation.time - self._has_clock
        return Slice(path, self._violation, self._shown, marks, cursor, self._cycle, is_faithful)

    @cached_property
    def _all(self) -> list[Signal]:
        """Without what an analyser or an earlier slice added."""
        return [
            signal
            for signal in self._source.hierarchy.signals
            if signal.width
            and not (self._source.one_step_per_cycle and signal.name in ANALYSERS_MARKS)
            and not (signal.scope == (SCOPE,) and signal.name.startswith(PREFIX))
        ]

    @cached_property
    def _own(self) -> list[Signal]:
        """Enough where the options ask for nothing else."""
        return self._with_aliases(self._shown)

    @cached_property
    def _needed(self) -> list[Signal]:
        plan = Pipeline(self._source, self._options).plan(Evidence())
        return self._with_aliases([*self._shown, *plan.signals])

    @cached_property
    def _roomy(self) -> list[Signal]:
        """With the signals nearest to the failure, where its cause is likely to be."""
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
        resets = [
            *(line for each in self._interfaces for line in each.resets),
            *(line for each in self._result.machines for line in each.resets),
        ]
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
    """Cycles are not in it, since those of a slice count from its own start."""
    if (violation := result.first_finding) is None:
        return None
    story = [
        violation.details.get(key)
        for key in ("arc", "state", "expected", "actual")
        if "arc" in violation.details
    ]
    return (
        result.verdict,
        violation.rule,
        violation.interface,
        violation.time,
        violation.start_time,
        violation.blame,
        *story,
    )
