"""The one pass over a trace, which serves every check."""

from __future__ import annotations

import numpy as np

from traceguard.binding.view import View
from traceguard.checks.options import Options
from traceguard.checks.plan import Plan, make_plan
from traceguard.checks.results import TraceResult
from traceguard.errors import TraceguardError, counted, listed
from traceguard.waves.changes import Block
from traceguard.waves.sampling import Edges, Timeline
from traceguard.waves.source import Progress, Source, format_time, parse_time

_LATEST = np.iinfo(np.int64).max


def check_source(source: Source, options: Options, progress: Progress | None = None) -> TraceResult:
    source = source.for_clock(options.clock)
    result = TraceResult(source.name, source.timescale)
    try:
        run_plan(source, make_plan(source, options), options, result, progress)
        _refuse_hollow_pass(result, options)
    except TraceguardError as error:
        result.error = str(error)
    return result


def run_plan(
    source: Source, plan: Plan, options: Options, result: TraceResult, progress: Progress | None
) -> None:
    start, end = (
        default if time is None else min(parse_time(time, source.timescale), _LATEST)
        for time, default in ((options.start, 0), (options.end, _LATEST))
    )
    timeline = Timeline(clock for checker in plan.checkers for clock in checker.clocks)
    signals = {signal for checker in plan.checkers for signal in checker.signals}
    signals.update(plan.sampled_after, (signal for clock in timeline.cycles for signal in clock.signals))
    after = {signal.wires for signal in plan.sampled_after}
    last: Block | None = None
    for block in source.blocks(signals, progress):
        first, stop = (
            int(np.searchsorted(block.times, start)),
            int(np.searchsorted(block.times, end, side="right")),
        )
        if first:
            timeline.advance(block.between(0, first))  # cycles are counted from the start of the file
        if first < stop:
            last = block.between(first, stop)
            view = View(last, timeline.advance(last), after)
            for checker in plan.checkers:
                checker.feed(view)
        if stop < len(block.times):
            break
    if last is None:
        reach = format_time(int(block.times[-1]), source.timescale)
        raise TraceguardError(f"Nothing lies between --from and --to. The trace was read as far as {reach}.")
    result.cycles = {clock.name or "samples": count for clock, count in timeline.cycles.items() if count}
    result.windows = source.windows
    result.cut_short = source.cut_short if stop == len(block.times) else None
    next_edge = None if result.cut_short or stop < len(block.times) else _next_edge(last, timeline)
    for checker in plan.checkers:
        checker.finish(result, next_edge)


def _next_edge(last: Block, timeline: Timeline) -> View:
    held = last.held()
    running = [
        clock
        for clock, count in timeline.cycles.items()
        if clock.name and count and not held[clock.signals[0]].values.is_unknown()[0]
    ]
    return View(
        held, {clock: Edges(held, np.zeros(1, np.int32), timeline.cycles[clock]) for clock in running}, ()
    )


def _refuse_hollow_pass(result: TraceResult, options: Options) -> None:
    cut_short = result.cut_short
    if cut_short and not result.first_violation and not options.allow_truncated:
        raise TraceguardError(
            f"{result.file} is cut short: {cut_short}. It shows no violation as far as it goes, which is not "
            "a pass. Run the simulation to its end, or accept the file with --allow-truncated."
        )
    if cut_short:
        result.warnings.insert(0, f"The file is cut short ({cut_short}), and was checked as far as it goes.")
    claims = [check for check in result.checks if check.kind != "cover"] or result.checks
    triggered = any(check.triggered for check in claims if check.kind != "known")
    if result.status == "pass" and not triggered and not any(found.transfers for found in result.interfaces):
        subjects = listed(dict.fromkeys(check.interface for check in result.checks)) or "any interface"
        cycles = counted(max(result.cycles.values(), default=0), "cycle")
        advice = " ".join(result.warnings[:2]) or "Does the test drive them, and are these the right signals?"
        raise TraceguardError(
            f"Nothing was checked: in {cycles}, no rule was triggered and nothing was transferred "
            f"on {subjects}. {advice}"
        )
