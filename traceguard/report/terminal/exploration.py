"""What `explore` prints."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from traceguard.formal.exploration import Counterexample, Exploration, Values
from traceguard.formal.space import Space
from traceguard.report.wording import Line, and_more
from traceguard.text import counted, listed

if TYPE_CHECKING:
    from rich.console import Console

    from traceguard.formal.visits import Visits

MOST_IN_JSON = 10_000
_MOST_SHOWN = 3  # violations with their paths
_MOST_MOVES = 40


def exploration_json(found: Exploration) -> dict[str, Any]:
    values, visits = found.space.values, found.visits
    violations = [
        {"message": each.message, "path": [m.words for m in each.moves], "state": values(each.states[-1])}
        for each in islice(found.violations(), MOST_IN_JSON)
    ]
    document = {
        "schema": 1,
        "model": found.model.name,
        "params": found.model.params,
        "status": found.status,
        "complete": found.is_complete,
        "states": len(found.states),
        "depth": found.depth,
        "violating_states": found.violation_count,
        "violations": violations,
        "unreachable": found.unreachable,
        "impossible_moves": [move.words for move in found.impossible_moves],
    }
    if visits:
        document["visited_states"] = len(found.states) - len(visits.unvisited)
        document["unvisited"] = [values(state) for state in visits.unvisited[:MOST_IN_JSON]]
        document["unobserved"] = visits.unobserved
    return document


def show_exploration(found: Exploration, console: Console, verbose: bool) -> None:
    # Not for JSON, which is quicker without rich.
    from traceguard.report.terminal.layout import Layout, labelled, print_sections

    layout = Layout.of(console, verbose)
    shown = list(islice(found.violations(), None if verbose else _MOST_SHOWN))
    sections: list[Iterable[Line]] = [_violation(each, found.space, verbose) for each in shown]
    if rest := found.violation_count - len(shown):
        sections.append([("", "", and_more(rest, "violating state"))])
    meetings = map(_meeting, found.unreachable)
    sections.append(_list("unreachable", meetings, len(found.unreachable), layout.most))
    never = [f"{move.machine.name}: {move.arc}" for move in found.impossible_moves]
    sections.append(_list("never taken", never, len(never), layout.most))
    sections += [_visits(found, found.visits, 2 * layout.most)] if found.visits else []
    sections.append([_verdict(found)])
    print_sections((labelled(section, layout.width) for section in sections), console)


def _spelt(values: Values) -> str:
    return "  ".join(f"{name}={value}" for name, value in values.items())


def _meeting(values: Values) -> str:
    return " with ".join(f"{name} in {state}" for name, state in values.items())


def _violation(violation: Counterexample, space: Space, verbose: bool) -> Iterator[Line]:
    moves, states = violation.moves, violation.states
    yield "FAIL ", "bold red", f"after {counted(len(moves), 'move')}: {violation.message}"
    yield "  start  ", "dim", _spelt(space.values(states[0]))
    skipped = 0 if verbose else max(0, len(moves) - _MOST_MOVES)
    if skipped:
        yield " " * 9, "", f"({counted(skipped, 'move')}; --verbose lists them)"
    for count, move in enumerate(moves[skipped:], skipped + 1):
        changes = ""
        if count < len(states):
            before, after = space.values(states[count - 1]), space.values(states[count])
            changes = _spelt({name: value for name, value in after.items() if value != before[name]})
        yield f"  {count:>5}  ", "dim", f"{move.words}: {changes}" if changes else move.words
    yield "  state  ", "dim", _spelt(space.values(states[-1]))


def _list(label: str, texts: Iterable[str], count: int, most: int) -> Iterator[Line]:
    for place, text in enumerate(islice(texts, min(most, count))):
        yield f"{'' if place else label:<12} ", "cyan", text
    if count > most:
        yield " " * 13, "", and_more(count - most)


def _visits(found: Exploration, visits: Visits, most: int) -> Iterator[Line]:
    total, missed = len(found.states), len(visits.unvisited)
    yield "visited      ", "cyan", f"{total - missed:,} of {counted(total, 'state')}"
    unvisited = (_spelt(found.space.values(state)) for state in visits.unvisited)
    yield from _list("unvisited", unvisited, missed, most)
    if visits.unobserved:
        lacks = f"A trace lacks {listed(visits.unobserved)}, so states that differ only there count as one"
        yield "warning      ", "yellow", f"{lacks}, and more may be unvisited. See --bind."
    if visits.strays:
        strays = counted(visits.strays, "state")
        yield "warning      ", "yellow", f"The traces show {strays} that the model never reaches."


def _verdict(found: Exploration) -> Line:
    name, states = found.model.name, counted(len(found.states), "reachable state")
    violations = counted(found.violation_count, "violation") if found.violation_count else "no violation"
    if found.is_complete:
        text = f"{name}: {states}, {violations}"
    else:
        text = f"{name}: incomplete, with {violations} in the first {states}. Raise --max-states."
    return f"{found.status.upper()} ", "bold green" if found.status == "pass" else "bold red", text
