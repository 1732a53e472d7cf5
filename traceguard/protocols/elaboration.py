"""Elaborate a pack's SystemVerilog into its rules and channels."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from traceguard.sva import tree
from traceguard.sva.expr import TRUE, Expr
from traceguard.sva.frontend.assertions import lower_assertions
from traceguard.sva.frontend.design import COMMENT, NO_MACROS, Design, Macros, placed_text, read_rules
from traceguard.sva.frontend.members import own_symbols
from traceguard.sva.frontend.properties import SequenceExpressions
from traceguard.sva.tree import Assertion, Place
from traceguard.text import listed

CLOCK, RESET = "clock", "reset"
CHANNEL = "valid_ready"  # the module that a bus instantiates for each channel
PAYLOAD_RULE = "data_stable"  # the rule of a pair or a channel that keeps its payload stable

_PACKAGE = Path(__file__).parents[1]
# The wheel has the rules inside the package; a checkout has them beside it.
RULES_FOLDER = _PACKAGE / "rules" if (_PACKAGE / "rules").is_dir() else _PACKAGE.parent / "rules"
_PARTS = {path.stem: path for path in (RULES_FOLDER / f"{CHANNEL}.sv", *RULES_FOLDER.glob("parts/*.sv"))}

_INCLUDE = re.compile(r'^ *`include "([^"]+)" *\n', re.MULTILINE)
_OTHER_SIDE = {"manager": "subordinate", "subordinate": "manager", "receiver": "sender"}
_DATA_WIDTH = "DATA_WIDTH"  # of a channel
# Arm's names for the rules of a channel, after the protocol's own prefix. A side is M or S.
_RULE_IDS = {
    "valid_hold": "ERR{side}_{valid}_STABLE",
    "data_stable": "ERR{side}_{{signal}}_STABLE",
    "valid_known": "ERR{side}_{valid}_X",
    "ready_known": "ERR{side}_{ready}_X",
    "max_wait": "REC{side}_{ready}_MAX_WAIT",
    "payload_known": "ERR{side}_{{signal}}_X",
}


class ChannelPorts(NamedTuple):
    """One channel, as expressions over the pack's ports."""

    name: str
    sender: str
    awaited: str  # what it waits for in a stall; empty for the signal that is its ready
    valid: Expr
    taken: Expr
    payload: Expr | None
    answers: str | None = None  # the channel whose requests it answers, in order


class PackRule(NamedTuple):
    """A rule of a pack. `ports` leads from a part's ports to expressions over the pack's own."""

    assertion: Assertion
    channel: str | None = None
    ports: Mapping[str, Expr] | None = None
    part: Module | None = None
    parameters: Mapping[str, int] = {}  # of the part

    @property
    def is_tracked(self) -> bool:
        """Whether a decoder judges it on a table of transactions. Such a rule has no property."""
        return "tracked" in self.assertion.attributes

    def for_payload(self, width: int) -> Assertion:
        """The rule for a payload of this width. A trace may have only some of its signals."""
        if not self.part or not any("data" in term.ports for term in self.assertion.body.terms()):
            return self.assertion
        rules = self.part.assertions({**self.parameters, _DATA_WIDTH: width})
        sized = next(rule for rule in rules if rule.place == self.assertion.place)
        return self.assertion._replace(body=sized.body)


class Elaborated(NamedTuple):
    """A pack with one choice of its parameters."""

    rules: list[PackRule]
    channels: list[ChannelPorts]
    widths: dict[str, int]
    defaults: dict[str, Expr]
    parameters: dict[str, int]


class Module:
    """A module of assertions in some text. It is elaborated once for each choice of its parameters."""

    def __init__(self, name: str, text: str, macros: Macros = NO_MACROS) -> None:
        self.name, self._text, self._macros = name, text, macros
        self._elaborated: dict[frozenset[tuple[str, object]], list[Assertion]] = {}

    def design(self, parameters: Mapping[str, object]) -> Design:
        design = Design(self._text, self.name, parameters, self._macros)
        design.raise_errors()
        return design

    def assertions(self, parameters: Mapping[str, object]) -> list[Assertion]:
        """Its assertions, whose expressions read its ports."""
        key = frozenset(parameters.items())
        if key not in self._elaborated:
            design = self.design(parameters)
            self._elaborated[key] = lower_assertions(design, _port_reader(design))
        return self._elaborated[key]


class PackFile:
    """A pack's text. That of a bus has the parts that it instantiates, unless it defines them itself."""

    def __init__(self, path: Path, macros: Macros, is_bus: bool) -> None:
        self.macros = macros.beside([path])
        self._inlined = _INCLUDE.sub(self._included, read_rules(path))
        code = COMMENT.sub("", self._inlined) if is_bus else ""
        own = [name for name in _PARTS if re.search(rf"\bmodule\s+{name}\b", code)]
        self._borrowed = [name for name in _PARTS if name not in own and re.search(rf"\b{name}\b", code)]
        self.text = "".join(map(placed_text, [path, *(_PARTS[name] for name in self._borrowed)]))
        self.parts = {name: Module(name, self.text, self.macros) for name in own}
        self.parts |= {name: _built_in_part(name) for name in self._borrowed}

    @property
    def self_contained(self) -> str:
        """The pack as one file that needs no other. Guards let a simulation compile several such packs."""
        text = self._inlined
        for name in self._borrowed:
            guard = f"TRACEGUARD_{name.upper()}"
            text += f"\n`ifndef {guard}\n`define {guard}\n{read_rules(_PARTS[name])}`endif\n"
        return text

    def _included(self, directive: re.Match[str]) -> str:
        paths = (Path(folder, directive[1]) for folder in self.macros.folders)
        # A file that is not there is left for pyslang to report.
        return next((read_rules(path) for path in paths if path.is_file()), directive[0])


@cache
def _built_in_part(name: str) -> Module:
    return Module(name, placed_text(_PARTS[name]))


def elaborate_pair(design: Design) -> Elaborated:
    """Read a pack without channel instances. Its first two roles are the handshake of its one channel."""
    widths = _port_widths(design)
    roles = [name for name in widths if name not in (CLOCK, RESET)]
    valid, ready = (Expr("port", widths[name], detail=name) for name in roles[:2])
    rules = [PackRule(rule, valid.detail) for rule in lower_assertions(design, _port_reader(design))]
    return Elaborated(rules, [ChannelPorts(valid.detail, "sender", "", valid, ready, None)], widths, {}, {})


def channel_instances(design: Design) -> dict[str, Any]:
    """The instances of CHANNEL in a bus pack, by the names of their channels."""
    instances = [i for i in own_symbols(design.tops[0].body, "Instance") if i.definition.name == CHANNEL]
    return {design.attributes(each).get("channel", each.name): each for each in instances}


class BusReader:
    """Reads one elaboration of a bus pack."""

    def __init__(self, design: Design, parts: Mapping[str, Module]) -> None:
        self._design, self._parts, self._body = design, parts, design.tops[0].body
        self._port = _port_reader(design)
        self._id_prefix = design.attributes(design.tops[0].definition).get("customary")
        self._sides = {port.name: design.attributes(port).get("from") for port in self._body.portList}
        self._lower = SequenceExpressions(design, self._port, lambda _: None)
        self._channels = channel_instances(design)
        self._parameters = _integral_parameters(self._body)

    def read(self) -> Elaborated:
        rules: list[PackRule] = []
        channels = []
        for instance in own_symbols(self._body, "Instance"):
            if (part := self._parts.get(instance.definition.name)) is None:
                problem = f"a bus pack can instantiate only {listed(_PARTS)}. Put these rules in the pack."
                raise self._design.error(instance.location, problem)
            marks = self._design.attributes(instance)
            name = marks.get("channel", instance.name)
            ports = self._connections(instance)
            values = _integral_parameters(instance.body)
            values.pop(_DATA_WIDTH, None)  # so that channels share an elaboration; `for_payload` sets it
            own = part.assertions(values)
            if part.name == CHANNEL:
                channels.append(channel := self._channel(instance, name, ports, marks))
                own = list(self._channel_rules(own, channel, ports, marks))
            rules += (PackRule(self._named(rule, name), name, ports, part, values) for rule in own)
        own = lower_assertions(self._design, self._port, with_instances=False)
        rules += map(PackRule, [*own, *self._tracked()])
        defaults = {p.name: self._lower(p.initializer) for p in self._body.portList if p.initializer}
        return Elaborated(rules, channels, _port_widths(self._design), defaults, self._parameters)

    def _connections(self, instance: Any) -> dict[str, Expr]:
        """The expression on each port of an instance. A channel has to have its reset and handshake."""
        connected = (each for each in instance.portConnections if each.port.name != CLOCK and each.expression)
        ports = {each.port.name: self._lower(each.expression) for each in connected}
        missing = [port for port in (RESET, "valid", "ready") if port not in ports]
        if missing and instance.definition.name == CHANNEL:
            raise self._design.error(instance.location, f"connect the {listed(missing)} of this channel.")
        return ports

    def _channel(
        self, instance: Any, name: str, ports: Mapping[str, Expr], marks: Mapping[str, str]
    ) -> ChannelPorts:
        def wire(mark: str) -> Expr | None:
            if mark not in marks:
                return None
            if (initializer := getattr(self._body.find(marks[mark]), "initializer", None)) is None:
                raise self._design.error(instance.location, f"`{mark}` must name a wire that has a value.")
            return self._lower(initializer)

        if marks.get("answers", name) not in self._channels or marks.get("answers") == name:
            others = listed((other for other in self._channels if other != name), "or") or "none"
            raise self._design.error(instance.location, f"`answers` must name another channel: {others}.")
        sender = marks.get("from") or self._side_of(ports["valid"]) or "sender"
        taken, payload = wire("taken") or ports["ready"], wire("carries") or ports.get("data")
        awaited = marks.get("ready", "ready")
        return ChannelPorts(name, sender, awaited, ports["valid"], taken, payload, marks.get("answers"))

    def _side_of(self, expr: Expr) -> str | None:
        return next(filter(None, map(self._sides.get, sorted(expr.ports))), None)

    def _channel_rules(
        self,
        rules: Sequence[Assertion],
        channel: ChannelPorts,
        ports: Mapping[str, Expr],
        marks: Mapping[str, str],
    ) -> Iterator[Assertion]:
        """The rules of CHANNEL in the words of the bus, and those that only Python can judge."""
        receiver = _OTHER_SIDE.get(channel.sender) or self._side_of(ports["ready"]) or "receiver"
        signals = {role: marks.get(role, role) for role in ("valid", "ready")}
        # No property can leave out the bytes without a strobe, at any width.
        unknown = "the payload is unknown, in a byte or field that counts"
        warning = "the receiver may ignore it"
        known = _tracked("payload_known", rules[0].place, unknown, kind="known", warning=warning)
        for rule in (*rules, known):
            blame = receiver if rule.attributes.get("blame") == "receiver" else channel.sender
            attributes = {**rule.attributes, "blame": blame}
            if "section" in marks and attributes.get("kind") == "hold":
                attributes["section"] = marks["section"]
            if self._id_prefix and rule.name in _RULE_IDS:
                side = "M" if blame in ("manager", "sender") else "S"
                rule_id = _RULE_IDS[rule.name].format(side=side, **signals)
                attributes["customary"] = f"{self._id_prefix}_{rule_id}"
            message = re.sub(r"\b(valid|ready)\b", lambda word: signals[word[0]], rule.message or "")
            yield rule._replace(message=message, attributes=attributes)
        if channel.answers:
            both = (self._connections(self._channels[channel.answers]), ports)
            shows = " ".join(port for own in both for role in signals for port in sorted(own[role].ports))
            common = {"blame": channel.sender, "shows": shows}
            yield _tracked("needs_request", known.place, "a response came with no request open", **common)
            if self._parameters.get("MAX_WAIT", -1) >= 0:
                message = "a request was not answered within MAX_WAIT cycles"
                yield _tracked("response_wait", known.place, message, **common, kind="wait")

    def _named(self, rule: Assertion, channel: str) -> Assertion:
        marks = {key: text.replace("{channel}", channel.upper()) for key, text in rule.attributes.items()}
        name = rule.name if len(self._channels) == 1 else f"{channel}.{rule.name}"
        return rule._replace(name=name, attributes=marks)

    def _tracked(self) -> Iterator[Assertion]:
        for constant in own_symbols(self._body, "Parameter"):
            if "tracked" in (marks := self._design.attributes(constant)):
                place = self._design.place(constant.syntax.sourceRange)
                yield _tracked(constant.name, place, constant.value.convertToStr().value, **marks)


def _tracked(name: str, place: Place, message: str, /, **marks: str) -> Assertion:
    """Make a rule without a property, which Python judges."""
    place, attributes = place._replace(text=message), {"tracked": "1", **marks}
    return Assertion(name, place, None, None, tree.boolean(TRUE), message, attributes=attributes)


def _port_widths(design: Design) -> dict[str, int]:
    return {port.name: int(port.type.bitWidth) for port in design.tops[0].body.portList}


def _port_reader(design: Design) -> Callable[[Any], Expr | None]:
    """A function that gives an expression for each port of the top module, and None for other symbols."""
    top = design.tops[0]
    paths = {f"{top.name}.{port.name}" for port in top.body.portList}

    def read(symbol: Any) -> Expr | None:
        is_port = symbol.hierarchicalPath in paths
        return Expr("port", symbol.type.bitWidth, detail=symbol.name) if is_port else None

    return read


def _integral_parameters(body: Any) -> dict[str, int]:
    return {p.name: int(p.value.value) for p in body.parameters if not p.isLocalParam and p.type.isIntegral}
