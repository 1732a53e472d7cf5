"""One block, with what all the checks of a pass work out from it once."""

from __future__ import annotations

from collections.abc import Container, Mapping

from traceguard.sva.evaluator import changes_of
from traceguard.sva.expr import Expr
from traceguard.waves.changes import Block, Changes
from traceguard.waves.sampling import Clock, Edges


class View:
    def __init__(
        self, block: Block, edges: Mapping[Clock, Edges], sampled_after: Container[tuple[int, ...]]
    ) -> None:
        self.block = block
        self.edges = edges
        self.sampled_after = sampled_after
        self._changes: dict[Expr, Changes] = {}

    def changes(self, expr: Expr) -> Changes:
        if expr not in self._changes:
            self._changes[expr] = changes_of(expr, self.block.__getitem__)
        return self._changes[expr]
