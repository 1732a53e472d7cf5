"""A machine as its table states it. Nothing here needs a trace; docs/machines.md lists the keys."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from traceguard.checks.fsm.document import Entry, Expression, read_document
from traceguard.errors import TraceguardError
from traceguard.sva.frontend.inline import load_expression
from traceguard.sva.graphs import reachable
from traceguard.waves.hierarchy.signals import Declaration, Hierarchy

MAX_STATES = 1024
MAX_LATENCY = 256

DIAGRAM_KEYS = ("initial", "states", "arcs", "events", "state")
ARC_KEYS = ("from", "on", "when", "to")
_REQUIRED = ("initial", "states", "arcs")
_SIGNAL_KEYS = ("clock", "reset", "key", "valid")
_KEYS = (*DIAGRAM_KEYS, *_SIGNAL_KEYS, "outputs", "latency", "no_arc", "title", "format")


class State(NamedTuple):
    name: str
    encoding: int | str  # a text is how a dump spells the state
    place: str


class Arc(NamedTuple):
    """A transition from one state on one event. An entry of the table with several becomes as many arcs."""

    source: str
    event: str | None
    guard: Expression | None
    target: str
    entry: Entry

    @property
    def label(self) -> str:
        return " ".join(filter(None, [self.event, self.guard and f"[{self.guard.text}]"]))

    def __str__(self) -> str:
        return f"{self.source} -> {self.target}" + (f" on {self.label}" if self.label else "")

    def hides(self, later: Arc) -> bool:
        same_guard = self.guard is None or (later.guard is not None and self.guard.text == later.guard.text)
        return self.source == later.source and self.event in (None, later.event) and same_guard


class Machine(NamedTuple):
    name: str
    states: list[State]
    initial: str
    events: dict[str, Expression]
    arcs: list[Arc]  # state by state, and for each in order of priority
    state: Expression | None  # the design's register
    clock: Expression | None = None
    reset: Expression | None = None
    key: Expression | None = None
    valid: Expression | None = None
    outputs: Mapping[str, Expression] = {}
    latency: int = 1
    needs_an_arc: bool = False  # for every event

    @property
    def names(self) -> list[str]:
        return [state.name for state in self.states]

    def unreachable_arcs(self) -> list[Arc]:
        targets: dict[str, list[str]] = {name: [] for name in self.names}
        for arc in self.arcs:
            targets[arc.source].append(arc.target)
        reached = reachable([self.initial], targets.__getitem__)
        return [arc for arc in self.arcs if arc.source not in reached]


def load_machine(name: str | os.PathLike[str]) -> Machine:
    return parse_machine(read_document(name))


def parse_machine(document: Entry) -> Machine:
    if "machines" in document.value:
        raise document.error("this is a model of several machines. Run it with `traceguard explore`.")
    keys = document.table(_KEYS, _REQUIRED)
    machine = parse_diagram(Path(document.file).stem, document, ARC_KEYS)
    outputs = keys["outputs"].table(machine.names) if "outputs" in keys else {}
    if machine.state is None and not outputs:
        raise document.error("name the design's register in `state`, or give each state's [outputs].")
    clock, reset, key, valid = (keys[name].expression() if name in keys else None for name in _SIGNAL_KEYS)
    return machine._replace(
        arcs=_without_hidden(machine.arcs),
        clock=clock,
        reset=reset,
        key=key,
        valid=valid,
        outputs={name: entry.expression() for name, entry in outputs.items()},
        latency=keys["latency"].number(1, MAX_LATENCY) if "latency" in keys else 1,
        needs_an_arc="no_arc" in keys and keys["no_arc"].one_of(("hold", "error"), "choice") == "error",
    )


def parse_diagram(name: str, table: Entry, arc_keys: Sequence[str]) -> Machine:
    """Parse the part that a golden machine shares with a machine of a model."""
    keys = table.table(required=_REQUIRED)
    states = _states(keys["states"])
    names = {state.name: number for number, state in enumerate(states)}
    events = keys["events"].table() if "events" in keys else {}
    arcs = [arc for entry in keys["arcs"].items() for arc in _arcs(entry, arc_keys, names, events)]
    if not arcs:
        raise keys["arcs"].error("a machine needs at least one arc.")
    return Machine(
        name,
        states,
        keys["initial"].one_of(names, "state"),
        {event: entry.expression() for event, entry in events.items()},
        sorted(arcs, key=lambda arc: names[arc.source]),
        keys["state"].expression() if "state" in keys else None,
    )


def _states(entry: Entry) -> list[State]:
    if isinstance(entry.value, list):
        states = [State(item.text(), number, item.place) for number, item in enumerate(entry.items())]
    else:
        states = [State(name, _encoding(item), item.place) for name, item in entry.table().items()]
    if not 0 < len(states) <= MAX_STATES:
        raise entry.error(f"a machine has from 1 to {MAX_STATES:,} states, not {len(states):,}.")
    owners: dict[tuple[str, int | str], State] = {}
    for state in states:
        for claim in (("name", state.name), ("encoding", spelling(state.encoding))):
            if (owner := owners.setdefault(claim, state)) is not state:
                problem = f"{owner.name} and {state.name} have the same {claim[0]}, {claim[1]!r}."
                raise TraceguardError(f"{state.place}: {problem}")
    return states


def spelling(encoding: int | str) -> int | str:
    """Normalise an encoding, since VHDL has no letter case and pads a string of fixed length."""
    return encoding.strip().casefold() if isinstance(encoding, str) else encoding


def _encoding(entry: Entry) -> int | str:
    if type(entry.value) is int and entry.value >= 0:
        return entry.value
    if not isinstance(entry.value, str):
        raise entry.error(f"an encoding is a number from 0 up, or a text; not {entry.value!r}.")
    if not re.fullmatch(r"\d*\s*'[bodh]\s*\w+", entry.text(), re.IGNORECASE):
        return entry.text()
    literal = load_expression(entry.place, entry.text(), Hierarchy([Declaration((), "_", 1, 0)]), ())
    value, unknown = literal.detail
    if unknown:
        raise entry.error("an encoding cannot have x or z bits.")
    return int(value)


def _arcs(
    entry: Entry, allowed: Sequence[str], states: Mapping[str, int], events: Mapping[str, Entry]
) -> Iterator[Arc]:
    keys = entry.table(allowed, required=("from", "to"))
    sources = [item.one_of([*states, "*"], "state") for item in keys["from"].items()]
    triggers = [item.one_of(events, "event") for item in keys["on"].items()] if "on" in keys else None
    if not sources or triggers == []:
        raise entry.error("this arc can never be taken, since one of its lists is empty.")
    guard = keys["when"].expression() if "when" in keys else None
    target = keys["to"].one_of(states, "state")
    for source in states if "*" in sources else dict.fromkeys(sources):
        for event in dict.fromkeys(triggers) if triggers else [None]:
            yield Arc(source, event, guard, target, entry)


def _without_hidden(arcs: Sequence[Arc]) -> list[Arc]:
    """Drop the arcs that earlier ones hide, and refuse an entry of the table that is left with none."""
    kept: dict[str, list[Arc]] = {}
    hidden: list[tuple[Arc, Arc]] = []
    for arc in arcs:
        earlier = kept.setdefault(arc.source, [])
        if winner := next((other for other in earlier if other.hides(arc)), None):
            hidden.append((arc, winner))
        else:
            earlier.append(arc)
    visible = [arc for own in kept.values() for arc in own]
    alive = {arc.entry.label for arc in visible}
    for arc, winner in hidden:
        if arc.entry.label not in alive:
            raise arc.entry.error(
                f"{arc} can never be taken, since {winner} (line {winner.entry.line}) comes first. "
                "Reorder them, or give the first a guard with `when`."
            )
    return visible
