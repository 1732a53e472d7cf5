"""Decide what the observations of one trace amount to. Nothing here reads a value, or changes its input."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from traceguard.binding.bind import Bindings, means
from traceguard.binding.binding import Binding
from traceguard.checks.observations import CheckKind, Clash, Violation
from traceguard.checks.run import Observed
from traceguard.diagnostics import SKIPPED, WARNING, Caveat, Notice
from traceguard.errors import TraceguardError, did_you_mean
from traceguard.results.interfaces import InterfaceResolver
from traceguard.results.result import TraceResult
from traceguard.results.waivers import Waivers, set_severities
from traceguard.text import counted, listed
from traceguard.waves.source import format_time

if TYPE_CHECKING:
    from traceguard.checks.flows.checker import FlowObservation


class Policy(NamedTuple):
    """What the user has decided about findings."""

    waivers: Waivers
    severities: Mapping[str, str] = {}
    is_strict: bool = False


def resolve(bindings: Bindings, observed: Observed, policy: Policy) -> TraceResult:
    source, seen = observed.source, observed.observations
    result = TraceResult(source.name, source.timescale, cycles=dict(seen.cycles), windows=source.windows)
    result.machines, result.truncation = list(seen.machines), observed.truncation
    _add_interfaces(result, bindings, observed)
    for rivals in seen.flows:
        _add_flow(result, rivals)
    result.checks += (check.amended() for check in seen.checks)
    skipped = {each.subject: each for each in (*result.at_level(SKIPPED), *bindings.skipped)}
    others = [each for each in result.diagnostics if each.code.level is not SKIPPED]
    result.diagnostics = [*others, *seen.diagnostics, *skipped.values()]
    result.error = result.error or next(map(str, seen.errors), None)
    result.waits.sort(key=lambda wait: wait.time)
    _add_capture_facts(result, seen.clashes)
    set_severities(result, policy.severities)
    policy.waivers.apply(result)
    for check in result.checks:
        check.is_strict = policy.is_strict
    if observed.stopped_at is not None:
        _leave_open(result, observed.stopped_at)
    return result


def _add_interfaces(result: TraceResult, bindings: Bindings, observed: Observed) -> None:
    """Add the discovered interfaces, and then put each configured one in the place of its discovered self."""
    by_entry: dict[str | None, list[Binding]] = defaultdict(list)
    for binding in bindings.interfaces:
        by_entry[binding.overrides.entry].append(binding)
    for entry, own in by_entry.items():
        part = InterfaceResolver(bindings, own, observed.observations.interfaces, observed.wires).result
        names = {name for found in part.interfaces for name in found.names}
        if entry and len(part.interfaces) == 1 and not means(entry, names):
            _rename(part, entry)
        old = {found.name for found in result.interfaces if not names.isdisjoint(found.names)}
        result.interfaces = [each for each in result.interfaces if each.name not in old] + part.interfaces
        result.checks = [each for each in result.checks if each.interface not in old] + part.checks
        result.waits = [each for each in result.waits if each.interface not in old] + part.waits
        result.diagnostics = [d for d in result.diagnostics if d.subject not in old] + part.diagnostics
        result.error = result.error or part.error
    known = [name for found in result.interfaces for name in found.names]
    for name in bindings.required:
        candidates = known if "[" in name else (each.partition("[")[0] for each in known)
        if not result.error and not means(name, candidates):
            advice = did_you_mean(name, known, "`traceguard list` shows those that were found.")
            result.error = f"The configuration lists the interface {name!r}, which is not there.{advice}"


def _rename(part: TraceResult, name: str) -> None:
    (interface,) = part.interfaces
    interface.name, interface.aliases = name, interface.names
    part.waits = [wait._replace(interface=name) for wait in part.waits]
    part.checks = [check.amended(interface=name) for check in part.checks]


def _add_flow(result: TraceResult, rivals: Sequence[FlowObservation]) -> None:
    """Add the pairing of a flow's ends that the stability rules have shown to be real."""
    bound = [{signal.path for signal in found.bound} for found in result.interfaces]

    def settled_ends(flow: FlowObservation) -> int:
        return sum(any({end.valid.path, end.ready.path} <= paths for paths in bound) for end in flow.ends)

    flow = min(rivals, key=lambda rival: (-settled_ends(rival), rival.check.failures))
    error, counts = flow.obstacle, flow.result
    if not (error or flow.check.triggered or flow.check.failures or result.first_violation):
        is_unaligned = flow.diagnostic and flow.diagnostic.code is Notice.FLOW_UNALIGNED
        cause = "The trace starts in mid-traffic, and they never agree. " if is_unaligned else ""
        words = {"words_in": counts.words_in, "words_out": counts.words_out}
        error = Notice.EMPTY_FLOW(counts.flow, cause=cause, **words)
    if error:
        result.error = result.error or str(error)
        return
    result.checks.append(flow.check.amended())
    result.flows.append(counts)
    result.in_flight += flow.in_flight
    result.diagnostics += filter(None, [flow.diagnostic])


def _add_capture_facts(result: TraceResult, clashes: Sequence[Clash]) -> None:
    """Say where an analyser's viewer shows each violation, and whether its sampling leaves one unsure."""
    violations = [check.first_violation for check in result.checks if check.first_violation]
    if result.windows:
        for violation in violations:
            violation.details["position"] = result.windows.position(violation.cycle)._asdict()
        result.diagnostics += [Notice.EVERY_CYCLE_STORED()] if result.first_violation else []
    for clock in dict.fromkeys(clash.clock for clash in clashes):
        users = [found for found in result.interfaces if found.clock == clock]
        read = {signal for found in users for signal in (*found.wires, *found.reset_wires)}
        own = [c for c in clashes if c.clock == clock and (c.signal in read or not result.interfaces)]
        if not own:
            continue
        cycles, times = np.unique(np.concatenate([clash.moments for clash in own], axis=1), axis=1)
        first = {"cycle": int(cycles[0]), "time": format_time(int(times[0]), result.timescale)}
        names = [clash.signal.name for clash in own]
        warning = Notice.COARSE_CAPTURE(str(clock.name), count=len(cycles), signals=names, **first)
        result.diagnostics.append(warning)
        for violation in violations:
            if not users or any(violation.interface == found.name for found in users):
                _add_caution(violation, own)


def _add_caution(violation: Violation, clashes: Sequence[Clash]) -> None:
    """Mark a violation as unsure if a signal changed in the clock's own sample during its attempt."""
    start, end = violation.start_cycle, violation.cycle
    if near := [c.signal.name for c in clashes if ((c.moments[0] >= start) & (c.moments[0] <= end)).any()]:
        caution = f"the capture is too coarse to be sure here: {listed(near)} changed with the clock"
        violation.facts.append(("caution", caution))
        violation.details["too_coarse"] = True


def _leave_open(result: TraceResult, time: int) -> None:
    """Allow for an early stop: an open wait might have ended, and a binding might have changed."""
    result.waits, result.in_flight = [], []
    for check in result.checks:
        check.is_unfinished = False
        if not check.is_firm:
            check.caveats += (Caveat.STOPPED_EARLY(),)
            check.is_strict = False
    result.diagnostics.append(Notice.FIRST_ONLY(time=format_time(time, result.timescale)))


def refuse_vacuous_pass(result: TraceResult, allow_truncated: bool) -> None:
    """Raise if a trace would pass although it is incomplete, or although nothing in it was checked."""
    if result.truncation and not result.first_violation and not allow_truncated:
        raise TraceguardError(
            f"{result.file} is truncated: {result.truncation}. It shows no violation as far as it goes, "
            "which is not a pass. Run the simulation to its end, or accept the file with --allow-truncated."
        )
    if result.truncation:
        result.diagnostics.insert(0, Notice.TRUNCATED(reason=result.truncation))
    claims = [check for check in result.checks if check.kind is not CheckKind.COVER] or result.checks
    always_tried = (CheckKind.KNOWN, CheckKind.RESET)  # even where nothing happens
    triggered = any(check.triggered for check in claims if check.kind not in always_tried)
    has_traffic = any(found.traffic.transfers for found in result.interfaces)
    if result.status == "pass" and not triggered and not has_traffic:
        subjects = listed(dict.fromkeys(check.interface for check in result.checks)) or "any interface"
        cycles = counted(max(result.cycles.values(), default=0), "cycle")
        warnings = " ".join(map(str, result.at_level(WARNING)[:2]))
        advice = warnings or "Does the test drive them, and are these the right signals?"
        raise TraceguardError(
            f"Nothing was checked: in {cycles}, no rule was triggered and nothing was transferred "
            f"on {subjects}. {advice}"
        )
