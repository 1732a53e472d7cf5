"""Unknown values in the part of a payload that counts."""

from __future__ import annotations

import numpy as np

from traceguard.checks.buses.run import Run
from traceguard.waves.logic import Logic, Mask, Plane, any_bit, words

# Their meaning is the user's own, and only the request tells which lanes of AXI's read data count.
_EXEMPT = ("user", "rdata")


def judge_payload(run: Run, channel: str, rule: str) -> None:
    """Each offer is judged when it is first presented."""
    fields = [field for field in run.connection.channels[channel].fields if not field.role.endswith(_EXEMPT)]
    fresh = run.channels[channel].fresh[run.span]
    suspects = [field for field in fields if run.evaluate(field.expr).unknown is not None]
    if not suspects:
        run.passed(rule, int(np.count_nonzero(fresh)) if fields else 0)
        return
    rows = run.rows(fresh)
    spoilt = np.array(
        [
            is_spoilt(
                run.evaluate(field.expr)[rows], field.strobes and _allowed(run.evaluate(field.strobes)[rows])
            )
            for field in suspects
        ]
    )
    broken = any_bit(spoilt.T)
    culprit = suspects[int(spoilt[:, broken.argmax()].argmax())].role if broken.any() else ""
    run.judge(rule, np.ones(len(rows), bool), broken, run.cycles(rows), signal=culprit)


def is_spoilt(values: Logic, lanes: Plane | None) -> Mask:
    """Rows with an unknown bit in one of these byte lanes. A signal that is all z is only unconnected."""
    unknown = words(values.unknown_plane)
    is_floating = ~any_bit((words(values.value) & unknown) != words(Logic.constant(values.width, -1).value))
    if lanes is None:
        return any_bit(unknown) & ~is_floating
    count = values.width // 8
    counted = np.unpackbits(
        np.ascontiguousarray(lanes).view(np.uint8), axis=1, count=count, bitorder="little"
    )
    return any_bit(np.ascontiguousarray(unknown).view(np.uint8)[:, :count] * counted) & ~is_floating


def _allowed(strobes: Logic) -> Plane:
    return words(strobes.ones)
