"""Packs for whole buses: many ports, and an instance of `valid_ready` for each channel."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pyslang import ast

from traceguard.errors import TraceguardError, listed
from traceguard.sva import tree
from traceguard.sva.expr import TRUE, Expr
from traceguard.sva.frontend.assertions import lower_assertions
from traceguard.sva.frontend.bus_parts import CHANNEL, PARTS, BusFile
from traceguard.sva.frontend.design import NO_MACROS, Design, Macros
from traceguard.sva.frontend.packs import CLOCK, RESET, Module, Pack, Role, port_reader
from traceguard.sva.frontend.properties import SequenceExpressions
from traceguard.sva.tree import Assertion

LANES = "LANES"
OTHER_SIDE = {"manager": "subordinate", "subordinate": "manager", "sender": "receiver", "receiver": "sender"}

_DATA_WIDTH = "DATA_WIDTH"  # of a channel
# Arm's names for the rules of a channel, after the protocol's own prefix. A side is M or S.
_CUSTOMARY = {
    "valid_hold": "ERR{side}_{valid}_STABLE",
    "data_stable": "ERR{side}_{{signal}}_STABLE",
    "valid_known": "ERR{side}_{valid}_X",
    "ready_known": "ERR{side}_{ready}_X",
    "max_wait": "REC{side}_{ready}_MAX_WAIT",
    "payload_known": "ERR{side}_{{signal}}_X",
}


class Port(NamedTuple):
    width: int | str  # or the parameter that sets it
    marks: Mapping[str, str]  # its attributes


class ChannelPorts(NamedTuple):
    name: str
    sender: str
    awaited: str
    valid: Expr
    taken: Expr
    payload: Expr


class Bound(NamedTuple):
    """A rule of a bus. `ports` leads from a part's ports to expressions over the bus's own."""

    assertion: Assertion
    channel: str | None = None
    ports: Mapping[str, Expr] | None = None
    part: Module | None = None
    parameters: Mapping[str, int] = {}  # of the part

    @property
    def is_tracked(self) -> bool:
        """It is judged on the table of transactions, and has no property."""
        return "tracked" in self.assertion.attributes

    def for_payload(self, width: int) -> Assertion:
        """A trace may have only some of the signals that a channel's `data` is made of."""
        if not self.part or not any("data" in term.ports for term in self.assertion.body.terms()):
            return self.assertion
        rules = self.part.assertions({**self.parameters, _DATA_WIDTH: width})
        sized = next(rule for rule in rules if rule.place == self.assertion.place)
        return self.assertion._replace(body=sized.body)


class Elaborated(NamedTuple):
    rules: list[Bound]
    channels: list[ChannelPorts]
    widths: dict[str, int]
    defaults: dict[str, Expr]
    parameters: dict[str, int]


class BusPack(Pack):
    def __init__(self, path: Path, macros: Macros = NO_MACROS) -> None:
        self.path = path
        self._file = BusFile(path, macros)
        self._buses: dict[frozenset[tuple[str, object]], Elaborated] = {}
        design = Design(self._file.text, macros=self._file.macros)
        design.raise_errors()
        top = design.tops[0]
        self.name = top.name
        self._module = Module(self.name, self._file.text, self._file.macros)
        self.attributes = design.attributes(top.definition)
        if len(design.tops) != 1 or "needs" not in self.attributes:
            raise TraceguardError(
                f"{path} is a bus pack, so it must hold one module, with a `needs` attribute."
            )
        self.ports = {
            port.name: Port(_declared_width(port), design.attributes(port))
            for port in top.body.portList
            if port.name not in (CLOCK, RESET)
        }
        self.roles = [
            Role(name, tuple(port.marks.get("names", name).lower().split()), False)
            for name, port in self.ports.items()
        ]
        self._settable = {p.name: str(p.value) for p in top.body.parameters if not p.isLocalParam}
        self.parameters = {
            name: value
            for name, value in self._settable.items()
            if not re.fullmatch(rf"HAS_.*|.*_WIDTH|{LANES}", name)
        }

    @property
    def source(self) -> str:
        return self._file.self_contained

    def width_of(self, role: str) -> int | None:
        return 1 if self.ports[role].width == 1 else None

    def assertions(
        self, parameters: Mapping[str, object] = {}, widths: Mapping[str, int] = {}
    ) -> list[Assertion]:
        return [rule.assertion for rule in self.elaborate(parameters, widths).rules]

    @property
    def every_rule(self) -> list[Assertion]:
        """Some rules are for one width of bus, or for one of its two modes."""
        optional = {name: 1 for name, value in self.parameters.items() if value == "-1"}
        variants = (optional, optional | dict.fromkeys(self.parameters, 1) | {LANES: 2}, dict[str, int]())
        return list({rule.name: rule for values in variants for rule in self.assertions(values)}.values())

    def elaborate(self, parameters: Mapping[str, object], widths: Mapping[str, int]) -> Elaborated:
        """`widths` has the ports that are connected."""
        values = {name: parameters[name] for name in self._settable if name in parameters}
        for role, port in self.ports.items() if widths else ():
            if f"HAS_{role.upper()}" in self._settable:
                values[f"HAS_{role.upper()}"] = int(role in widths)
            if isinstance(port.width, str) and role in widths:
                values[port.width] = max(widths[own] for own in widths if self.ports[own].width == port.width)
        key = frozenset(values.items())
        if key not in self._buses:
            reader = _Reader(self._module.design(values), self._file.parts, self.attributes.get("customary"))
            self._buses[key] = reader.bus()
        return self._buses[key]


def _declared_width(port: Any) -> int | str:
    sized = re.search(r"\[\s*(\w+_WIDTH)\s*-\s*1\s*:\s*0\s*\]", str(port.internalSymbol.syntax.parent.header))
    return sized[1] if sized else int(port.type.bitWidth)


def _numbers_given_to(body: Any) -> dict[str, int]:
    """The values of a module's integral parameters."""
    return {p.name: int(p.value.value) for p in body.parameters if not p.isLocalParam and p.type.isIntegral}


def _members(scope: Any) -> Iterator[Any]:
    for member in scope:
        if member.kind != ast.SymbolKind.GenerateBlock:
            yield member
        elif not member.isUninstantiated:
            yield from _members(member)


class _Reader:
    """Reads one elaboration of a bus pack."""

    def __init__(self, design: Design, parts: Mapping[str, Module], customary: str | None) -> None:
        self._design = design
        self._parts = parts
        self._port = port_reader(design)
        self._customary = customary
        self._body = design.tops[0].body
        self._widths = {port.name: int(port.type.bitWidth) for port in self._body.portList}
        self._lower = SequenceExpressions(design, self._port, lambda _: None)
        members = list(_members(self._body))
        self._instances = [member for member in members if member.kind == ast.SymbolKind.Instance]
        self._constants = [member for member in members if member.kind == ast.SymbolKind.Parameter]
        self._has_one_channel = sum(instance.definition.name == CHANNEL for instance in self._instances) == 1

    def bus(self) -> Elaborated:
        rules: list[Bound] = []
        channels = []
        for instance in self._instances:
            marks = self._design.attributes(instance)
            ports = {
                connection.port.name: self._lower(connection.expression)
                for connection in instance.portConnections
                if connection.port.name != CLOCK
            }
            name = marks.get("channel", instance.name)
            rules += self._part_rules(instance, name, ports, marks)
            if instance.definition.name == CHANNEL:
                taken, payload = self._wire(marks.get("taken")), self._wire(marks.get("carries"))
                sides = marks.get("from", "sender"), marks.get("ready", "ready")
                channels.append(
                    ChannelPorts(
                        name, *sides, ports["valid"], taken or ports["ready"], payload or ports["data"]
                    )
                )
        own = lower_assertions(self._design, self._port, with_instances=False)
        rules += map(Bound, [*own, *self._tracked()])
        defaults = {
            port.name: self._lower(port.initializer) for port in self._body.portList if port.initializer
        }
        return Elaborated(rules, channels, self._widths, defaults, _numbers_given_to(self._body))

    def _wire(self, name: str | None) -> Expr | None:
        return self._lower(self._body.find(name).initializer) if name else None

    def _part_rules(
        self, instance: Any, channel: str, ports: Mapping[str, Expr], marks: Mapping[str, str]
    ) -> Iterator[Bound]:
        if (part := self._parts.get(instance.definition.name)) is None:
            problem = f"a bus pack can instantiate only {listed(PARTS)}. Put these rules in the pack."
            raise self._design.error(instance.location, problem)
        values = _numbers_given_to(instance.body)
        values.pop(_DATA_WIDTH, None)  # so that channels share an elaboration; `for_payload` sets it
        rules = part.assertions(values)
        if part.name == CHANNEL:
            rules = [self._of_channel(rule, marks) for rule in (*rules, _payload_known(rules[0]))]
        for rule in rules:
            attributes = {
                key: text.replace("{channel}", channel.upper()) for key, text in rule.attributes.items()
            }
            name = rule.name if self._has_one_channel else f"{channel}.{rule.name}"
            yield Bound(rule._replace(name=name, attributes=attributes), channel, ports, part, values)

    def _of_channel(self, rule: Assertion, marks: Mapping[str, str]) -> Assertion:
        """A rule of `valid_ready`, in the words of the bus."""
        sender = marks.get("from", "sender")
        blame = OTHER_SIDE[sender] if rule.attributes.get("blame") == "receiver" else sender
        attributes = {**rule.attributes, "blame": blame}
        if "section" in marks and attributes.get("kind") == "hold":
            attributes["section"] = marks["section"]
        if self._customary and rule.name in _CUSTOMARY:
            side = "M" if blame in ("manager", "sender") else "S"
            attributes["customary"] = f"{self._customary}_{_CUSTOMARY[rule.name].format(side=side, **marks)}"
        message = re.sub(r"\b(valid|ready)\b", lambda word: marks.get(word[0], word[0]), rule.message or "")
        return rule._replace(message=message, attributes=attributes)

    def _tracked(self) -> Iterator[Assertion]:
        for constant in self._constants:
            if "tracked" in (marks := self._design.attributes(constant)):
                message = constant.value.convertToStr().value
                place = self._design.place(constant.syntax.sourceRange)._replace(text=message)
                yield Assertion(
                    constant.name, place, None, None, tree.boolean(TRUE), message, attributes=marks
                )


def _payload_known(beside: Assertion) -> Assertion:
    """No property can leave out the bytes without a strobe, at any width."""
    message = "the payload is unknown, in a byte or field that counts"
    marks = {"tracked": "1", "blame": "sender", "kind": "known", "warning": "the receiver may ignore it"}
    place = beside.place._replace(text=message)
    return Assertion("payload_known", place, None, None, tree.boolean(TRUE), message, attributes=marks)
