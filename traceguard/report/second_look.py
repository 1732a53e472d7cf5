"""Read part of a trace again for what the check did not keep. An error here is the end of a sentence."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from traceguard.checks.decoding import decode
from traceguard.checks.options import Options
from traceguard.checks.recorder import Recorder, Waveform
from traceguard.checks.results import Interface, Moment, TraceResult, Violation
from traceguard.errors import TraceguardError
from traceguard.report import focus
from traceguard.report.context import WIDE_CONTEXT
from traceguard.waves.formats import open_source
from traceguard.waves.sampling import Timeline
from traceguard.waves.source import Source, format_time, parse_time
from traceguard.waves.streams import file_stamp
from traceguard.waves.trace import find_clock

_LEAD_IN = 2000  # cycles, in which the decoder falls into step with a bus
_DECODED = 50_000  # cycles of all interfaces together that take no noticeable time
_LONGEST_ATTEMPT = 10_000
_FOLLOW_UP = 500


class _Trouble(NamedTuple):
    interfaces: list[Interface]
    began: int
    moment: Moment
    cycle_length: int


def transactions(result: TraceResult, options: Options) -> tuple[TraceResult, Moment | None]:
    """Those of the interfaces in trouble, and when that is. With no trouble, the first of all."""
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
    decoded = decode(source, options._replace(start=start, end=end, context=0, first=False, waivers=()))
    bound = {(found.name, found.clock) for found in (trouble and trouble.interfaces) or result.interfaces}
    alike = [d for d in decoded.interfaces if any((name, d.clock) in bound for name in (d.name, *d.aliases))]
    if all(found.traffic.transactions is None for found in alike):
        raise TraceguardError("this kind of interface is not decoded, or shows too little here.")
    settled = start + 2 * trouble.cycle_length if start > origin and trouble else -1
    for found in alike:  # what the first edge sees may have begun long before
        found.traffic.transactions = [
            each for each in found.traffic.transactions or () if each.time > settled
        ]
    caveat = (
        f"Decoding began in mid-traffic, at {format_time(start, source.timescale)}, which can misplace the "
        "bounds of a burst. `traceguard transfers` decodes from the start."
    )
    notes = [caveat] if start > origin else []
    return replace(decoded, interfaces=alike, notes=notes), trouble.moment if trouble else None


def _trouble(result: TraceResult) -> _Trouble | None:
    """The first violation, or the start of its attempt if that is long; or else the oldest wait."""
    if first := result.first_finding:
        began = first.began
        moment = began if first.cycle - began.cycle > _LONGEST_ATTEMPT else Moment(first.cycle, first.time)
        return _Trouble(focus.interfaces_of(first, result), began.time, moment, focus.cycle_length(first))
    if not result.waits:
        return None
    wait = result.waits[0]
    own = [found for found in result.interfaces if found.name == wait.interface]
    return _Trouble(own, wait.time, Moment(wait.cycle, wait.time), max(1, wait.time // max(1, wait.cycle)))


def waveform(violation: Violation, result: TraceResult, options: Options) -> Waveform:
    """For a flow, which records none: its ends on the sink's clock."""
    source = _reopened(result, options)
    ends = focus.interfaces_of(violation, result)
    if not ends:
        raise TraceguardError("its signals are not among those of any interface.")
    clock, hierarchy = find_clock(source, ends[-1].clock), source.hierarchy
    shown = [found for found in ends if found.clock == ends[-1].clock]
    signals = focus.signals_named((text for found in shown for text in found.signals.values()), hierarchy)
    shared = focus.shared_depth(signal.scope for signal in signals)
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
    """So many timestamps after the start, or the last."""
    for block in source.blocks(()):
        later = block.times[block.times >= start]
        if len(later) > steps:
            return int(later[steps])
        steps -= len(later)
    return int(block.times[-1])
