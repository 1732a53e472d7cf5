"""A counterexample as a clocked VCD, and what the ordinary check makes of it."""

from __future__ import annotations

import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from vcd import VCDWriter

from traceguard.checks.observations import Check, Violation
from traceguard.checks.recorder import Recorder
from traceguard.formal.monitors.rulebook import Golden, HardwareRule
from traceguard.formal.proofs.design import Statement
from traceguard.formal.proofs.problem import Claim, Problem
from traceguard.formal.proofs.solver import Solution
from traceguard.options import Options
from traceguard.pipeline import check_source
from traceguard.results.result import TraceResult
from traceguard.waves.changes import Block, Changes
from traceguard.waves.formats import open_source
from traceguard.waves.hierarchy.signals import Signal
from traceguard.waves.logic import Logic
from traceguard.waves.sampling import Clock, Edges
from traceguard.waves.source import Timescale

PERIOD = 10  # nanoseconds
_DRAWN_STEPS = 12


def vcd_text(steps: Sequence[Mapping[Signal, str]], clock: Clock) -> str:
    """Write a run as a VCD. Values change between edges, so that `disable iff` sees what the solver did."""
    text, (line,), idle = io.StringIO(), clock.signals, int(clock.event == "negedge")
    with VCDWriter(text, timescale="1 ns", date="", version="traceguard prove") as writer:
        variables = {}
        for signal in dict.fromkeys([line, *steps[0]]):
            kind = "integer" if signal.signed else "wire"
            variables[signal] = writer.register_var(signal.scope, _reference(signal), kind, signal.width)
        for number, values in enumerate(steps):
            for signal, bits in {**values, line: str(idle)}.items():
                writer.change(variables[signal], number * PERIOD, bits)
            writer.change(variables[line], number * PERIOD + PERIOD // 2, 1 - idle)
        writer.change(variables[line], len(steps) * PERIOD, idle)
    return text.getvalue()


def _reference(signal: Signal) -> str:
    name = re.sub(r"\s", "_", signal.name)
    return f"{name} [{signal.left}:{signal.right}]" if signal.width > 1 else name


def replay(path: Path, problem: Problem, claim: Claim, options: Options, cycle: int) -> TraceResult | None:
    """Check a counterexample as any trace. Returns None unless that finds the same failure."""
    origin = claim.origin
    if isinstance(origin, Golden):
        reset = None if origin.bound.reset else origin.reset.path
        own, name = Options(fsm=[origin.given], reset=reset), claim.name
    elif isinstance(origin, HardwareRule):
        own, name = _options_for(origin, problem, options), origin.assertion.name
    else:
        return None
    result = check_source(open_source(path), own._replace(scope=options.scope, clock=options.clock))
    first = result.first_violation
    is_same = first and first.cycle == cycle and any(v.rule == name for v in result.violations)
    return result if is_same and not result.error else None


def as_solved(problem: Problem, solution: Solution, clock: Clock) -> TraceResult:
    """Report a failure as the solver saw it, for what no check can replay, such as the design's asserts."""
    design, steps, claim = problem.design, solution.steps, solution.failing[0]
    statement = claim.origin if isinstance(claim.origin, Statement) else None
    drawn = [*design.named_in(statement), *design.ports.signals] if statement else problem.shown
    by_bits = {tuple(design.bits(signal)): signal for signal in reversed(drawn)}  # without aliases
    by_bits.pop(tuple(design.bits(clock.signals[0])) if design.clock else (), None)
    signals = [signal for signal in dict.fromkeys(drawn) if signal in by_bits.values()]
    columns = [
        Logic.from_numbers(signal.width, np.array([int(step[signal], 2) for step in steps], object))
        for signal in signals
    ]
    times, last = np.arange(len(steps)) * PERIOD + PERIOD // 2, len(steps) - 1
    recorder = Recorder(_DRAWN_STEPS)
    block = Block(times, dict[int, Changes]().__getitem__)  # only its times are read
    recorder.begin(Edges(block, np.arange(len(steps), dtype=np.int32), 0), columns)
    labels = {n: ".".join((*signal.scope[1:], signal.name)) for n, signal in enumerate(signals)}
    moment = last, int(times[last])
    summary = "the design's own assertion is false" if statement else "the solver breaks it in this run"
    violation = Violation(claim.name, design.top, *moment, *moment, "design", summary)
    violation.waveform = recorder.capture(labels, last, last)
    place = statement.place if statement else None
    check = Check(claim.name, design.top, triggered=1, failures=1, first_violation=violation, place=place)
    return TraceResult("", Timescale(1, "ns"), checks=[check], cycles={str(clock.name): len(steps)})


def _options_for(rule: HardwareRule, problem: Problem, options: Options) -> Options:
    book, interface = problem.book, rule.interface
    known = interface.protocol.parameters if interface else book.file_parameters
    params = {name: value for name, value in options.params.items() if name in known}
    own = Options(book.files, params=params, includes=options.includes, defines=options.defines)
    if interface is None:
        return own
    pack = interface.protocol
    return own._replace(
        rules=[pack.name if pack.name in options.rules else pack.path],
        interfaces=options.interfaces if options.bind else [interface.name],
        bind=options.bind,
        reset=rule.reset.path,
    )
