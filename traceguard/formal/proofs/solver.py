"""Ask Yosys's `sat` for a proof, and make sure that a proof is not vacuous."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

from traceguard.errors import TraceguardError
from traceguard.formal.proofs.problem import Claim, Problem
from traceguard.formal.proofs.yosys import Yosys, YosysRun
from traceguard.text import counted, listed
from traceguard.waves.hierarchy.signals import Signal

Outcome: TypeAlias = Literal["proved", "failed", "bounded"]

_LOAD = "read_json proved.json; read_verilog harness.v; hierarchy -top harness; proc; flatten; opt_clean"
_SAT = "Executing SAT pass"
_FOUND = "model found for base case: FAIL!"
_ROW = re.compile(r"^ +(\d+) +\\(shown|failing) +\S+ +\S+ +([01]+) *$", re.MULTILINE)


class Solution(NamedTuple):
    outcome: Outcome
    steps: Sequence[dict[Signal, str]] = ()  # of a counterexample: the bits of each signal
    failing: Sequence[Claim] = ()  # in its last step
    untriggered: Sequence[Claim] = ()  # within the depth


def solve(yosys: Yosys, problem: Problem, depth: int) -> Solution:
    for name, text in problem.files().items():
        yosys.write(name, text)
    induction = (
        f"sat -tempinduct -maxsteps {depth} -set assumed 1 -prove failing 0 -show shown -show failing -verify"
    )
    # Each of these sees only the logic that bears on it.
    witnesses = [f"sat -seq {depth} -set assumed 1 w:assumed %ci*"] + [
        f"sat -tempinduct-baseonly -maxsteps {depth} -set assumed 1 -prove triggered{number} 0 "
        f"w:assumed w:triggered{number} %u %ci*"
        for number in range(len(problem.triggers))
    ]
    run = yosys.run([_LOAD, induction, *witnesses])
    answer, *others = _answers(run)
    if _FOUND in answer:
        return _counterexample(problem, answer.partition(_FOUND)[2])
    outcome: Outcome = "proved"
    if "Reached maximum number of time steps" in answer:
        outcome, run = "bounded", yosys.run([_LOAD, *witnesses])
        others = _answers(run)
    elif "Induction step proven: SUCCESS!" not in answer:
        raise _trouble(run)
    if run.error or len(others) != len(witnesses):
        raise _trouble(run)
    return Solution(outcome, untriggered=_untriggered(problem, others, depth))


def _answers(run: YosysRun) -> list[str]:
    if _SAT not in run.log:
        raise _trouble(run)
    return run.log.split(_SAT)[1:]


def _trouble(run: YosysRun) -> TraceguardError:
    return TraceguardError(f"Yosys gave no verdict: {run.error or 'its answer was not understood.'}")


def _counterexample(problem: Problem, table: str) -> Solution:
    rows = _ROW.findall(table)
    steps = []
    for bits in (bits for _, name, bits in rows if name == "shown"):
        values, start = {}, 0
        for signal in problem.shown:
            values[signal], start = bits[start : start + signal.width], start + signal.width
        steps.append(values)
    flags = [bits for _, name, bits in rows if name == "failing"][-1]
    failing = [claim for claim, flag in zip(problem.claims, flags, strict=True) if flag == "1"]
    return Solution("failed", steps, failing)


def _untriggered(problem: Problem, answers: list[str], depth: int) -> list[Claim]:
    consistency, *searches = answers
    assumed = [*problem.assumed, *(f"{reset.label} in the first step" for reset in problem.resets)]
    if "SAT solving finished - model found" not in consistency:
        raise TraceguardError(
            f"The assumptions contradict each other or the design: no run of {counted(depth, 'step')} keeps "
            f"{listed(assumed, most=12)}. Anything follows from that, so nothing was proved."
        )
    reached = {each for each, answer in zip(problem.triggers, searches, strict=True) if _FOUND in answer}
    untriggered = [claim for claim in problem.claims if claim.triggers not in reached]
    if len(untriggered) == len(problem.claims):
        raise TraceguardError(
            f"Nothing was proved: no run of {counted(depth, 'step')} triggers "
            f"{listed((claim.name for claim in untriggered), 'or')}, "
            f"assuming {listed(assumed, most=12) or 'nothing'}. "
            "Look at the assumptions and the reset's level, or raise --depth."
        )
    return untriggered
