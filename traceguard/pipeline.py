"""The check of one trace, from end to end: bind, observe, resolve."""

from __future__ import annotations

from functools import partial

from traceguard.binding.bind import bind, protocols_of
from traceguard.binding.domain import TraceClocking
from traceguard.binding.evidence import Evidence
from traceguard.binding.overrides import refuse_idle_options
from traceguard.checks.captures import CaptureReview
from traceguard.checks.interfaces.cancellations import Cancellations
from traceguard.checks.interfaces.checker import InterfaceChecker
from traceguard.checks.rule_files import RuleFiles, place_files
from traceguard.checks.run import Checker, Observed, Plan, observe
from traceguard.errors import TraceguardError
from traceguard.options import MAX_CONTEXT, Options
from traceguard.protocols.catalogue import load_rules
from traceguard.results.resolve import Policy, refuse_vacuous_pass, resolve
from traceguard.results.result import TraceResult
from traceguard.results.waivers import Waivers
from traceguard.waves.formats.streams import file_stamp
from traceguard.waves.source import Progress, Source


def check_source(source: Source, options: Options, progress: Progress | None = None) -> TraceResult:
    """Check a trace. What prevents that is the result's `error`, and is not raised."""
    result = TraceResult(source.name, source.timescale)
    stamp = file_stamp(source.name)
    try:
        pipeline = Pipeline(source, options)
        result = pipeline.run(progress)
        if not result.error:
            refuse_vacuous_pass(result, options.allow_truncated)
            pipeline.find_causes(result, progress)
    except TraceguardError as error:
        result.error = str(error)
    result.stamp = stamp
    return result


class Pipeline:
    """A trace with its bindings. Making one refuses any option that is wrong or would do nothing."""

    def __init__(self, source: Source, options: Options) -> None:
        if not 0 <= options.context <= MAX_CONTEXT:
            raise TraceguardError(f"--context takes a number of cycles from 0 to {MAX_CONTEXT}.")
        self.source = source = source.for_clock(options.clock)
        hierarchy, self._options = source.hierarchy, options
        scope = hierarchy.find_scope(options.scope)
        self._sampled_after = [
            signal
            for name in options.sample_after
            for signal in hierarchy.matching(name, scope) or [hierarchy.find(name)]
        ]
        named, files = load_rules(options)
        protocols = protocols_of(hierarchy, named, options)
        self._placement = place_files(files, source, scope, options) if files else None
        refuse_idle_options(protocols, options, self._placement.parameters if self._placement else set())
        self.bindings = bind(source, protocols, options)
        waivers = Waivers(options.waivers, source.name, source.timescale)
        self.policy = Policy(waivers, options.severities, options.strict)

    def plan(self, evidence: Evidence, lists: bool = False) -> Plan:
        """Make the checkers for one pass. With `lists`, each interface keeps its transactions."""
        source, options, bindings = self.source, self._options, self.bindings
        clocking = TraceClocking(source.hierarchy, bindings.conventions, evidence)
        bindings.transpose_crossbars(evidence)
        interfaces = InterfaceChecker(bindings, clocking, self._sampled_after, options.context, lists)
        checkers: list[Checker] = [interfaces]
        for ends in bindings.flows:
            from traceguard.checks.flows.checker import FlowChecker

            checkers.append(FlowChecker(ends, bindings.conventions, clocking, options, source.timescale))
        if self._placement:
            checkers.append(RuleFiles(self._placement, source, bindings.overrides.clock, options))
        for name in dict.fromkeys(options.fsm):
            from traceguard.checks.fsm.checker import GoldenMachine

            checkers.append(GoldenMachine(name, source, bindings.overrides, clocking, options.context))
        return Plan([*checkers, CaptureReview(source, checkers)], self._sampled_after)

    def run(self, progress: Progress | None = None, lists: bool = False) -> TraceResult:
        is_enough = self._has_firm_violation if self._options.first else None
        planner, period_starts = partial(self.plan, lists=lists), self.policy.waivers.period_starts
        observed = observe(self.source, planner, self._options, progress, period_starts, is_enough)
        return resolve(self.bindings, observed, self.policy)

    def find_causes(self, result: TraceResult, progress: Progress | None) -> None:
        """Read the trace again, if it allows that, for the control signals that cancel inner pairs."""
        if self.source.is_pipe or self._options.first:
            return
        hierarchy, searches = self.source.hierarchy, []
        for check in result.checks:
            if check.first_violation and check.failed_cycles and check.status in ("fail", "suspect"):
                for found in result.interfaces:
                    if found.name == check.interface and found.clock:
                        search = Cancellations(check, found.bound, found.scopes, found.clock, hierarchy)
                        searches.append((check.first_violation, search))
        if searches:
            observe(self.source, lambda _: Plan([search for _, search in searches]), self._options, progress)
            for violation, search in searches:
                violation.coincidence = search.coincidence()

    def _has_firm_violation(self, observed: Observed) -> bool:
        """Whether there is a violation that the rest of the trace will not take back."""
        result = resolve(self.bindings, observed, self.policy)
        return not result.error and any(check.status == "fail" and check.is_firm for check in result.checks)
