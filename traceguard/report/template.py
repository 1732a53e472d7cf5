"""A first configuration, from what one trace showed."""

from __future__ import annotations

import json
from collections.abc import Iterator

from traceguard.binding.reset_fit import condition_text
from traceguard.checks.fsm.document import FORMAT
from traceguard.report.wording import signal_texts
from traceguard.results.result import Interface, TraceResult

_OPENING = f"""\
# traceguard check reads this file. The keys are explained in docs/configuration.md.
format = {FORMAT}

# rules = ["valid_ready", "my_assertions.sv"]  # without it, every built-in pack
# fsm = ["my_machine.toml"]
# flows = ["s_axis:m_axis"]
# require_coverage = true

[params]
# MAX_WAIT = 1000

[severities]
# max_wait = "warning"

# [[waivers]]
# rule = "valid_known"
# interface = "tb.dut.s_axis"
# to = "200ns"
# reason = "the bench drives valid late"

# Each interface below has to be in every trace. The comments show what was discovered: to set any of it
# yourself, take out the #. Interfaces that are not listed are still discovered and checked.
"""


def template(result: TraceResult) -> str:
    """A configuration with which this trace gets the same verdict as without."""
    return _OPENING + "".join(f"{line}\n" for found in result.interfaces for line in _table(found))


def _table(interface: Interface) -> Iterator[str]:
    yield from ("", "[[interfaces]]", f"name = {_quoted(interface.name)}")
    clocking = {
        "protocol": interface.protocol,
        "clock": interface.clock_name,
        "reset": condition_text(interface.resets),
    }
    yield from (f"# {key} = {_quoted(value)}" for key, value in clocking.items() if value)
    for role, signal in signal_texts(interface.signals).items():
        yield f"# bind.{role} = {_quoted(signal)}"


def _quoted(text: str) -> str:
    """A TOML string. JSON's escapes are TOML's too, but it leaves DEL as it is."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
