"""Find the signals that are one wire, although the file stores them apart."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence

from traceguard.binding.candidate import wiring
from traceguard.binding.view import View
from traceguard.sva.expr import Expr


class Wires:
    """Starts with all signals in one class, and splits a class whenever its members change differently."""

    def __init__(self, exprs: Iterable[Expr]) -> None:
        self._exprs = {wiring(expr): expr for expr in exprs}
        self._classes = [list(self._exprs)]
        self._leader = dict.fromkeys(self._exprs, next(iter(self._exprs), None))
        self._toggled: set[Hashable] = set()

    def feed(self, view: View) -> None:
        parts: list[list[Hashable]] = []
        for members in self._classes:
            by_outline: dict[Hashable, list[list[Hashable]]] = {}
            for member in members:
                changes = view.changes(self._exprs[member])
                if (
                    member not in self._toggled
                    and changes.values.is_true().any()
                    and changes.values.is_false().any()
                ):
                    self._toggled.add(member)
                similar = by_outline.setdefault((len(changes.steps), changes.steps[-8:].tobytes()), [])
                same = next(
                    (part for part in similar if changes.equals(view.changes(self._exprs[part[0]]))), None
                )
                if same is None:
                    similar.append(same := [])
                    parts.append(same)
                same.append(member)
                self._leader[member] = same[0]
        self._classes = [part for part in parts if len(part) > 1 or part[0] not in self._toggled]

    def sampling_after(self, view: View, chosen: Sequence[Expr], others: Iterable[Expr]) -> View:
        """The view in which `--sample-after` also covers the others that are one wire with a chosen."""
        if not chosen:
            return view
        late = {self.likeness(expr) for expr in chosen if self.toggled(expr)}
        twins = [*chosen, *(expr for expr in others if self.likeness(expr) in late)]
        return View(view.block, view.edges, {signal.wires for expr in twins for signal in expr.signals})

    def likeness(self, expr: Expr) -> Hashable:
        """Equal for signals that have changed alike so far, constants included."""
        return self._leader[wiring(expr)]

    def toggled(self, expr: Expr) -> bool:
        """Signals that stand still look alike without being one wire."""
        return wiring(expr) in self._toggled
