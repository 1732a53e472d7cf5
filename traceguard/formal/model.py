"""Several machines with shared wires and bounded counters. docs/explore.md lists the keys."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from traceguard.checks.fsm.document import Entry, Expression
from traceguard.checks.fsm.table import ARC_KEYS, DIAGRAM_KEYS, Arc, Machine, parse_diagram
from traceguard.errors import TraceguardError, did_you_mean
from traceguard.options import whole_number
from traceguard.text import listed

MAX_COUNT = 10**9

_NAMING_KEYS = ("machines", "params", "wires", "counters")
_KEYS = (*_NAMING_KEYS, "invariants", "at_end", "title", "format")
_MOVE_KEYS = (*ARC_KEYS, "set", "requires", "does")


class Promise(NamedTuple):
    words: str
    condition: Expression


class Shared(NamedTuple):
    """A wire or a counter, as the file declares it."""

    name: str
    kind: Literal["wire", "counter"]
    initial: Expression
    most: Expression


class Move(NamedTuple):
    machine: Machine
    arc: Arc
    assignments: dict[str, Expression]  # all at once, from the values before the move
    requires: list[Promise]
    words: str

    @property
    def guards(self) -> list[Expression]:
        event = self.machine.events[self.arc.event] if self.arc.event else None
        return list(filter(None, [event, self.arc.guard]))


class Model(NamedTuple):
    name: str
    params: dict[str, int]
    machines: list[Machine]
    shared: list[Shared]
    moves: list[Move]  # machine by machine, and state by state
    invariants: list[Promise]
    at_end: list[Promise]  # with none, a state in which nobody can move is a deadlock

    def expressions(self) -> Iterator[Expression]:
        for variable in self.shared:
            yield from (variable.initial, variable.most)
        for machine in self.machines:
            yield from machine.events.values()
        for move in self.moves:
            yield from (*move.guards, *move.assignments.values())
            yield from (promise.condition for promise in move.requires)
        yield from (promise.condition for promise in (*self.invariants, *self.at_end))


def parse_model(document: Entry, params: Mapping[str, int | str] = {}) -> Model:
    if "machines" not in document.value and "arcs" in document.value:
        raise document.error("this is one machine, not a model. Replay it with `traceguard check --fsm`.")
    keys = document.table(_KEYS, required=["machines"])
    tables = {key: keys[key].table() if key in keys else {} for key in _NAMING_KEYS}
    _refuse_bad_names(tables)
    if not tables["machines"]:
        raise keys["machines"].error("a model needs a machine, as [machines.NAME].")
    for entry in tables["machines"].values():
        entry.table(DIAGRAM_KEYS)
    machines = [parse_diagram(name, entry, _MOVE_KEYS) for name, entry in tables["machines"].items()]
    shared = [_wire(*item) for item in tables["wires"].items()]
    shared += [_counter(*item) for item in tables["counters"].items()]
    values, assignable = _params(tables["params"], params), [each.name for each in shared]
    moves = [_move(machine, arc, assignable) for machine in machines for arc in machine.arcs]
    invariants, at_end = _promises(keys.get("invariants")), _promises(keys.get("at_end"))
    return Model(Path(document.file).stem, values, machines, shared, moves, invariants, at_end)


def _refuse_bad_names(tables: Mapping[str, Mapping[str, Entry]]) -> None:
    owners: dict[str, Entry] = {}
    for table in tables.values():
        for name, entry in table.items():
            if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
                raise entry.error("expressions use this name, so it can have only letters, digits and _.")
            if owners.setdefault(name, entry) is not entry:
                raise entry.error(f"{owners[name].label} has this name already.")


def _params(declared: Mapping[str, Entry], given: Mapping[str, int | str]) -> dict[str, int]:
    values = {name: entry.number(-MAX_COUNT, MAX_COUNT) for name, entry in declared.items()}
    for name, value in given.items():
        if name not in values:
            advice = did_you_mean(name, values, f"This model has {listed(values) or 'none'}.")
            raise TraceguardError(f"--param: there is no parameter {name!r}.{advice}")
        values[name] = whole_number(name, value)
    return values


def _wire(name: str, entry: Entry) -> Shared:
    return Shared(name, "wire", entry.expression(), Expression("1", f"{entry.place}.max"))


def _counter(name: str, entry: Entry) -> Shared:
    keys = entry.table(("max", "initial"), required=["max"])
    initial = keys["initial"].expression() if "initial" in keys else Expression("0", f"{entry.place}.initial")
    return Shared(name, "counter", initial, keys["max"].expression())


def _move(machine: Machine, arc: Arc, shared: list[str]) -> Move:
    keys = arc.entry.table()
    assigned = keys["set"].table(shared) if "set" in keys else {}
    assignments = {name: entry.expression() for name, entry in assigned.items()}
    requires = _promises(keys.get("requires"))
    action = keys["does"].text() if "does" in keys else f"takes {arc}"
    return Move(machine, arc, assignments, requires, f"{machine.name} {action}")


def _promises(entry: Entry | None) -> list[Promise]:
    """Read a table from what is promised to its condition, or a list of bare conditions."""
    if entry is None:
        return []
    if isinstance(entry.value, dict):
        return [Promise(words, condition.expression()) for words, condition in entry.table().items()]
    return [Promise(item.text(), item.expression()) for item in entry.items()]
