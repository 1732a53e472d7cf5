"""Assertions, their sequences and their properties, free of any parser's objects."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from traceguard.sva.expr import FALSE, TRUE, Expr


class Place(NamedTuple):
    """Some source text, and where it starts."""

    file: str
    line: int
    text: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Temporal(NamedTuple):
    """A sequence or a property. `high` is None for `$`.

    boolean        `term` holds in this cycle
    delay          args[0] ##[low:high] args[1]
    repeat         args[0][*low:high]
    implication    args[0] |-> args[1]
    not            not args[0]
    """

    op: str
    args: tuple[Temporal, ...] = ()
    low: int = 0
    high: int | None = 0
    term: Expr = TRUE

    def terms(self) -> Iterator[Expr]:
        if self.op == "boolean":
            yield self.term
        for arg in self.args:
            yield from arg.terms()

    @property
    def obligation(self) -> Temporal:
        """What is left of a property once its antecedents have matched."""
        return self.args[1].obligation if self.op == "implication" else self

    @property
    def trigger(self) -> Temporal:
        """A property that fails in exactly those attempts in which this one is not vacuous."""
        if self.op != "implication":
            return boolean(FALSE)
        antecedent, consequent = self.args
        if consequent.op != "implication" and antecedent.args and antecedent == then(antecedent.args[0]):
            start = antecedent.args[0]  # the extra cycle of `|=>` decides nothing, and costs time
            antecedent = start if start.op == "boolean" else antecedent
        return implication(antecedent, consequent.trigger)


def boolean(term: Expr) -> Temporal:
    return Temporal("boolean", term=term)


ANY_CYCLE = boolean(TRUE)


def delay(first: Temporal, low: int, high: int | None, second: Temporal) -> Temporal:
    return Temporal("delay", (first, second), low, high)


def then(sequence: Temporal) -> Temporal:
    """`sequence ##1 1`, which makes `|=>` of `|->`."""
    return delay(sequence, 1, 1, ANY_CYCLE)


def repeat(sequence: Temporal, low: int, high: int | None) -> Temporal:
    return Temporal("repeat", (sequence,), low, high)


def implication(antecedent: Temporal, consequent: Temporal) -> Temporal:
    return Temporal("implication", (antecedent, consequent))


class Clocking(NamedTuple):
    edge: Literal["posedge", "negedge", "edge"]
    expr: Expr


class Assertion(NamedTuple):
    name: str
    place: Place
    clocking: Clocking | None
    disable: Expr | None
    body: Temporal
    message: str | None = None
    is_warning: bool = False  # its action is $warning or $info
    is_assumption: bool = False
    attributes: Mapping[str, str] = {}

    def __deepcopy__(self, _: object) -> Assertion:
        return self  # it never changes, and copying it is slow

    def expressions(self) -> Iterator[Expr]:
        """All that it reads, but for its clock."""
        yield from self.body.terms()
        if self.disable:
            yield self.disable
