"""Packs for whole buses: many ports, and an instance of `valid_ready` for each channel."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from pyslang import ast

from traceguard.errors import TraceguardError
from traceguard.sva import tree
from traceguard.sva.expr import TRUE, Expr
from traceguard.sva.frontend.assertions import lower_assertions
from traceguard.sva.frontend.design import Design, line_directive, read_rules
from traceguard.sva.frontend.packs import CLOCK, RESET, RULES_FOLDER, Pack, Role, port_of
from traceguard.sva.frontend.properties import SequenceExpressions
from traceguard.sva.tree import Assertion

LANES = "LANES"
OTHER_SIDE = {"manager": "subordinate", "subordinate": "manager", "sender": "receiver", "receiver": "sender"}

_CHANNEL = "valid_ready"
_PARTS = {path.stem: path for path in (RULES_FOLDER / f"{_CHANNEL}.sv", *RULES_FOLDER.glob("parts/*.sv"))}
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

    @property
    def is_tracked(self) -> bool:
        """It is judged on the table of transactions, and has no property."""
        return "tracked" in self.assertion.attributes

    def for_payload(self, width: int) -> Assertion:
        """A trace may have only some of the signals that a channel's `data` is made of."""
        if not any("data" in term.ports for term in self.assertion.body.terms()):
            return self.assertion
        rules = _part(_CHANNEL).assertions({}, {"data": width})
        (sized,) = (rule for rule in rules if rule.place.line == self.assertion.place.line)
        return self.assertion._replace(body=sized.body)


class Elaborated(NamedTuple):
    rules: list[Bound]
    channels: list[ChannelPorts]
    widths: dict[str, int]
    defaults: dict[str, Expr]


class BusPack(Pack):
    def __init__(self, path: Path) -> None:
        self.path = path
        self._text = line_directive(str(path)) + read_rules(path)
        used = [part for name, part in _PARTS.items() if re.search(rf"\b{name}\s*#", self._text)]
        self._text += "".join(line_directive(str(part)) + read_rules(part) for part in used)
        self._buses: dict[tuple[tuple[str, object], ...], Elaborated] = {}
        design = Design(self._text)
        design.raise_errors()
        top = design.tops[0]
        self.name = top.name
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
        variants = (optional, optional | dict.fromkeys(self.parameters, 1) | {LANES: 2})
        return list({rule.name: rule for values in variants for rule in self.assertions(values)}.values())

    def elaborate(self, parameters: Mapping[str, object], widths: Mapping[str, int]) -> Elaborated:
        """`widths` has the ports that are connected."""
        values = {name: parameters[name] for name in self._settable if name in parameters}
        for role, port in self.ports.items() if widths else ():
            if f"HAS_{role.upper()}" in self._settable:
                values[f"HAS_{role.upper()}"] = int(role in widths)
            if isinstance(port.width, str) and role in widths:
                values[port.width] = max(widths[own] for own in widths if self.ports[own].width == port.width)
        key = tuple(sorted(values.items()))
        if key not in self._buses:
            design = Design(self._text, self.name, values)
            design.raise_errors()
            self._buses[key] = _Reader(design, self.attributes.get("customary")).bus()
        return self._buses[key]


def _declared_width(port: Any) -> int | str:
    sized = re.search(r"\[\s*(\w+_WIDTH)\s*-\s*1\s*:\s*0\s*\]", str(port.internalSymbol.syntax.parent.header))
    return sized[1] if sized else int(port.type.bitWidth)


@cache
def _part(name: str) -> Pack:
    return Pack(_PARTS[name])


def _members(scope: Any) -> Iterator[Any]:
    for member in scope:
        if member.kind != ast.SymbolKind.GenerateBlock:
            yield member
        elif not member.isUninstantiated:
            yield from _members(member)


class _Reader:
    """Reads one elaboration of a bus pack."""

    def __init__(self, design: Design, customary: str | None) -> None:
        self._design = design
        self._customary = customary
        self._body = design.tops[0].body
        self._widths = {port.name: int(port.type.bitWidth) for port in self._body.portList}
        self._lower = SequenceExpressions(design, self._port, lambda _: None)
        members = list(_members(self._body))
        self._instances = [member for member in members if member.kind == ast.SymbolKind.Instance]
        self._constants = [member for member in members if member.kind == ast.SymbolKind.Parameter]
        self._has_one_channel = sum(instance.definition.name == _CHANNEL for instance in self._instances) == 1

    def bus(self) -> Elaborated:
        rules, channels = [], []
        for instance in self._instances:
            marks = self._design.attributes(instance)
            ports = {
                connection.port.name: self._lower(connection.expression)
                for connection in instance.portConnections
                if connection.port.name != CLOCK
            }
            name = marks.get("channel", instance.name)
            rules += [Bound(rule, name, ports) for rule in self._part_rules(instance, name, marks)]
            if instance.definition.name == _CHANNEL:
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
        return Elaborated(rules, channels, self._widths, defaults)

    def _port(self, symbol: Any) -> Expr | None:
        return port_of(symbol, self._body.name, self._widths)

    def _wire(self, name: str | None) -> Expr | None:
        return self._lower(self._body.find(name).initializer) if name else None

    def _part_rules(self, instance: Any, channel: str, marks: Mapping[str, str]) -> Iterator[Assertion]:
        part = _part(instance.definition.name)
        values = {p.name: int(p.value.value) for p in instance.body.parameters if not p.isLocalParam}
        rules = part.assertions(values)
        if part.name == _CHANNEL:
            rules = [self._of_channel(rule, marks) for rule in (*rules, _payload_known(rules[0]))]
        for rule in rules:
            attributes = {
                key: text.replace("{channel}", channel.upper()) for key, text in rule.attributes.items()
            }
            name = rule.name if self._has_one_channel else f"{channel}.{rule.name}"
            yield rule._replace(name=name, attributes=attributes)

    def _of_channel(self, rule: Assertion, marks: Mapping[str, str]) -> Assertion:
        """A rule of `valid_ready`, in the words of the bus."""
        sender = marks.get("from", "sender")
        blame = sender if rule.attributes["blame"] == "sender" else OTHER_SIDE[sender]
        attributes = {**rule.attributes, "blame": blame}
        if "section" in marks and attributes.get("kind") == "hold":
            attributes["section"] = marks["section"]
        if self._customary:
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
