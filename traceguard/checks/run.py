"""The pass over a trace, which serves every check."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from traceguard.binding.caveats import unsure
from traceguard.binding.evidence import Evidence
from traceguard.binding.view import View
from traceguard.checks.options import Options
from traceguard.checks.plan import Plan, make_plan
from traceguard.checks.results import TraceResult
from traceguard.checks.waivers import Waivers, set_severities
from traceguard.errors import TraceguardError, counted, listed
from traceguard.waves.changes import Block
from traceguard.waves.replay import Replay
from traceguard.waves.sampling import Edges, Timeline
from traceguard.waves.source import Progress, Source, format_time
from traceguard.waves.spans import Span
from traceguard.waves.streams import file_stamp


def check_source(source: Source, options: Options, progress: Progress | None = None) -> TraceResult:
    source = source.for_clock(options.clock)
    result = TraceResult(source.name, source.timescale, stamp=file_stamp(source.name))
    try:
        plan = run_plan(source, partial(make_plan, source, options), options, result, progress)
        _refuse_hollow_pass(result, options)
        follow_ups = [each for checker in plan.checkers for each in checker.follow_ups()]
        if follow_ups and not source.is_pipe and not options.first:
            scratch = TraceResult(source.name, source.timescale)
            run_plan(source, lambda _: Plan(follow_ups, []), options, scratch, progress)
    except TraceguardError as error:
        result.error = str(error)
    return result


def run_plan(
    source: Source,
    planner: Callable[[Evidence], Plan],
    options: Options,
    result: TraceResult,
    progress: Progress | None,
) -> Plan:
    """Run a plan, and again if the whole trace binds otherwise than its start. Returns the last plan."""
    # Once glibc has freed this much in one piece, it keeps a block's memory for the next (see mallopt(3)).
    # That spares a large check up to a million page faults.
    np.empty(24 << 20, np.uint8)
    source.is_urgent = options.first
    evidence = Evidence()
    plan = planner(evidence)
    with Replay(
        source, plan.signals | evidence.signals, progress, may_repeat=bool(evidence.signals)
    ) as blocks:
        while not _Pass(source, plan, evidence, options).run(blocks, result):
            evidence.forget_decisions()
            plan = planner(evidence)
    return plan


class _Pass:
    def __init__(self, source: Source, plan: Plan, evidence: Evidence, options: Options) -> None:
        self._source, self._plan, self._evidence, self._options = source, plan, evidence, options
        self._timeline = Timeline(clock for checker in plan.checkers for clock in checker.clocks)
        self._span = Span(options.start, options.end, source.timescale)
        self._waivers = Waivers(options.waivers, source.name, source.timescale)
        self._cuts_ahead = self._waivers.cuts

    def run(self, blocks: Iterable[Block], result: TraceResult) -> bool:
        """Whether it has finished. If not, its bindings are outdated, and the result is untouched."""
        evidence, timeline = self._evidence, self._timeline
        after = {signal.wires for signal in self._plan.sampled_after}
        clipped = self._span.clip(blocks, timeline)
        for count, whole in enumerate(clipped, 1):
            for block in self._between_cuts(whole):
                view = View(block, timeline.advance(block), after)
                evidence.feed(view)
                for checker in self._plan.checkers:
                    checker.feed(view)
            has_failed = self._options.first and self._has_failed()
            if (has_failed or count.bit_count() == 1) and evidence.is_outdated():
                for rest in () if self._options.first else clipped:  # so that the next pass is the last
                    evidence.feed(View(rest, {}, ()))
                return False
            if has_failed:
                self._finish(result, None)
                self._stop_early(result, int(block.times[-1]))
                return True
        if evidence.is_outdated():
            return False
        result.cut_short = self._source.cut_short if self._span.reached_the_end else None
        is_whole = self._span.reached_the_end and not result.cut_short
        self._finish(result, self._next_edge(block) if is_whole else None)
        return True

    def _between_cuts(self, block: Block) -> Iterator[Block]:
        """Start a period before the first step at or after each cut."""
        cuts = [cut for cut in self._cuts_ahead if cut <= block.times[-1]]
        self._cuts_ahead = self._cuts_ahead[len(cuts) :]
        bounds: Sequence[int] = [0, *np.searchsorted(block.times, cuts).tolist(), len(block.times)]
        for cut, (start, stop) in zip([*cuts, 0], pairwise(bounds), strict=True):
            if start < stop:
                yield block.between(start, stop) if cuts else block
            for checker in self._plan.checkers if cut else ():
                checker.start_period(cut)

    def _has_failed(self) -> bool:
        """Whether there is a violation that the rest of the trace will not take back."""
        result = TraceResult(self._source.name, self._source.timescale)
        self._note_extent(result)
        for checker in self._plan.checkers:
            with contextlib.suppress(TraceguardError):  # such as a clock that has not ticked yet
                checker.so_far(result)
        self._judge(result)
        return any(check.status == "fail" and check.is_firm for check in result.checks)

    def _note_extent(self, result: TraceResult) -> None:
        result.cycles = {
            clock.name or "samples": count for clock, count in self._timeline.cycles.items() if count
        }
        result.windows = self._source.windows

    def _finish(self, result: TraceResult, next_edge: View | None) -> None:
        self._note_extent(result)
        for checker in self._plan.checkers:
            checker.finish(result, next_edge)
        result.waits.sort(key=lambda wait: wait.time)
        self._judge(result)

    def _judge(self, result: TraceResult) -> None:
        set_severities(result, self._options.severities)
        self._waivers.apply(result)
        for check in result.checks:
            check.is_strict = self._options.strict

    def _stop_early(self, result: TraceResult, time: int) -> None:
        """What is still open might have ended later, and what is not firm might have been taken back."""
        result.waits, result.in_flight = [], []
        for check in result.checks:
            check.is_unfinished = False
            if not check.is_firm:
                check.weaken(unsure("the rest of the trace may change its binding", "a run without --first"))
                check.is_strict = False
        result.notes.append(f"--first stopped the check at {format_time(time, result.timescale)}.")

    def _next_edge(self, last: Block) -> View:
        held, cycles = last.held(), self._timeline.cycles
        running = [
            clock
            for clock, count in cycles.items()
            if clock.name and count and not held[clock.signals[0]].values.is_unknown()[0]
        ]
        return View(held, {clock: Edges(held, np.zeros(1, np.int32), cycles[clock]) for clock in running}, ())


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
