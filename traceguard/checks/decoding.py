"""Read a trace for its transactions, and not for a verdict."""

from __future__ import annotations

from functools import partial

from traceguard.checks.options import Options
from traceguard.checks.plan import make_plan
from traceguard.checks.results import TraceResult
from traceguard.checks.run import run_plan
from traceguard.waves.source import Progress, Source


def decode(source: Source, options: Options, progress: Progress | None = None) -> TraceResult:
    """Each interface's `traffic` has its transactions."""
    source = source.for_clock(options.clock)
    result = TraceResult(source.name, source.timescale)
    run_plan(source, partial(make_plan, source, options, lists=True), options, result, progress)
    return result
