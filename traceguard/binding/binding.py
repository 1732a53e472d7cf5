"""A binding: one protocol on some signals of a trace. Checks, flows, monitors and proofs all take these."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from traceguard.diagnostics import Caveat, Diagnostic
from traceguard.protocols.connection import Connection
from traceguard.protocols.protocol import Protocol
from traceguard.sva import expr as ex
from traceguard.sva.expr import Expr
from traceguard.waves.hierarchy.paths import Scope
from traceguard.waves.hierarchy.signals import Signal
from traceguard.waves.sampling import EVERY_SAMPLE, Clock

MAX_LANES = 1024


class BoundSignal(NamedTuple):
    """A signal, a lane of one, or an expression that the user wrote."""

    path: str
    label: str  # short enough for a waveform
    expr: Expr
    masked: Expr | None = None  # what rules see, where part of it means nothing at times
    lane: int | None = None  # of a vector that packs several interfaces

    @staticmethod
    def of(signal: Signal) -> BoundSignal:
        return BoundSignal(signal.path, signal.name, ex.of_signal(signal))

    @staticmethod
    def seen_from(scope: Scope, signal: Signal) -> BoundSignal:
        """Bind a signal under a label that names any structs between a scope and it, as `req.addr` does."""
        label = ".".join((*signal.scope[len(scope) :], signal.name))
        return BoundSignal(signal.path, label, ex.of_signal(signal))

    def inverted(self) -> BoundSignal:
        return BoundSignal(f"!{self.path}", f"!{self.label}", ex.invert(self.expr))

    @property
    def wiring(self) -> Hashable:
        """A key that is equal for aliases."""
        return wiring(self.expr)

    def of_lane(self, lane: int, lanes: int) -> BoundSignal:
        """One interface's share of a vector that packs several."""
        width = self.expr.width // lanes
        low, high = (lane_number(self.expr.detail, bit) for bit in (lane * width, lane * width + width - 1))
        select = f"[{low}]" if width == 1 else f"[{high}:{low}]"
        share = ex.bits(self.expr, lane * width, width)
        return BoundSignal(self.path + select, self.label + select, share, lane=lane)


def wiring(expr: Expr) -> Hashable:
    """A key that is equal for expressions that do the same to the same wires."""
    if expr.op == "signal":
        wires: Hashable = expr.detail.wires
        return wires
    return expr.op, expr.width, expr.detail, tuple(map(wiring, expr.args))


def lane_number(signal: Signal, lane: int) -> int:
    """The declared index of a vector's bit, which is counted from its right end."""
    return signal.right + lane if signal.left >= signal.right else signal.right - lane


class Origin(IntEnum):
    """Who says that a protocol applies to some signals. The higher, the surer."""

    NAMES = 0  # only their names suggest it
    RULES = 1  # the user named the protocol
    USER = 2  # the user named the interface


class Overrides(NamedTuple):
    """What the user says of the interfaces: of all, or of one that a configuration lists."""

    scope: Scope = ()
    clock: Clock | None = None
    reset: BoundSignal | None = None
    params: Mapping[str, int | str] = {}
    dut: str | None = None
    entry: str | None = None  # the name of that interface


class Sharing(NamedTuple):
    """How a subordinate with a labelled select shares its bus."""

    roles: frozenset[str] = frozenset()  # that it has in common with the others
    may_lack_ready: bool = False  # it has none, and the scope has one that no select goes with


@dataclass(eq=False)
class Binding:
    """An interface as its names suggest it. Values may later show two bindings to be one interface."""

    protocol: Protocol
    names: list[str]  # its name, then its aliases
    scopes: list[Scope]
    stem: str
    roles: dict[str, list[BoundSignal]]  # only a payload role has more than one signal
    origin: Origin = Origin.NAMES
    overrides: Overrides = field(default_factory=Overrides)
    is_selected: bool = True
    caveats: dict[Caveat, Diagnostic] = field(default_factory=dict)  # that its names give rise to
    # Of a pair:
    guesses: list[BoundSignal] = field(default_factory=list)  # guessed payload, beside some that is sure
    is_bus_channel: bool = False  # it is named as a channel of a standard bus is
    has_role_prefix: bool = False  # and each of its names says so
    has_dialect_words: bool = False  # its roles are spelt as only one library does
    is_crossed: bool = False  # its directions differ, as those of one module's ports do
    is_certain: bool = True  # in some scope, its names allow no other pairing
    rivals: list[Binding] = field(default_factory=list)  # other pairings of one of its two signals
    variants: list[Binding] = field(default_factory=list)  # its signals under each protocol that may apply
    # Of a bus:
    sharing: Sharing = field(default_factory=Sharing)
    is_managers_view: bool = False  # it has no select, and may see more transfers than a bus on its wires

    def __getitem__(self, role: str) -> BoundSignal:
        return self.roles[role][0]

    @property
    def name(self) -> str:
        return self.names[0]

    @property
    def is_named(self) -> bool:
        return self.origin is Origin.USER

    @property
    def controls(self) -> dict[str, BoundSignal]:
        """The handshake wires, which tell one interface from another."""
        own = [role for role in self.protocol.controls if role in self.roles] or self.roles
        return {role: self[role] for role in own}

    @property
    def select(self) -> BoundSignal | None:
        """The select that tells its transfers from those of other subordinates, if it has one."""
        own = (role for role in self.protocol.marked("selects") if role not in self.sharing.roles)
        return next((self[role] for role in own if role in self.roles), None)

    @property
    def valid(self) -> BoundSignal:
        """The signal that starts a transfer."""
        return (self.protocol.is_bus and self.select) or next(iter(self.controls.values()))

    @property
    def ready(self) -> BoundSignal:
        """The ready of a pair or a stream. One that has none is always ready."""
        role = self.protocol.handshake[1].name
        return self[role] if role in self.roles else BoundSignal("1", "1", ex.TRUE)

    @property
    def payload(self) -> list[BoundSignal]:
        """The signals of a pair's payload roles."""
        return [signal for role in self.protocol.marked("payload") for signal in self.roles.get(role, ())]

    @property
    def has_sure_payload(self) -> bool:
        return bool(self.payload) and Caveat.GUESSED_PAYLOAD not in self.caveats

    @property
    def is_bus_port(self) -> bool:
        """Whether a pair is surely a channel of a bus. Without any payload, it may be only two flags."""
        return self.is_bus_channel and (self.has_role_prefix or self.has_sure_payload)

    @property
    def signals(self) -> list[BoundSignal]:
        """All its signals, in the order of its protocol's roles, and then the guessed payload."""
        return [signal for role in self.protocol.roles for signal in self.roles.get(role, ())] + self.guesses

    @property
    def rank(self) -> tuple[object, ...]:
        """A sort key for aliases. The bus that sees the most leads, or the pair with the surest names."""
        depth = len(self.scopes[0])
        if self.protocol.is_bus:
            sizes = -len(self.controls), -len(self.roles)
            return Caveat.INNER_STAGE in self.caveats, *sizes, bool(self.sharing.roles), depth
        name_doubts = not self.is_bus_channel, self.has_dialect_words, not self.is_certain
        return *name_doubts, not self.has_sure_payload, depth

    @cached_property
    def connection(self) -> Connection:
        """Its protocol's rules and channels on its signals."""
        bound = {role: own for role, own in self.roles.items() if own}
        exprs = {role: ex.concatenate([s.masked or s.expr for s in own]) for role, own in bound.items()}
        params, sharing = self.overrides.params, self.sharing
        is_capture = self.overrides.clock == EVERY_SAMPLE
        return Connection(self.protocol, exprs, params, is_capture, sharing.may_lack_ready, sharing.roles)

    def rewire(self, role: str, signals: list[BoundSignal]) -> None:
        self.roles = self.roles | {role: signals}
        vars(self).pop("connection", None)

    def set_payload(self, signals: list[BoundSignal], is_guess: bool) -> None:
        self.caveats = {code: own for code, own in self.caveats.items() if code is not Caveat.GUESSED_PAYLOAD}
        if role := self.protocol.payload_role:
            self.roles = self.roles | dict.fromkeys(self.protocol.marked("payload"), signals)
            if is_guess and signals:
                labels = [signal.label for signal in signals]
                self.caveats[Caveat.GUESSED_PAYLOAD] = Caveat.GUESSED_PAYLOAD(signals=labels, role=role)

    def with_guesses_as_payload(self) -> Binding:
        guessed = replace(self, guesses=[])
        guessed.set_payload(self.guesses, is_guess=True)
        return guessed
