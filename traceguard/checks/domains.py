"""A checker of many interfaces, each in a clock domain that is settled as the values come."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from traceguard.binding.domain import Domain
from traceguard.binding.view import View
from traceguard.binding.wires import Wires
from traceguard.checks.checker import Checker
from traceguard.sva.expr import Expr


class DomainChecker(Checker):
    _domains: Mapping[Any, Domain[Any]]
    _wires: Wires
    _controls: list[Expr]  # the handshake wires, which are sampled after the edge if a twin is
    _after: list[Expr]

    def feed(self, view: View) -> None:
        self._wires.feed(view)
        view = self._wires.sampling_after(view, self._after, self._controls)
        for domain in self._domains.values():
            domain.feed(view)

    def start_period(self, time: int) -> None:
        for domain in self._domains.values():
            for monitor in domain.monitors:
                monitor.start_period(time)
