"""An interface as its names suggest it, before any value has been seen."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from traceguard.sva import expr as ex
from traceguard.sva.expr import Expr
from traceguard.sva.frontend.packs import Pack
from traceguard.waves.paths import Scope
from traceguard.waves.signals import Signal


class Probe(NamedTuple):
    """A signal, a lane of one, or an expression that the user wrote."""

    path: str
    label: str  # short enough for a waveform
    expr: Expr
    masked: Expr | None = None  # what rules see, where part of it means nothing at times
    lane: int | None = None  # of a vector that packs several interfaces

    @staticmethod
    def of(signal: Signal) -> Probe:
        return Probe(signal.path, signal.name, ex.of_signal(signal))

    def inverted(self) -> Probe:
        return Probe(f"!{self.path}", f"!{self.label}", ex.invert(self.expr))

    @property
    def wiring(self) -> Hashable:
        """Equal for aliases."""
        return wiring(self.expr)


def wiring(expr: Expr) -> Hashable:
    if expr.op == "signal":
        wires: Hashable = expr.detail.wires
        return wires
    return expr.op, expr.width, expr.detail, tuple(map(wiring, expr.args))


@dataclass(eq=False)
class Candidate:
    pack: Pack
    names: list[str]  # its name, then its aliases
    scopes: list[Scope]
    stem: str
    roles: dict[str, list[Probe]]
    is_bus: bool = False  # a channel of a bus whose names are standard
    is_stream: bool = False  # its signals are named as AXI4-Stream's are
    is_revocable: bool = False  # its convention lets an offer be withdrawn or changed
    is_basejump: bool = False  # it has a word of BaseJump STL's, such as `v` or `yumi`
    has_guessed_payload: bool = False
    extras: list[Probe] = field(default_factory=list)  # guessed payload, beside some that is sure
    is_crossed: bool = False  # its directions differ, as those of one module's ports do
    is_certain: bool = True  # in some scope, its names allow no other pairing
    rivals: list[Candidate] = field(default_factory=list)  # other pairings of one of its two signals
    is_selected: bool = True
    is_named: bool = False  # by the user, who thereby vouches for it

    @property
    def name(self) -> str:
        return self.names[0]

    @property
    def offer(self) -> Probe:
        return self.roles[self.pack.roles[0].name][0]

    @property
    def accept(self) -> Probe:
        return self.roles[self.pack.roles[1].name][0]

    @property
    def payload(self) -> list[Probe]:
        return [
            probe for role in self.pack.roles if role.is_payload for probe in self.roles.get(role.name, ())
        ]

    @property
    def is_bus_port(self) -> bool:
        """Whether it is surely a channel of a bus. `aw_valid` without an address may be only a flag."""
        return self.is_bus and (self.is_stream or (bool(self.payload) and not self.has_guessed_payload))

    @property
    def probes(self) -> list[Probe]:
        return [*(probe for role in self.pack.roles for probe in self.roles.get(role.name, ())), *self.extras]

    @property
    def ports(self) -> dict[str, Expr]:
        return {
            role: ex.concatenate([probe.masked or probe.expr for probe in probes])
            for role, probes in self.roles.items()
            if probes
        }

    @property
    def rank(self) -> tuple[object, ...]:
        """Among aliases, the lowest gives the interface its name."""
        return (
            not self.is_bus,
            self.is_basejump,
            not self.is_certain,
            self.has_guessed_payload or not self.payload,
            len(self.scopes[0]),
        )
