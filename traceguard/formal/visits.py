"""Which of a model's reachable states some traces visited."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from traceguard.checks.fsm.elaboration import Register, signals_of
from traceguard.errors import TraceguardError, did_you_mean
from traceguard.formal.exploration import Exploration, projected
from traceguard.formal.space import Numbers, Space, bounded
from traceguard.kernels.numbering import Numbering
from traceguard.sva.evaluator import Evaluator, Samples
from traceguard.sva.expr import Expr
from traceguard.sva.frontend.inline import load_expression
from traceguard.text import listed
from traceguard.waves.sampling import Clock, Timeline
from traceguard.waves.source import Source


class Visits(NamedTuple):
    unvisited: Numbers  # reachable states, nearest first
    unobserved: list[str]  # variables that some trace lacks
    strays: int  # states that the model does not reach, counted once for each trace that shows them


def find_visits(
    exploration: Exploration, sources: Iterable[Source], scope: str | None, bind: Mapping[str, str]
) -> Visits:
    """Find the states that no trace visited. A trace need only agree in the variables that it has."""
    space, states = exploration.space, exploration.states
    for name in bind.keys() - space.by_name.keys():
        advice = did_you_mean(name, space.by_name, f"It has {listed(space.by_name)}.")
        raise TraceguardError(f"--bind: the model has no {name!r}.{advice}")
    visited, unobserved, strays = np.zeros(len(states), bool), dict[str, None](), 0
    for source in sources:
        exprs = _bind(space, source, scope, bind)
        unobserved |= dict.fromkeys(name for name in space.by_name if name not in exprs)
        seen = _seen(space, source, exprs)
        count = seen.count
        numbers = seen.numbers(projected(states, [space.by_name[name] for name in exprs]))
        visited |= numbers < count
        strays += count - len(np.unique(numbers[numbers < count]))
    return Visits(states[~visited], list(unobserved), strays if exploration.is_complete else 0)


def signal_names(space: Space) -> dict[str, str]:
    """What each variable is called in a trace."""
    registers = {each.name: each.state.text for each in space.model.machines if each.state}
    return {name: registers.get(name, name) for name in space.by_name}


def _bind(space: Space, source: Source, scope_name: str | None, bind: Mapping[str, str]) -> dict[str, Expr]:
    hierarchy, names = source.hierarchy, signal_names(space)
    scope = hierarchy.find_scope(scope_name)
    exprs = {}
    for name, text in (names | dict(bind)).items():
        is_optional = name not in bind and text.replace(".", "_").isidentifier()
        if not is_optional or hierarchy.matching(text, scope):
            exprs[name] = load_expression(f"the signal of {name}", text, hierarchy, scope)
    if not signals_of(exprs.values()):
        raise TraceguardError(
            f"{source.name} has none of {listed(names.values())}. Connect them with --bind NAME=SIGNAL."
        )
    return exprs


def _seen(space: Space, source: Source, exprs: Mapping[str, Expr]) -> Numbering:
    """Collect a trace's states after each change, but none with a value that is unknown or out of range."""
    machines = [machine for machine in space.model.machines if machine.name in exprs]
    registers = {machine.name: Register(exprs[machine.name], machine.states) for machine in machines}
    signals = signals_of(exprs.values())
    clock = Clock("change", tuple(signals))
    timeline, seen = Timeline([clock]), Numbering(space.width)
    for block in source.blocks(signals):
        edges = timeline.advance(block)[clock]
        evaluate = Evaluator().advance(len(edges), Samples(block.__getitem__, edges).of)
        states, is_valid = np.zeros((len(edges), space.width), np.int64), np.ones(len(edges), bool)
        for name, expr in exprs.items() if len(edges) else ():
            variable = space.by_name[name]
            if name in registers:
                values = registers[name].decode(evaluate(expr))
            else:
                values = bounded(evaluate(expr), variable.size).astype(np.int64)
            is_valid &= (values >= 0) & (values < variable.size)
            states[:, variable.word] |= values << variable.shift
        seen.numbers(states[is_valid])
    return seen
