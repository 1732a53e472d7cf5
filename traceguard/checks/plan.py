"""Turn options into the checkers for one trace, and refuse any option that would do nothing."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from traceguard.binding.candidate import Probe
from traceguard.binding.domain import Timing
from traceguard.binding.evidence import Evidence
from traceguard.checks.captures import CaptureReview
from traceguard.checks.catalogue import find_rules, likely_packs
from traceguard.checks.checker import Checker
from traceguard.checks.configured import Configured, applying
from traceguard.checks.interfaces import Setting, interface_checkers
from traceguard.checks.options import MAX_CONTEXT, Binding, Options, whole_number
from traceguard.checks.rule_files import RuleFiles, macros_of
from traceguard.errors import NothingToCheckError, TraceguardError, did_you_mean, listed
from traceguard.sva.frontend.inline import load_expression
from traceguard.sva.frontend.packs import Pack
from traceguard.waves.paths import Scope
from traceguard.waves.signals import Signal
from traceguard.waves.source import Source
from traceguard.waves.trace import find_clock


class Plan(NamedTuple):
    checkers: list[Checker]  # in the order in which they have to finish
    sampled_after: list[Signal]

    @property
    def signals(self) -> set[Signal]:
        """All that its checkers read."""
        clocks = (signal for checker in self.checkers for clock in checker.clocks for signal in clock.signals)
        return {
            *self.sampled_after,
            *clocks,
            *(signal for checker in self.checkers for signal in checker.signals),
        }


def make_plan(source: Source, options: Options, evidence: Evidence, lists: bool = False) -> Plan:
    """With `lists`, each interface keeps its transactions."""
    if not 0 <= options.context <= MAX_CONTEXT:
        raise TraceguardError(f"--context takes a number of cycles from 0 to {MAX_CONTEXT}.")
    setting = _setting(source, options, evidence, lists)
    packs, paths = split_rules(options)
    if not options.rules and (options.flows or options.interfaces or options.bindings or not options.fsm):
        packs = likely_packs(source.hierarchy)
    files = [RuleFiles(paths, source, setting.scope, setting.timing.clock, options)] if paths else []
    refuse_idle_options(packs, options, {name for own in files for name in own.parameters})
    checkers = [*_interfaces(source, setting, packs), *files]
    for name in dict.fromkeys(options.fsm):
        from traceguard.checks.machines.checker import GoldenMachine

        checkers.append(GoldenMachine(name, source, setting.scope, setting.timing, options.context))
    return Plan([*checkers, CaptureReview(source, checkers)], list(setting.sampled_after))


def split_rules(options: Options) -> tuple[list[Pack], list[Path]]:
    """What `--rules` names: the packs, and the files of plain assertions."""
    found = dict.fromkeys(find_rules(name, macros_of(options)) for name in options.rules)
    packs = [each for each in found if isinstance(each, Pack)]
    return packs, [each for each in found if isinstance(each, Path)]


def _setting(source: Source, options: Options, evidence: Evidence, lists: bool) -> Setting:
    hierarchy = source.hierarchy
    scope = hierarchy.find_scope(options.scope)
    clock = find_clock(source, options.clock, scope) if options.clock else None
    timing = Timing(source, evidence, clock, _reset(source, options.reset, scope))
    after = [
        s for name in options.sample_after for s in hierarchy.matching(name, scope) or [hierarchy.find(name)]
    ]
    return Setting(hierarchy, scope, timing, options, after, lists)


def _reset(source: Source, text: str | None, scope: Scope) -> Probe | None:
    if text is None:
        return None
    expr = load_expression("--reset", text, source.hierarchy, scope)
    return Probe.of(expr.detail) if expr.op == "signal" else Probe(text, text, expr)


def _interfaces(source: Source, setting: Setting, packs: Sequence[Pack]) -> list[Checker]:
    """Those that are discovered, those that are configured, and the flows between them."""
    options = setting.options
    flows: Sequence[Checker] = []
    ends: list[str] = []
    if options.flows:
        from traceguard.checks.flows.checker import plan_flows

        flows, ends = plan_flows(setting)
    bindings = applying(options)
    configured = [Configured(each, _own_checkers(source, setting, each)) for each in bindings]
    only_named = bool(options.interfaces or (ends and not options.rules and not bindings))
    try:
        discovered = interface_checkers(setting, packs, ends, only_named) if packs else []
    except NothingToCheckError:
        if all(each.is_only_a_name for each in bindings):
            raise
        discovered = []
    return [*discovered, *configured, *flows]


def _own_checkers(source: Source, common: Setting, binding: Binding) -> list[Checker]:
    if binding.is_only_a_name:
        return []
    options = binding.applied_to(common.options)
    own = split_rules(options)[0] if options.rules else likely_packs(source.hierarchy)
    refuse_idle_options(own, options._replace(params=binding.params), set())
    setting = _setting(source, options, common.timing.evidence, common.lists)
    try:
        return interface_checkers(setting, own, [], only_named=True)
    except TraceguardError:
        if not binding.bind:
            raise
    # Its name is then none that discovery knows, but the user's own for what `bind` connects.
    return interface_checkers(setting._replace(options=options._replace(interfaces=())), own, [], False)


def refuse_idle_options(packs: Sequence[Pack], options: Options, of_files: set[str]) -> None:
    known = sorted({name for pack in packs for name in pack.parameters} | of_files)
    for name, value in options.params.items():
        if name not in known:
            advice = did_you_mean(name, known, f"These rules have {listed(known) or 'none'}.")
            raise TraceguardError(f"--param: there is no parameter {name!r}.{advice}")
        if name not in of_files:
            whole_number(name, value)
    if options.dut:
        sides = sorted(
            {rule.attributes.get("blame", "design") for pack in packs for rule in pack.assertions()}
        )
        if options.dut not in sides:
            advice = f"Choose {listed(sides, 'or')}." if sides else "Only the rules of a pack have sides."
            raise TraceguardError(f"--dut: there is no side {options.dut!r}. {advice}")
    if not options.flows and (options.flow_fields or options.flow_by or options.flow_msb_first):
        raise TraceguardError(
            "--flow-fields, --flow-by and --flow-msb-first apply to flows. Add --flow SOURCE:SINK."
        )
    for option, given in (
        ("--bind", options.bind),
        ("--interface", options.interfaces),
        ("--reset", options.reset and not options.flows and not options.fsm),
    ):
        if given and not packs:
            raise TraceguardError(f"{option} applies to packs. A file of assertions names its own signals.")
