"""Turn options into the checkers for one trace, and refuse any option that would do nothing."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from traceguard.binding.candidate import Probe
from traceguard.binding.domain import Timing
from traceguard.checks.catalogue import find_rules, likely_packs
from traceguard.checks.checker import Checker
from traceguard.checks.interfaces import Setting, interface_checkers
from traceguard.checks.options import MAX_CONTEXT, Options
from traceguard.checks.rule_files import RuleFile
from traceguard.errors import TraceguardError, did_you_mean, listed
from traceguard.sva.frontend.packs import Pack
from traceguard.sva.frontend.rule_files import load_expression
from traceguard.waves.signals import Scope, Signal
from traceguard.waves.source import Source
from traceguard.waves.trace import find_clock


class Plan(NamedTuple):
    checkers: list[Checker]
    sampled_after: list[Signal]


def make_plan(source: Source, options: Options, lists: bool = False) -> Plan:
    """With `lists`, each interface keeps its transactions."""
    if not 0 <= options.context <= MAX_CONTEXT:
        raise TraceguardError(f"--context takes a number of cycles from 0 to {MAX_CONTEXT}.")
    hierarchy = source.hierarchy
    scope = hierarchy.find_scope(options.scope)
    rules = list(dict.fromkeys(map(find_rules, options.rules)))
    rules = rules or list(likely_packs(signal.name for signal in hierarchy.signals))
    packs = [found for found in rules if isinstance(found, Pack)]
    _refuse_idle_options(packs, options)
    clock = find_clock(source, options.clock, scope) if options.clock else None
    timing = Timing(source, clock, _reset(source, options.reset, scope))
    after = [
        s for name in options.sample_after for s in hierarchy.matching(name, scope) or [hierarchy.find(name)]
    ]
    setting = Setting(hierarchy, scope, timing, options, after, lists)
    checkers: list[Checker] = []
    flows, ends = _flows(setting)
    if packs:
        only_named = bool(options.interfaces or (ends and not options.rules))
        checkers += interface_checkers(setting, packs, ends, only_named)
    checkers += flows
    checkers += [
        RuleFile(path, source, scope, clock, options.context) for path in rules if isinstance(path, Path)
    ]
    return Plan(checkers, after)


def _flows(setting: Setting) -> tuple[Sequence[Checker], list[str]]:
    """Their checkers, and the names of their ends."""
    if not setting.options.flows:
        return [], []
    from traceguard.checks.flows.checker import plan_flows

    return plan_flows(setting)


def _reset(source: Source, text: str | None, scope: Scope) -> Probe | None:
    if text is None:
        return None
    expr = load_expression("--reset", text, source.hierarchy, scope)
    return Probe.of(expr.detail) if expr.op == "signal" else Probe(text, text, expr)


def _refuse_idle_options(packs: Sequence[Pack], options: Options) -> None:
    known = sorted({name for pack in packs for name in pack.parameters})
    for name, value in options.params.items():
        if name not in known:
            advice = did_you_mean(name, known, f"These rules have {listed(known) or 'none'}.")
            raise TraceguardError(f"--param: there is no parameter {name!r}.{advice}")
        if not re.fullmatch(r"-?\d{1,9}", str(value)):
            raise TraceguardError(f"--param {name} takes a whole number of up to nine digits, not {value!r}.")
    sides = (
        sorted({a.attributes.get("blame", "design") for pack in packs for a in pack.assertions()})
        if options.dut
        else []
    )
    if options.dut and options.dut not in sides:
        advice = f"Choose {listed(sides, 'or')}." if sides else "Only the rules of a pack have sides."
        raise TraceguardError(f"--dut: there is no side {options.dut!r}. {advice}")
    if not options.flows and (options.flow_fields or options.flow_by or options.flow_msb_first):
        raise TraceguardError(
            "--flow-fields, --flow-by and --flow-msb-first apply to flows. Add --flow SOURCE:SINK."
        )
    for option, given in (
        ("--bind", options.bind),
        ("--interface", options.interfaces),
        ("--reset", options.reset and not options.flows),
    ):
        if given and not packs:
            raise TraceguardError(f"{option} applies to packs. A file of assertions names its own signals.")
