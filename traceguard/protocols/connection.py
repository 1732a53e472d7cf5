"""Connect a protocol's rules and channels to the signals that one interface has."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from traceguard.protocols.channel import IN_RESET
from traceguard.protocols.elaboration import RESET, ChannelPorts, PackRule
from traceguard.protocols.protocol import LANES, Protocol
from traceguard.sva import expr as ex
from traceguard.sva.evaluator import Evaluator
from traceguard.sva.expr import Expr
from traceguard.sva.tree import Assertion


class Field(NamedTuple):
    """A part of a channel's payload."""

    role: str
    expr: Expr
    strobes: Expr | None  # a bit for each byte that counts


class WiredChannel(NamedTuple):
    """A channel on real signals."""

    sender: str
    awaited: str  # what it waits for in a stall, in plain words
    valid: Expr
    taken: Expr
    fields: list[Field]
    answers: str | None


class WiredRule(NamedTuple):
    """An assertion with the expression for each port that it reads. The reset among them is IN_RESET."""

    assertion: Assertion
    channel: str | None
    ports: dict[str, Expr]


class Connection:
    """A protocol on some signals, which are given by role.

    A signal that is absent from a dump does not exist, and takes its default. In a capture it may only lack
    a probe. So there, and where it `is_partial`, rules do without the defaults that are marked `probe`.
    """

    def __init__(
        self,
        protocol: Protocol,
        signals: Mapping[str, Expr],
        parameters: Mapping[str, int | str],
        is_capture: bool = False,
        is_partial: bool = False,
        shared_roles: Collection[str] = (),
    ) -> None:
        self.protocol, self.signals, self.is_capture = protocol, signals, is_capture
        self.shared_roles = shared_roles  # that it has in common with other subordinates
        self.lanes = self._lanes() if protocol.is_bus else 0
        self.given = {name: value for name, value in parameters.items() if name in protocol.parameters}
        widths = {role: expr.width for role, expr in signals.items()}
        self._pack = protocol.elaborate(self.given | ({LANES: self.lanes} if protocol.is_bus else {}), widths)
        self.parameters = self._pack.parameters
        sized = {role: ex.resize(expr, self._pack.widths[role]) for role, expr in signals.items()}
        self._assumed = {**self._pack.defaults, **(sized if protocol.is_bus else signals), RESET: IN_RESET}
        unprobed = set(protocol.marked("probe") if is_capture or is_partial else ()) - signals.keys()
        self._ports = {role: expr for role, expr in self._assumed.items() if role not in unprobed}
        self.channels = {each.name: wired for each in self._pack.channels if (wired := self._wired(each))}

    def __deepcopy__(self, _: object) -> Connection:
        return self  # it never changes, and copying it is slow

    def has(self, *roles: str) -> bool:
        return all(role in self.signals for role in roles)

    def value(self, role: str) -> Expr | None:
        """A signal at its own width, or a default that can be relied on."""
        return self.signals.get(role) or self._ports.get(role)

    @property
    def tracked(self) -> list[PackRule]:
        """The rules that a decoder judges."""
        return [rule for rule in self._pack.rules if rule.is_tracked and self._has_channel(rule)]

    @property
    def unconnected(self) -> Iterator[tuple[Assertion, list[str]]]:
        """Each rule of a pair that lacks a signal, with the roles that it lacks."""
        for assertion, *_ in () if self.protocol.is_bus else self._pack.rules:
            if missing := _ports_read(assertion) - self._ports.keys():
                yield assertion, sorted(missing)

    def rules(self) -> Iterator[WiredRule]:
        """Each assertion that has its signals. Of a bus, only those that could fail with its defaults."""
        for rule in self._pack.rules:
            if rule.is_tracked or not self._has_channel(rule):
                continue
            ports = self._ports if rule.ports is None else self._part_ports(rule.ports)
            if _ports_read(rule.assertion) <= ports.keys():
                assertion = rule.for_payload(ports["data"].width) if "data" in ports else rule.assertion
                if not self.protocol.is_bus or _could_fail(assertion, ports):
                    yield WiredRule(assertion, rule.channel, ports)

    def roles_of(self, channel: str) -> list[str]:
        """The roles of a channel's handshake, and then those of its payload."""
        wired = self.channels[channel]
        handshake = {*wired.valid.walk(), *wired.taken.walk()}
        controls = [role for role, expr in self.signals.items() if expr in handshake]
        return controls + [field.role for field in wired.fields]

    def stream_fields(self) -> dict[str, Expr]:
        """The payload of a bus with one channel, under the names that all streams share."""
        roles = [field.role for channel in self.channels.values() for field in channel.fields]
        return {self.protocol.family.fields.get(role, role): self.signals[role] for role in roles}

    def _has_channel(self, rule: PackRule) -> bool:
        return rule.channel is None or rule.channel in self.channels

    def _part_ports(self, connections: Mapping[str, Expr]) -> dict[str, Expr]:
        ports = {}
        for name, expr in connections.items():
            known = self._assumed if name in ("valid", "ready") else self._ports
            if name == "data":
                if fields := self._fields(expr):
                    ports[name] = ex.concatenate([field.expr for field in fields])
            elif expr.ports <= known.keys():
                ports[name] = expr.bind(known)
        return ports

    def _wired(self, channel: ChannelPorts) -> WiredChannel | None:
        if not channel.valid.ports | channel.taken.ports <= self._assumed.keys():
            return None
        valid, taken = channel.valid.bind(self._assumed), _chosen(channel.taken).bind(self._assumed)
        if self.protocol.is_bus and not valid.signals:
            return None
        fields = self._fields(channel.payload) if channel.payload else []
        return WiredChannel(channel.sender, channel.awaited, valid, taken, fields, channel.answers)

    def _fields(self, payload: Expr) -> list[Field]:
        """The parts of a payload that are in the trace."""
        if payload.op == "concatenate":
            return [field for part in payload.args for field in self._fields(part)]
        if _chosen(payload) is not payload:
            return self._fields(_chosen(payload))
        carried = payload.args[1] if payload.op == "choose" else payload
        role = carried.detail
        if carried.op != "port" or role not in self.signals or not payload.ports <= self._ports.keys():
            return []
        masks = [self.signals.get(name) for name in self.protocol.roles[role].marks.get("lanes", "").split()]
        strobes = next((mask for mask in masks if mask and 8 * mask.width == self.signals[role].width), None)
        return [Field(role, self.signals[role] if carried is payload else payload.bind(self._ports), strobes)]

    def _lanes(self) -> int:
        """The bytes in a beat, or 0. A capture may hold only some bits, so there the strobes must agree."""
        widths: dict[int | str, int] = {}
        for role, expr in self.signals.items():
            size = self.protocol.roles[role].width
            widths[size] = max(widths.get(size, 0), expr.width)
        data, strobes = widths.get("DATA_WIDTH", 0), widths.get("STRB_WIDTH") or widths.get("MASK_WIDTH")
        is_sure = data == 8 * strobes if strobes else not self.is_capture
        return data // 8 if is_sure and data.bit_count() == 1 and data <= 1024 else 0


def _ports_read(assertion: Assertion) -> set[str]:
    return {port for expr in assertion.expressions() for port in expr.ports}


def _could_fail(assertion: Assertion, ports: Mapping[str, Expr]) -> bool:
    body = assertion.body
    conditions = body.args[0].terms() if body.op == "implication" else ()
    reads_signals = any(term.bind(ports).signals for term in body.obligation.terms())
    return reads_signals and not any(_is_never_true(term.bind(ports)) for term in conditions)


def _chosen(expr: Expr) -> Expr:
    """The side of a `?:` that a parameter selects."""
    if expr.op != "choose" or expr.args[0].ports:
        return expr
    return expr.args[2] if _is_never_true(expr.args[0]) else expr.args[1]


def _is_never_true(expr: Expr) -> bool:
    fixed = (part for part in ex.conjuncts(expr) if not part.signals)
    return any(not Evaluator().advance(1, None).truth(part)[0] for part in fixed)
