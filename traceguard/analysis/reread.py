"""Read a trace for its transactions, or part of it again for what a page shows and the check did not keep."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

from traceguard.checks.observations import Check, Violation
from traceguard.checks.recorder import Recorder, Waveform
from traceguard.diagnostics import Notice
from traceguard.errors import TraceguardError
from traceguard.options import WIDE_CONTEXT, Options
from traceguard.pipeline import Pipeline
from traceguard.protocols.traffic import Moment
from traceguard.results.result import Interface, TraceResult
from traceguard.waves.formats import open_source
from traceguard.waves.formats.streams import file_stamp
from traceguard.waves.hierarchy.paths import shared_depth
from traceguard.waves.sampling import Timeline
from traceguard.waves.source import Progress, Source, format_time, parse_time

_Part = TypeVar("_Part")

_LEAD_IN = 2000  # cycles, in which the decoder falls into step with a bus
_DECODED = 50_000  # cycles of all interfaces together that take no noticeable time
_LONGEST_ATTEMPT = 10_000
_FOLLOW_UP = 500


class Background(NamedTuple):
    """What a second reading adds to one result. A text in place of a part says why it is missing."""

    transactions: tuple[TraceResult, Moment | None] | str  # as `_transactions` gives them
    waveforms: dict[Check, Waveform | str]  # for the checks that record none


def read_transactions(source: Source, options: Options, progress: Progress | None = None) -> TraceResult:
    """Read a trace for its transactions, which are then in each interface's `traffic`."""
    result = Pipeline(source, options).run(progress, lists=True)
    if result.error:
        raise TraceguardError(result.error)
    return result


def reread(result: TraceResult, options: Options) -> Background:
    """Read again the parts of a file around its findings."""

    def attempt(read: Callable[[], _Part]) -> _Part | str:
        try:
            return read()
        except TraceguardError as error:
            return str(error)

    firsts = ((check, check.first_violation) for check in result.checks)
    bare = {check: first for check, first in firsts if first and not first.waveform}
    has_traffic = any(found.traffic.transfers or found.traffic.stalls for found in result.interfaces)
    return Background(
        attempt(partial(_transactions, result, options)) if has_traffic else "",
        {check: attempt(partial(_waveform, first, result, options)) for check, first in bare.items()},
    )


class _Trouble(NamedTuple):
    interfaces: list[Interface]
    began: int
    moment: Moment
    cycle_length: int


def _transactions(result: TraceResult, options: Options) -> tuple[TraceResult, Moment | None]:
    """The transactions of the interfaces in trouble, and when that is. With no trouble, the first of all."""
    source, trouble = _reopened(result, options), _trouble(result)
    start = origin = parse_time(options.start or 0, source.timescale)
    if trouble:
        lead_in = max(_LEAD_IN, _DECODED // len(result.interfaces))
        start = max(origin, trouble.began - lead_in * trouble.cycle_length)
        end = trouble.moment.time + _FOLLOW_UP * trouble.cycle_length
    else:
        end = _time_after(source, start, _LEAD_IN)
    if options.end is not None:
        end = min(end, parse_time(options.end, source.timescale))
    narrowed = options._replace(start=start, end=end, context=0, first=False, waivers=())
    decoded = read_transactions(source, narrowed)
    bound = {(found.name, found.clock) for found in (trouble and trouble.interfaces) or result.interfaces}
    alike = [d for d in decoded.interfaces if any((name, d.clock) in bound for name in d.names)]
    if all(found.traffic.transactions is None for found in alike):
        raise TraceguardError("this kind of interface is not decoded, or shows too little here.")
    settled = start + 2 * trouble.cycle_length if start > origin and trouble else -1
    for found in alike:  # what the first edge sees may have begun long before
        traffic = found.traffic
        traffic.transactions = [each for each in traffic.transactions or () if each.time > settled]
    notes = [Notice.DECODED_IN_PART(time=format_time(start, source.timescale))] if start > origin else []
    return replace(decoded, interfaces=alike, diagnostics=notes), trouble.moment if trouble else None


def _trouble(result: TraceResult) -> _Trouble | None:
    """The first violation, or the start of its attempt if that is long; or else the oldest wait."""
    if first := result.first_finding:
        began = first.began
        moment = began if first.cycle - began.cycle > _LONGEST_ATTEMPT else Moment(first.cycle, first.time)
        return _Trouble(result.interfaces_of(first), began.time, moment, first.cycle_length)
    if not result.waits:
        return None
    wait = result.waits[0]
    own = [found for found in result.interfaces if found.name == wait.interface]
    return _Trouble(own, wait.time, Moment(wait.cycle, wait.time), max(1, wait.time // max(1, wait.cycle)))


def _waveform(violation: Violation, result: TraceResult, options: Options) -> Waveform:
    """The waveform of a flow: its ends, on the sink's clock."""
    source = _reopened(result, options)
    ends = result.interfaces_of(violation)
    if not ends or not (clock := ends[-1].clock):
        raise TraceguardError("its signals are not among those of any interface.")
    hierarchy = source.hierarchy
    shown = [found for found in ends if found.clock == ends[-1].clock]
    signals = list(dict.fromkeys(signal for found in shown for signal in found.wires))
    shared = shared_depth(signal.scope for signal in signals)
    labels = dict(enumerate(".".join((*signal.scope[shared:], signal.name)) for signal in signals))
    scope = hierarchy.find_scope(options.scope)
    after = {signal.wires for name in options.sample_after for signal in hierarchy.matching(name, scope)}
    start = violation.start_cycle if len(shown) == len(ends) else violation.cycle
    recorder, timeline, found = Recorder(max(options.context, WIDE_CONTEXT)), Timeline([clock]), None
    for block in source.blocks([*clock.signals, *signals]):
        edges = timeline.advance(block)[clock]
        recorder.begin(edges, [edges.sample(block[signal], signal.wires in after) for signal in signals])
        if not found and violation.cycle < timeline.cycles[clock]:
            found = recorder.capture(labels, start, violation.cycle)
        recorder.end([start])
        if found and found.last_cycle < timeline.cycles[clock]:
            break
    if not found or (violation.cycle, violation.time) not in zip(found.cycles, found.times, strict=True):
        raise TraceguardError("the file no longer has that cycle.")
    return found


def _reopened(result: TraceResult, options: Options) -> Source:
    if result.stamp is None:
        raise TraceguardError(
            "that takes a second reading, which only a file allows. Check a file to see more."
        )
    if file_stamp(result.file) != result.stamp:
        raise TraceguardError(f"{result.file} has changed or moved since it was checked.")
    return open_source(result.file).for_clock(options.clock)


def _time_after(source: Source, start: int, steps: int) -> int:
    """The time that is so many timestamps after the start, or else the trace's last."""
    for block in source.blocks(()):
        later = block.times[block.times >= start]
        if len(later) > steps:
            return int(later[steps])
        steps -= len(later)
    return int(block.times[-1])
