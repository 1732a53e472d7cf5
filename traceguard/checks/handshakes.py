"""Check every handshake that the packs bind to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from traceguard.binding.candidate import Candidate, wiring
from traceguard.binding.caveats import UNCONNECTED, UNDRIVEN, Caveat, allowed, unsure
from traceguard.binding.domain import IN_RESET, IS_CLEARED, Domain, Subject, Timing
from traceguard.binding.outer_ports import is_on_outer_ports
from traceguard.binding.pairing import Seen, Settled, settle
from traceguard.binding.view import View
from traceguard.checks.assertions import Rule
from traceguard.checks.cancellations import Cancellations
from traceguard.checks.captures import compared_payload
from traceguard.checks.checker import Checker, next_edge_warning
from traceguard.checks.claims import Claim, add_to_bus, yield_to_buses
from traceguard.checks.domains import (
    DomainChecker,
    interface_of,
    note_clocking,
    unbroken_rules,
    worst_of_each_rule,
)
from traceguard.checks.handshake_monitor import HandshakeMonitor
from traceguard.checks.options import Options
from traceguard.checks.results import Check, Interface, TraceResult
from traceguard.errors import listed
from traceguard.sva import expr as ex
from traceguard.sva.frontend.packs import RESET
from traceguard.sva.tree import Assertion
from traceguard.waves.paths import within
from traceguard.waves.signals import Signal

# CPUs cancel the offers on their inner pairs in 3% of the stalls or more. A rarer failure is a bug.
_STALLS_PER_FAILURE = 40
_KEPT_WORDS_PER_FAILURE = 10
_REVOCABLE = allowed("Chisel, SpinalHDL, TileLink and yumi let a sender withdraw or change an offer")
_INNER = unsure("an inner pair may be a pipeline control, whose offers the design cancels on purpose")


class Handshakes(DomainChecker):
    _domains: dict[Candidate, Domain[HandshakeMonitor]]

    def __init__(
        self,
        candidates: Sequence[Candidate],
        timing: Timing,
        options: Options,
        sampled_after: Sequence[Signal],
        claims: Sequence[Claim] = (),
        lists: bool = False,
    ) -> None:
        """`claims` are the channels of buses that are checked whole. With `lists`, every word is kept."""
        self._options = options
        self._lists = lists
        self._follow_ups: list[Checker] = []
        self._has_traffic = False  # some interface has transferred
        yield_to_buses(candidates, claims)
        selected = [candidate for candidate in candidates if candidate.is_selected]
        self._claims = [claim for claim in claims if claim.may_own_wires_of(selected)]
        self._owned = [
            wire for claim in self._claims for wire in (claim.offer, claim.accept, *claim.controls)
        ]
        checked = dict.fromkeys([*selected, *_rivals(selected)])
        self._domains = {candidate: self._domain(candidate, timing) for candidate in checked}
        self._candidates = [c for c in candidates if c in checked or _may_own_wires_of(c, selected)]
        controls = [probe.expr for c in self._candidates for probe in (c.offer, c.accept)]
        super().__init__(timing, [*controls, *self._owned], sampled_after)
        exprs = [*self._controls, *(p.masked or p.expr for candidate in checked for p in candidate.probes)]
        self.signals = [signal for expr in exprs for signal in expr.signals]
        self.signals += [signal for domain in self._domains.values() for signal in domain.signals]
        self.clocks = [clock for domain in self._domains.values() for clock in domain.clocks]
        self.only_compared = compared_payload(checked)

    def _domain(self, candidate: Candidate, timing: Timing) -> Domain[HandshakeMonitor]:
        clears = {} if timing.reset else timing.clear_names.candidates(candidate.scopes, candidate.stem)
        subject = subject_of(candidate)._replace(clears=clears)
        return Domain(subject, timing, partial(self._monitor, candidate))

    def _monitor(self, candidate: Candidate) -> HandshakeMonitor:
        clears = [line.probe.expr.detail for line in self._domains[candidate].clocking.clears]
        monitor = HandshakeMonitor(candidate, self._rules(candidate, bool(clears)), self._options.context)
        monitor.clears = clears
        if self._lists:
            monitor.keep_words(candidate)
        return monitor

    def _rules(self, candidate: Candidate, has_clears: bool = False) -> list[Rule]:
        ports = candidate.ports | {RESET: IN_RESET}
        hold_ports = ports | {RESET: ex.any_of([IN_RESET, IS_CLEARED])} if has_clears else ports
        widths = {role: expr.width for role, expr in ports.items()}
        rules = [
            Rule(
                assertion, candidate.name, hold_ports if assertion.attributes.get("kind") == "hold" else ports
            )
            for assertion in candidate.pack.assertions(self._options.params, widths)
            if all(expr.ports <= ports.keys() for expr in assertion.expressions())
        ]
        for rule in [
            rule for rule in rules if candidate.extras and _reads_payload(candidate, rule.assertion)
        ]:
            guessed = replace(candidate, roles=candidate.roles | {_payload_role(candidate): candidate.extras})
            guessed.extras, guessed.has_guessed_payload = [], True
            rules += [own for own in self._rules(guessed, has_clears) if own.check.rule == rule.check.rule]
        sides = {rule.assertion.attributes.get("blame") for rule in rules}
        for rule in rules:
            self._qualify(rule, candidate, self._options.dut if self._options.dut in sides else None)
        return rules

    def _qualify(self, rule: Rule, candidate: Candidate, dut: str | None) -> None:
        side = rule.assertion.attributes.get("blame")
        rule.check.is_assumption |= bool(dut and side and side != dut)
        rule.check.weaken(payload_caveat(candidate, rule.assertion))
        if "tentative" in candidate.pack.attributes and not candidate.is_named and not self._options.rules:
            rule.check.weaken(another_convention(candidate.pack.name))

    def finish(self, result: TraceResult, next_edge: View | None) -> None:
        seen = {candidate: _seen(domain.monitor) for candidate, domain in self._domains.items()}
        cleared: dict[str, Sequence[Signal]] = {}
        self._has_traffic = any(
            [*(i.transfers for i in result.interfaces), *(own.transfers for own in seen.values())]
        )
        interfaces, skipped = settle(self._candidates, seen, self._wires, self._owned, self._has_traffic)
        result.skipped += skipped
        self._follow_ups = []
        for settled in interfaces:
            if claim := self._claim_on(settled.interface):
                add_to_bus(result, claim, settled.interface, self._checks(settled))
                continue
            if self._is_copy(settled.interface, [settled.interface.offer, settled.interface.accept], result):
                continue
            domain = self._domains[settled.members[0]]
            note_clocking(domain, settled.interface.name, settled.interface.is_named, result)
            checks = self._checks(settled)
            result.warnings += [settled.warning] if settled.warning else []
            result.interfaces.append(self._interface(settled))
            result.checks += checks
            result.waits += domain.monitor.waits(settled.interface)
            if domain.monitor.cleared_a_stall:
                cleared[settled.interface.name] = domain.monitor.clears
            if next_edge and not settled.caveat:
                warnings = list(self._next_edge_warnings(settled, unbroken_rules(checks), next_edge))
                result.warnings += warnings[:1]
        if cleared:
            names = dict.fromkeys(signal.name for own in cleared.values() for signal in own)
            result.notes.append(
                f"The hold rules of {listed(cleared)} paused for {listed(names, 'or')} while a word waited. "
                "If that may drop no word, give the reset alone, with --reset."
            )

    def follow_ups(self) -> list[Checker]:
        return self._follow_ups

    def _claim_on(self, pair: Candidate) -> Claim | None:
        """The channel of a bus that this pair turned out to be."""
        own = (pair.offer.expr, pair.accept.expr)
        same = self._wires.likeness if any(map(self._wires.toggled, own)) else wiring
        claims = () if pair.is_named else self._claims
        return next((c for c in claims if (same(c.offer), same(c.accept)) == tuple(map(same, own))), None)

    def _interface(self, settled: Settled) -> Interface:
        candidate, domain = settled.interface, self._domains[settled.members[0]]
        paths = {role: [probe.path for probe in probes] for role, probes in candidate.roles.items() if probes}
        signals = {role: own[0] if len(own) == 1 else f"{{{', '.join(own)}}}" for role, own in paths.items()}
        found = interface_of(domain, candidate.names, candidate.pack.name, signals)
        found.lacks_payload = not candidate.payload and any(role.is_payload for role in candidate.pack.roles)
        found.clears = [line.text for line in domain.clocking.clears]
        return found

    def _checks(self, settled: Settled) -> list[Check]:
        pair, domains = settled.interface, [self._domains[member] for member in settled.members]
        owners = {check: domain for domain in domains for check in domain.monitor.checks()}
        is_inner = any(check.failures for check in owners) and self._is_inner(pair)
        for check, domain in owners.items():
            check.interface = pair.name
            check.weaken(
                settled.caveat, *(() if pair.is_named else self._caveats(check, pair, domain, is_inner))
            )
            check.is_firm = not check.failures or _is_firm(pair, domain, is_inner)
            if violation := check.first_violation:
                violation.interface = pair.name
        checks = worst_of_each_rule(owners)
        for check in (check for check in checks if is_inner and check.status in ("fail", "suspect")):
            clock, cycles = owners[check].clock, owners[check].monitor.failed_cycles.get(check.rule)
            if clock and cycles:
                self._follow_ups.append(Cancellations(check, pair, clock, cycles, self._timing.hierarchy))
        return checks

    def _is_inner(self, pair: Candidate) -> bool:
        """Whether it is a plain pair inside the design that nobody has vouched for."""
        if self._options.rules or pair.is_named or pair.is_bus_port or pair.pack.name != "valid_ready":
            return False
        return not is_on_outer_ports(pair, self._timing.hierarchy, self._timing.clock_names)

    def _caveats(
        self, check: Check, pair: Candidate, domain: Domain[HandshakeMonitor], is_inner: bool
    ) -> Iterator[Caveat]:
        """Those that naming the interface would lift."""
        if check.kind == "hold" and pair.is_revocable:
            yield _REVOCABLE
        if not any(self._wires.was_known(probe.expr) for probe in (pair.offer, pair.accept)):
            yield UNDRIVEN
        if self._wires.floats(pair.offer.expr) and self._has_traffic:
            yield UNCONNECTED
        if check.caveat and "tentative" in pair.pack.attributes and not self._wires.was_high(pair.offer.expr):
            yield allowed("nothing is ever requested, so it may not be in use")
        if is_inner and check.kind != "wait" and not _keeps_stability(domain.monitor):
            yield _INNER

    def _next_edge_warnings(self, settled: Settled, passing: set[str], view: View) -> Iterator[str]:
        for domain in (self._domains[member] for member in settled.members):
            if domain.clock in view.edges:
                for violation in domain.monitor.next_edge_violations(domain.samples(view)):
                    if violation.rule in passing:
                        yield next_edge_warning(violation)


def subject_of(pair: Candidate) -> Subject:
    payload = [probe.expr for probe in pair.payload[:1]]
    return Subject(pair.scopes, pair.stem, [pair.offer.expr], [pair.accept.expr], payload)


def another_convention(pack: str) -> Caveat:
    return unsure("it may follow another convention, as an arbiter's clients do", f"--rules {pack}")


def payload_caveat(candidate: Candidate, assertion: Assertion) -> Caveat | None:
    """Why a rule may be wrong here, if it reads a payload that was only guessed."""
    if not candidate.has_guessed_payload or not _reads_payload(candidate, assertion):
        return None
    guess = listed(probe.label for probe in candidate.payload)
    return unsure(
        f"{guess} may not be payload", f"--interface {{interface}} --bind {_payload_role(candidate)}=..."
    )


def _is_firm(pair: Candidate, domain: Domain[HandshakeMonitor], is_inner: bool) -> bool:
    """Later traffic may show a pair to be no handshake, or a pipeline control, or may favour a rival."""
    is_proven = domain.monitor.transfers > 0 and pair.is_certain and not is_inner
    return domain.is_firm and (pair.is_named or is_proven)


def _keeps_stability(monitor: HandshakeMonitor) -> bool:
    """Whether its failures are rare among stalls that show the rule to be kept."""
    failures = max(_seen(monitor).hold_failures, 1)
    has_stalls = monitor.stalls >= _STALLS_PER_FAILURE * failures
    return has_stalls and monitor.delayed_transfers >= _KEPT_WORDS_PER_FAILURE * failures


def _payload_role(pair: Candidate) -> str:
    return min(role.name for role in pair.pack.roles if role.is_payload)


def _reads_payload(candidate: Candidate, assertion: Assertion) -> bool:
    roles = {role.name for role in candidate.pack.roles if role.is_payload}
    return any(expr.ports & roles for expr in assertion.expressions())


def _seen(monitor: HandshakeMonitor) -> Seen:
    return Seen(
        monitor.transfers, sum(rule.check.failures for rule in monitor.rules if rule.check.kind == "hold")
    )


def _rivals(candidates: Sequence[Candidate]) -> list[Candidate]:
    """The other pairings of the same signals, and theirs."""
    near = [rival for candidate in candidates if not candidate.is_certain for rival in candidate.rivals]
    return near + [far for rival in near for far in rival.rivals]


def _may_own_wires_of(other: Candidate, selected: Sequence[Candidate]) -> bool:
    """A bus further out may be on the same wires as a selected pair, under other id codes."""
    doubtful = (c for c in selected if not c.is_bus and not (c.is_named and c.is_certain))
    return other.is_certain and any(within(c.scopes[0], scope) for c in doubtful for scope in other.scopes)
