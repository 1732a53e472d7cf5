"""A counterexample as a clocked VCD, and what the ordinary check makes of it."""

from __future__ import annotations

import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from vcd import VCDWriter

from traceguard.checks.options import Options
from traceguard.checks.results import TraceResult
from traceguard.checks.run import check_source
from traceguard.formal.monitors.rulebook import Golden, Rule
from traceguard.formal.proofs.problem import Claim, Problem
from traceguard.waves.formats import open_source
from traceguard.waves.sampling import Clock
from traceguard.waves.signals import Signal

PERIOD = 10  # nanoseconds


def vcd_text(steps: Sequence[Mapping[Signal, str]], clock: Clock) -> str:
    """Values change between the edges, so that `disable iff` sees what the solver did."""
    text, (line,), idle = io.StringIO(), clock.signals, int(clock.event == "negedge")
    with VCDWriter(text, timescale="1 ns", date="", version="traceguard prove") as writer:
        variables = {
            signal: writer.register_var(
                signal.scope, _reference(signal), "integer" if signal.signed else "wire", signal.width
            )
            for signal in dict.fromkeys([line, *steps[0]])
        }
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
    """None unless the check finds the same failure."""
    origin = claim.origin
    if isinstance(origin, Golden):
        reset = None if origin.bound.reset else origin.reset.path
        own, name = Options(fsm=[origin.given], reset=reset), claim.name
    elif isinstance(origin, Rule):
        own, name = _options_for(origin, problem, options), origin.assertion.name
    else:
        return None
    result = check_source(open_source(path), own._replace(scope=options.scope, clock=options.clock))
    first = result.first_violation
    is_same = first and first.cycle == cycle and any(v.rule == name for v in result.violations)
    return result if is_same and not result.error else None


def _options_for(rule: Rule, problem: Problem, options: Options) -> Options:
    book, interface = problem.book, rule.interface
    known = interface.pack.parameters if interface else book.file_parameters
    params = {name: value for name, value in options.params.items() if name in known}
    own = Options(book.files, params=params, includes=options.includes, defines=options.defines)
    if interface is None:
        return own
    pack = interface.pack
    return own._replace(
        rules=[pack.name if pack.name in options.rules else pack.path],
        interfaces=options.interfaces if options.bind else [interface.name],
        bind=options.bind,
        reset=rule.reset.path,
    )
