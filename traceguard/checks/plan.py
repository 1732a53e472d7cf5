"""Turn options into the checkers for one trace, and refuse any option that would do nothing."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from traceguard.binding.candidate import Probe
from traceguard.binding.domain import Timing
from traceguard.binding.selection import nothing_found, select
from traceguard.checks.captures import CaptureReview
from traceguard.checks.checker import Checker
from traceguard.checks.conventions import clocked, clockless_checkers, sought
from traceguard.checks.handshakes import Handshakes
from traceguard.checks.options import MAX_CONTEXT, Options
from traceguard.checks.rule_files import RuleFiles, macros_of
from traceguard.errors import TraceguardError, did_you_mean, listed
from traceguard.sva.frontend.design import NO_MACROS, Macros
from traceguard.sva.frontend.packs import Pack, built_in, built_in_names, is_pack_file
from traceguard.sva.frontend.rule_files import load_expression
from traceguard.waves.signals import Scope, Signal
from traceguard.waves.source import Source
from traceguard.waves.trace import find_clock


class Plan(NamedTuple):
    checkers: list[Checker]
    sampled_after: list[Signal]


def make_plan(source: Source, options: Options) -> Plan:
    if not 0 <= options.context <= MAX_CONTEXT:
        raise TraceguardError(f"--context takes a number of cycles from 0 to {MAX_CONTEXT}.")
    hierarchy = source.hierarchy
    scope = hierarchy.find_scope(options.scope)
    names = options.rules or (() if options.fsm else built_in_names())
    rules = list(dict.fromkeys(find_rules(name, macros_of(options)) for name in names))
    packs = [found for found in rules if isinstance(found, Pack)]
    clock = find_clock(source, options.clock, scope) if options.clock else None
    paths = [found for found in rules if isinstance(found, Path)]
    files = [RuleFiles(paths, source, scope, clock, options)] if paths else []
    _refuse_idle_options(packs, options, {name for own in files for name in own.parameters})
    timing = Timing(source, clock, _reset(source, options.reset, scope))
    after = [
        s for name in options.sample_after for s in hierarchy.matching(name, scope) or [hierarchy.find(name)]
    ]
    checkers: list[Checker] = []
    if packs:
        checkers += _handshakes(source, packs, scope, timing, options, after)
    checkers += files
    for name in dict.fromkeys(options.fsm):
        from traceguard.checks.machines.checker import GoldenMachine

        checkers.append(GoldenMachine(name, source, scope, timing, options.context))
    return Plan([*checkers, CaptureReview(source, checkers)], after)


def find_rules(name: str | os.PathLike[str], macros: Macros = NO_MACROS) -> Pack | Path:
    """A built-in pack, a user's pack, or a file of plain assertions."""
    path, pack_name = Path(name), os.fspath(name).lower().replace("-", "_")
    if pack_name in built_in_names():
        return built_in(pack_name)
    if not path.exists():
        advice = did_you_mean(
            path.stem, built_in_names(), f"The packs are {listed(built_in_names(), most=20)}."
        )
        raise TraceguardError(f"{os.fspath(name)!r} is neither a built-in pack nor a file.{advice}")
    return Pack(path, macros) if is_pack_file(path) else path


def _handshakes(
    source: Source, packs: Sequence[Pack], scope: Scope, timing: Timing, options: Options, after: list[Signal]
) -> list[Checker]:
    every_pack, packs = packs, sought(packs)
    candidates = select(source.hierarchy, packs, scope, options.interfaces, options.bind)
    unbound = [pack for pack in packs if not any(c.pack is pack and c.is_selected for c in candidates)]
    if unbound and (options.rules or len(unbound) == len(packs)):
        raise nothing_found(source.hierarchy, unbound, scope)
    clockless = clockless_checkers(candidates, every_pack, timing, options)
    return [*clockless, Handshakes(clocked(candidates), timing, options, after)]


def _reset(source: Source, text: str | None, scope: Scope) -> Probe | None:
    if text is None:
        return None
    expr = load_expression("--reset", text, source.hierarchy, scope)
    return Probe.of(expr.detail) if expr.op == "signal" else Probe(text, text, expr)


def _refuse_idle_options(packs: Sequence[Pack], options: Options, of_files: set[str]) -> None:
    known = sorted({name for pack in packs for name in pack.parameters} | of_files)
    for name, value in options.params.items():
        if name not in known:
            advice = did_you_mean(name, known, f"These rules have {listed(known) or 'none'}.")
            raise TraceguardError(f"--param: there is no parameter {name!r}.{advice}")
        if name not in of_files and not re.fullmatch(r"-?\d{1,9}", str(value)):
            raise TraceguardError(f"--param {name} takes a whole number of up to nine digits, not {value!r}.")
    sides = (
        sorted({a.attributes.get("blame", "design") for pack in packs for a in pack.assertions()})
        if options.dut
        else []
    )
    if options.dut and options.dut not in sides:
        advice = f"Choose {listed(sides, 'or')}." if sides else "Only the rules of a pack have sides."
        raise TraceguardError(f"--dut: there is no side {options.dut!r}. {advice}")
    for option, given in (
        ("--bind", options.bind),
        ("--interface", options.interfaces),
        ("--reset", options.reset and not options.fsm),
    ):
        if given and not packs:
            raise TraceguardError(f"{option} applies to packs. A file of assertions names its own signals.")
