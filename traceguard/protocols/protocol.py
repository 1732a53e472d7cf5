"""A protocol: its roles, channels and rules, as its pack states them, and its family's Python."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from traceguard.errors import TraceguardError
from traceguard.protocols.elaboration import (
    CHANNEL,
    CLOCK,
    RESET,
    RULES_FOLDER,
    BusReader,
    Elaborated,
    Module,
    PackFile,
    channel_instances,
    elaborate_pair,
)
from traceguard.sva.frontend.design import NO_MACROS, Design, Macros, read_code
from traceguard.sva.tree import Assertion
from traceguard.text import listed

if TYPE_CHECKING:
    from traceguard.protocols.decoding.decoder import Decoder
    from traceguard.protocols.decoding.phases import VariantEvidence

LANES = "LANES"


class Role(NamedTuple):
    """A port of a pack, which is connected to the trace's signals."""

    name: str
    words: tuple[str, ...]  # how its signal may be spelt, likeliest first
    width: int | str  # or the parameter that sets it
    marks: Mapping[str, str]  # its attributes

    @property
    def side(self) -> str | None:
        """The side that drives it; None if either may."""
        return self.marks.get("from")

    @property
    def is_payload(self) -> bool:
        """Whether it takes all the payload signals of an interface, side by side."""
        return "payload" in self.marks


class Family(NamedTuple):
    """What some related packs need that SystemVerilog cannot say. `builtin/` has one for each protocol."""

    name: str = ""
    decoder: type[Decoder] | None = None
    channels: tuple[str, ...] = ()  # that the decoder cannot do without
    specification: str = ""  # whose sections its rules cite
    is_stream: bool = False  # each transfer is a word that stands alone
    fields: Mapping[str, str] = {}  # a stream's payload roles, by what all streams call them
    is_msb_first: bool = False  # a word's first symbol is in its high bits
    holds_all: bool = False  # whatever else travels with a valid must be stable too
    is_named_by_flow: bool = False  # designers call a whole input interface `i_` or `in`, its ready included
    controls: tuple[str, ...] = ()  # handshake roles, besides the single bits that the pack `needs`
    channel_groups: tuple[tuple[str, ...], ...] = ()  # each works without the others
    shared_ready: str | None = None  # the role that all subordinates see, and that marks the manager's view
    # Given the width of each role: further views of one bus, as their anchors and the roles that they lack.
    views: Callable[[Mapping[str, int]], Sequence[tuple[str, Collection[str]]]] | None = None
    is_whole_port: Callable[[Protocol, Collection[str]], bool] | None = None  # given the roles that are bound
    # Where variants share their signals' names: one that is always followed, and the choice among them.
    witness: str | None = None
    choose_variant: Callable[[VariantEvidence], tuple[str, bool]] | None = None


class Protocol:
    """A pack of rules with the roles that bind it to a trace.

    A *bus* names every signal as a role, and has an instance of `valid_ready` for each channel. Any other
    protocol is a *pair*: it has one channel, whose handshake is its first two roles.
    """

    def __init__(self, path: Path, macros: Macros = NO_MACROS, is_bus: bool = False) -> None:
        self.path, self.is_bus = path, is_bus
        self._file = PackFile(path, macros, is_bus)
        design = Design(self._file.text, macros=self._file.macros)
        design.raise_errors()
        if len(design.tops) != 1:
            raise TraceguardError(f"{path} is a pack, so it must hold exactly one top module.")
        top = design.tops[0]
        self.name: str = top.name
        self.attributes = design.attributes(top.definition)
        self._settable = {p.name: str(p.value) for p in top.body.parameters if not p.isLocalParam}
        ports = (port for port in top.body.portList if port.name not in (CLOCK, RESET))
        self.roles = {port.name: self._role(port, design.attributes(port)) for port in ports}
        sizing = {role.width for role in self.roles.values()}
        self.parameters = {
            name: value
            for name, value in self._settable.items()
            if name not in sizing and not (is_bus and re.fullmatch(rf"HAS_.*|.*_WIDTH|{LANES}", name))
        }
        self.channels = self._channels(design)  # each with the roles that its handshake reads
        self._module = Module(self.name, self._file.text, self._file.macros)
        self._elaborated: dict[frozenset[tuple[str, object]], Elaborated] = {}
        if is_bus and not self.channels:
            raise TraceguardError(f"{path} is a bus, so it needs an instance of {CHANNEL} for each channel.")
        if not is_bus and (len(self.roles) < 2 or any(role.is_payload for role in self.handshake)):
            problem = f"after {CLOCK} and {RESET}, a pack's next two ports are its handshake"
            raise TraceguardError(f"{path}: {problem}.")
        if strangers := sorted({role for roles in self.needs(True) for role in roles} - self.roles.keys()):
            raise TraceguardError(f"{path}: the pack needs {listed(strangers)}, but has no such port.")

    def __deepcopy__(self, _: object) -> Protocol:
        return self  # it never changes

    def _role(self, port: Any, marks: Mapping[str, str]) -> Role:
        parameter = f"{port.name.upper()}_WIDTH"
        if self.is_bus:
            declared = str(port.internalSymbol.syntax.parent.header)
            parameter = "".join(re.findall(r"\[\s*(\w+_WIDTH)\s*-\s*1\s*:\s*0\s*\]", declared)[:1])
        width = parameter if parameter in self._settable else int(port.type.bitWidth)
        return Role(port.name, tuple(marks.get("names", port.name).lower().split()), width, marks)

    def _channels(self, design: Design) -> dict[str, set[str]]:
        if not self.is_bus:
            return {role.name: {own.name for own in self.handshake} for role in self.handshake[:1]}
        return {
            name: {
                word
                for connection in instance.portConnections
                if connection.port.name in ("valid", "ready") and connection.expression
                for word in re.findall(r"\w+", str(connection.expression.syntax or connection.port.name))
                if word in self.roles
            }
            for name, instance in channel_instances(design).items()
        }

    @cached_property
    def family(self) -> Family:
        """The built-in family that its `bus` attribute or its handshake names, or else a generic one."""
        name = self.attributes["bus"] if self.is_bus else "_".join(role.name for role in self.handshake)
        is_variant = "clockless" in self.attributes or "tentative" in self.attributes
        module = f"traceguard.protocols.builtin.{name}"
        if name.isidentifier() and (self.is_bus or is_variant) and find_spec(module):
            family: Family = import_module(module).FAMILY
            lacks_channels = not self.channels.keys() >= set(family.channels)
            if lacks_channels or (family.is_stream and len(self.channels) > 1):
                raise TraceguardError(
                    f'{self.path}: bus = "{name}" is for a copy of that built-in pack, with the same '
                    "channels. For a bus of your own, write the attribute `bus` without a value."
                )
            return family._replace(name=name)
        if not self.is_bus:
            return Family(self.name, is_stream=True)
        if re.search(r"\(\*\s*tracked\b", read_code(self.path)):
            problem = f"has `tracked` rules, but no built-in protocol is named {name!r}"
            raise TraceguardError(f"{self.path} {problem}.")
        from traceguard.protocols.decoding.decoder import InOrder

        return Family(self.name, InOrder, is_stream=len(self.channels) == 1, is_named_by_flow=True)

    @property
    def source(self) -> str:
        """The pack as one file that needs no other of ours, for a user to copy."""
        return self._file.self_contained

    @property
    def is_built_in(self) -> bool:
        return self.path.parent == RULES_FOLDER

    @property
    def variant(self) -> str:
        """How a clockless protocol signals, "levels" or "toggles". It is empty for one with a clock."""
        return self.attributes.get("clockless", "")

    @property
    def is_clockless(self) -> bool:
        return bool(self.variant)

    @property
    def handshake(self) -> list[Role]:
        """The valid and the ready of a pair or a stream."""
        return list(islice(self.roles.values(), 2))

    @property
    def payload_role(self) -> str | None:
        return min((role.name for role in self.roles.values() if role.is_payload), default=None)

    @cached_property
    def controls(self) -> list[str]:
        """The roles of the handshake wires, which tell one interface from another."""
        needed = {name for names in self.needs(True) for name in names}
        own = {name for name in needed if self.roles[name].width == 1 or not self.is_bus}
        return [name for name in self.roles if name in own or name in self.family.controls]

    def needs(self, is_requested: bool) -> list[list[str]]:
        """The sets of roles that each make an interface. A protocol that the user named needs fewer."""
        if not self.is_bus:
            return [[role.name for role in self.handshake]]
        if "needs" not in self.attributes:
            channels = self.elaborate().channels
            read = {port for each in channels for port in each.valid.ports | each.taken.ports}
            return [[name for name in self.roles if name in read]]
        texts = [self.attributes["needs"], self.attributes.get("if_asked", "") if is_requested else ""]
        return [roles.split() for text in texts for roles in text.split("|") if roles.strip()]

    def is_forward(self, role: str) -> bool:
        """Whether the side that starts a transaction drives this role."""
        side = self.roles[role].side
        return side is not None and side == next(filter(None, (each.side for each in self.roles.values())))

    def marked(self, attribute: str) -> list[str]:
        """The roles whose ports have this attribute."""
        return [role.name for role in self.roles.values() if attribute in role.marks]

    def width_of(self, role: str) -> int | None:
        """The width that a role's signal must have; None if any will do."""
        width = self.roles[role].width
        return width if isinstance(width, int) and (width == 1 or not self.is_bus) else None

    def elaborate(self, parameters: Mapping[str, object] = {}, widths: Mapping[str, int] = {}) -> Elaborated:
        """Elaborate its rules and channels. `widths` has the roles that are connected."""
        values = {name: parameters[name] for name in self._settable if name in parameters}
        for name, role in self.roles.items() if widths else ():
            if self.is_bus and f"HAS_{name.upper()}" in self._settable:
                values[f"HAS_{name.upper()}"] = int(name in widths)
            if isinstance(role.width, str) and name in widths:
                values[role.width] = max(widths[own] for own in widths if self.roles[own].width == role.width)
        key = frozenset(values.items())
        if key not in self._elaborated:
            design = self._module.design(values)
            self._elaborated[key] = (
                BusReader(design, self._file.parts).read() if self.is_bus else elaborate_pair(design)
            )
        return self._elaborated[key]

    def assertions(self, parameters: Mapping[str, object] = {}) -> list[Assertion]:
        return [rule.assertion for rule in self.elaborate(parameters).rules]

    @property
    def every_rule(self) -> list[Assertion]:
        """Its rules, with those that only some parameters or widths switch on."""
        optional = {name: 1 for name, value in self.parameters.items() if value == "-1"}
        all_on = dict.fromkeys(self.parameters, 1) | {LANES: 2}
        variants = [optional, all_on, {}] if self.is_bus else [optional]
        return list({rule.name: rule for values in variants for rule in self.assertions(values)}.values())
