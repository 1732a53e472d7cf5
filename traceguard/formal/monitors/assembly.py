"""Turn a rulebook into logic, rule by rule. Monitors and proofs differ only in what they do with it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from traceguard.errors import TraceguardError
from traceguard.formal.monitors.netlist import Netlist
from traceguard.formal.monitors.properties import Property
from traceguard.formal.monitors.rulebook import ON_UNKNOWNS, Golden, HardwareRule, Rulebook
from traceguard.formal.monitors.shadow import Shadow
from traceguard.formal.monitors.terms import Terms
from traceguard.protocols.elaboration import CLOCK
from traceguard.sva.expr import FALSE, Expr
from traceguard.sva.tree import Temporal
from traceguard.text import listed
from traceguard.waves.hierarchy.paths import Scope, within
from traceguard.waves.hierarchy.signals import Signal

ON_COVERS = "a cover cannot fail"


class LeftOut(NamedTuple):
    label: str
    reason: str


class Built(NamedTuple):
    rule: HardwareRule
    label: str  # its name, with its interface's where there are several
    fails: Expr
    times_only_oldest: bool


class Assembly:
    def __init__(self, name: str, book: Rulebook) -> None:
        self._book, clock = book, book.clock
        line, edge = (clock.signals[0].name, clock.event) if clock else (CLOCK, "posedge")
        self.netlist = Netlist(name, line, edge)
        signals = list(dict.fromkeys(_signals(book)))
        if clock and clock.signals[0] in signals:
            raise TraceguardError(f"{clock.signals[0].path} cannot be both the clock and a signal of a rule.")
        self.terms = Terms(self.netlist, _common([signal.scope for signal in signals]))
        for signal in signals:  # the ports get their names first, and in this order
            if signal.width and not signal.is_text:
                self.terms(Expr("signal", signal.width, detail=signal))
        self.left_out: list[LeftOut] = []
        prefixed = [rule for rule in book.rules if rule.interface] or book.rules
        subjects = {rule.subject: tuple(rule.subject.split(".")) for rule in prefixed}
        shared = len(_common(list(subjects.values())))
        self._prefixes = {subject: path[shared:] for subject, path in subjects.items()}

    def rules(self) -> Iterator[Built]:
        """Build each rule, and yield it while its section of the netlist is open."""
        seen = Counter[str]()
        for rule in self._book.rules:
            assertion = rule.assertion
            label = ".".join([*self._prefixes.get(rule.subject, ()), assertion.name])
            seen[label] += 1
            if seen[label] > 1:
                label += f"#{seen[label]}"
            if rule.skip_reason or assertion.is_cover:
                self.left_out.append(LeftOut(label, rule.skip_reason or ON_COVERS))
                continue
            place = f"{Path(assertion.place.file).name}:{assertion.place.line}"
            self.netlist.begin(f"{label} ({place})", assertion.place.text)
            built = self.build(rule, label, assertion.body)
            if built.fails == FALSE and _is_about_unknowns(rule):
                self.left_out.append(LeftOut(label, ON_UNKNOWNS))
            else:
                yield built

    def build(self, rule: HardwareRule, label: str, body: Temporal) -> Built:
        try:
            logic = Property(self.terms, label, rule.ports, rule.assertion.disable)
            return Built(rule, label, logic.failures(body), logic.times_only_oldest)
        except TraceguardError as error:
            place = rule.assertion.place
            raise TraceguardError(f"{place}: {label} cannot become hardware: {error}.") from None

    def machines(self) -> Iterator[tuple[Golden, Shadow, str]]:
        """Build each machine's shadow, and yield it with the prefix of its nets."""
        for golden in self._book.machines:
            name = golden.bound.table.name
            self.netlist.begin(
                f"{name}: a shadow machine, which after a mismatch goes on from the design's state"
            )
            prefix = f"{name}_" if len(self._book.machines) > 1 else ""
            try:
                shadow = Shadow(self.terms, golden.bound, golden.reset.expr, prefix)
            except TraceguardError as error:
                raise TraceguardError(f"{name} cannot become hardware: {error}.") from None
            yield golden, shadow, prefix


def by_reason(left_out: Iterable[LeftOut]) -> list[str]:
    """Write a sentence for each reason, which names every rule that it leaves out."""
    names: dict[str, list[str]] = {}
    for each in left_out:
        names.setdefault(each.reason, []).append(each.label)
    return [f"{listed(own, most=len(own))}: {reason}." for reason, own in names.items()]


def _common(scopes: Sequence[Scope]) -> Scope:
    common = scopes[0] if scopes else ()
    while not all(within(scope, common) for scope in scopes):
        common = common[:-1]
    return common


def _signals(book: Rulebook) -> Iterator[Signal]:
    for rule in book.rules:
        roles = chain.from_iterable(rule.interface.roles.values()) if rule.interface else ()
        exprs = [each.expr for each in (rule.reset, rule.pause, *roles)]
        exprs += [rule.assertion.disable or FALSE, *rule.assertion.body.terms()]
        yield from (signal for expr in exprs for signal in expr.signals)
    for _, bound, reset in book.machines:
        yield from (*reset.expr.signals, *bound.addressing, *bound.stimuli, *bound.observed)


def _is_about_unknowns(rule: HardwareRule) -> bool:
    parts = [part for term in rule.assertion.body.terms() for part in term.walk()]
    return any(p.op in ("is_unknown", "count_bits") or (p.op == "const" and p.detail[1]) for p in parts)
