"""Assertions, their sequences and their properties, free of any parser's objects.

The tree has few operators. `derived.py` spells the others with them.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from traceguard.sva.expr import FALSE, TRUE, Expr
from traceguard.waves.values import hexadecimal

_WIDEST_DECIMAL = 4096  # bits


class Place(NamedTuple):
    """Some source text, and where it starts."""

    file: str
    line: int
    text: str
    before: str = ""  # the rest of its first line
    after: str = ""  # the rest of its last line

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Temporal(NamedTuple):
    """A sequence or a property. `high` is None for `$`. A sequence is a weak property.

    Sequences:
    boolean        `term` holds in this cycle
    assign         this cycle, in which the local variable `target` takes the value of `term`
    delay          args[0] ##[low:high] args[1]
    repeat         args[0][*low:high]
    intersect      args[0] intersect args[1]
    first_match    first_match(args[0])

    Sequences if all their operands are, and otherwise properties:
    and            args[0] and args[1]
    or             args[0] or args[1] or ...

    Properties:
    strong         strong(args[0])
    not            not args[0]
    implication    args[0] |-> args[1]
    implies        args[0] implies args[1]
    until          args[0] until args[1]
    accept         args[0], which passes at once if the boolean args[1] holds in its first cycle, or the
                   boolean args[2] in a later one
    """

    op: str
    args: tuple[Temporal, ...] = ()
    low: int = 0
    high: int | None = 0
    term: Expr = TRUE
    target: Expr | None = None

    def walk(self) -> Iterator[Temporal]:
        yield self
        for arg in self.args:
            yield from arg.walk()

    def terms(self) -> Iterator[Expr]:
        return (part.term for part in self.walk() if part.op in ("boolean", "assign"))

    @property
    def is_sequence(self) -> bool:
        if self.op in ("and", "or"):
            return all(arg.is_sequence for arg in self.args)
        return self.op in ("boolean", "assign", "delay", "repeat", "intersect", "first_match")

    @property
    def may_be_empty(self) -> bool:
        """Whether it is a sequence with a match that takes no cycle."""
        match self.op:
            case "repeat":
                return self.low == 0 or self.args[0].may_be_empty
            case "delay":
                return self.low <= 1 and self.high != 0 and all(arg.may_be_empty for arg in self.args)
            case "and" | "intersect" | "first_match":
                return all(arg.may_be_empty for arg in self.args)
            case "or":
                return any(arg.may_be_empty for arg in self.args)
        return False

    @property
    def obligation(self) -> Temporal:
        """What is left of a property once its antecedents have matched."""
        return self.args[1].obligation if self.op == "implication" else self

    @property
    def trigger(self) -> Temporal:
        """A property that fails in those attempts in which this one is not vacuous (clause 16.14.8)."""
        if self.is_sequence or self.op == "strong":
            return NO_CYCLE
        match self.op:
            case "not":
                return self.args[0].trigger
            case "accept":
                return self._replace(args=(self.args[0].trigger, *self.args[1:]))
            case "implies":
                return self._replace(args=(self.args[0], self.args[1].trigger))
            case "implication":
                return _trigger_after(self.args[0], self.args[1].trigger)
        return both(*(arg.trigger for arg in self.args))


def _trigger_after(antecedent: Temporal, trigger: Temporal) -> Temporal:
    """`antecedent |-> trigger`, without the cycles of `|=>` and `always`, which only cost time here."""
    if trigger == NO_CYCLE and antecedent.op == "repeat" and antecedent.args[0] == ANY_CYCLE:
        return trigger
    if trigger == NO_CYCLE and antecedent.op == "delay" and antecedent == then(antecedent.args[0]):
        start = antecedent.args[0]
        antecedent = start if start.op == "boolean" else antecedent
    return implication(antecedent, trigger)


def boolean(term: Expr) -> Temporal:
    return Temporal("boolean", term=term)


ANY_CYCLE, NO_CYCLE = boolean(TRUE), boolean(FALSE)


def assign(target: Expr, value: Expr) -> Temporal:
    return Temporal("assign", term=value, target=target)


def delay(first: Temporal, low: int, high: int | None, second: Temporal) -> Temporal:
    return Temporal("delay", (first, second), low, high)


def then(sequence: Temporal) -> Temporal:
    """`sequence ##1 1`, which makes `|=>` of `|->`."""
    return delay(sequence, 1, 1, ANY_CYCLE)


def repeat(sequence: Temporal, low: int, high: int | None) -> Temporal:
    return Temporal("repeat", (sequence,), low, high)


EMPTY = repeat(ANY_CYCLE, 0, 0)


def implication(antecedent: Temporal, consequent: Temporal) -> Temporal:
    return Temporal("implication", (antecedent, consequent))


def negation(operand: Temporal) -> Temporal:
    return Temporal("not", (operand,))


def both(first: Temporal, second: Temporal) -> Temporal:
    return Temporal("and", (first, second))


def either(*options: Temporal) -> Temporal:
    return Temporal("or", options) if len(options) > 1 else options[0]


class ClockingEvent(NamedTuple):
    """`@(edge expr iff gate)`. "change" is any change of `expr` or, if that is TRUE, of what is read."""

    edge: Literal["posedge", "negedge", "edge", "change"]
    expr: Expr
    gate: Expr | None = None


class Term(NamedTuple):
    """A boolean as the user wrote it, or an operand of its `&&`."""

    expr: Expr
    place: Place
    is_premise: bool  # it is in an antecedent or a condition
    operands: tuple[tuple[str, Expr], ...]  # its values that no waveform shows, such as a `$past`, by text


class MessageField(NamedTuple):
    """A value in a message such as `$error("got %0d", value)`."""

    letter: str  # as in %d
    size: str  # as in %0d and %4h; empty for the value's full width
    value: Expr | None  # None for the time of the failure
    signed: bool = False
    names: tuple[tuple[int, str], ...] = ()  # of an enumeration

    def text(self, bits: str) -> str:
        """Format the bits as `$display` does, except that a decimal is padded only on request."""
        if self.letter in "bhxo":
            digits = bits if self.letter == "b" else _octal(bits) if self.letter == "o" else hexadecimal(bits)
            return (digits.lstrip("0") or "0").rjust(int(self.size), "0") if self.size else digits
        if bits.strip("01"):
            return "x" if "x" in bits else "z"
        number = int(bits, 2)
        if self.letter in "sp" and self.names:
            return dict(self.names).get(number, str(number))
        if self.letter in "sc":
            return number.to_bytes((len(bits) + 7) // 8, "big").lstrip(b"\0").decode(errors="replace")
        if self.signed and bits[0] == "1":
            number -= 1 << len(bits)
        return f"{number:#x}" if len(bits) > _WIDEST_DECIMAL else str(number).rjust(int(self.size or 0))


def _octal(bits: str) -> str:
    return "".join(hexadecimal(bits[max(0, end - 3) : end]) for end in range(len(bits), 0, -3))[::-1]


class Assertion(NamedTuple):
    """An `assert`, `assume` or `cover`. A cover's `body` fails in the attempts that hit."""

    name: str
    place: Place
    clocking: ClockingEvent | None
    disable: Expr | None
    body: Temporal
    message: str | None = None
    is_warning: bool = False  # its action is $warning or $info
    is_assumption: bool = False
    attributes: Mapping[str, str] = {}
    is_cover: bool = False
    template: tuple[str | MessageField, ...] = ()  # the message, if it shows values from the trace
    terms: tuple[Term, ...] = ()

    def __deepcopy__(self, _: object) -> Assertion:
        return self  # it never changes, and copying it is slow

    @property
    def printed(self) -> list[Expr]:
        return [part.value for part in self.template if isinstance(part, MessageField) and part.value]

    def expressions(self) -> Iterator[Expr]:
        """Yield every expression that it reads, except its clock."""
        yield from self.body.terms()
        if self.disable:
            yield self.disable
        yield from self.printed
