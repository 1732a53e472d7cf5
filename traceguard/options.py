"""What to check, and how."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from traceguard.errors import TraceguardError

AUTO = "auto"  # among the rules, it stands for every built-in pack that recognises something
DEFAULT_CONTEXT = 4
WIDE_CONTEXT = 64  # for a page or a slice
MAX_CONTEXT = 1000
DEFAULT_MAX_STATES = 10_000_000  # of an exploration
DEFAULT_DEPTH = 20  # of a proof


class Waiver(NamedTuple):
    """Failures that are accepted. `rule`, `interface` and `trace` may have wildcards."""

    rule: str
    reason: str
    interface: str = "*"
    start: int | str | None = None
    end: int | str | None = None
    trace: str | None = None
    place: str = ""


class InterfaceEntry(NamedTuple):
    """An interface that a configuration requires, with any options that apply to it alone."""

    name: str
    protocol: str | None = None
    clock: str | None = None
    reset: str | None = None
    dut: str | None = None
    params: Mapping[str, int | str] = {}
    bind: Mapping[str, str] = {}

    @property
    def is_only_a_name(self) -> bool:
        return self == InterfaceEntry(self.name)

    def applied_to(self, common: Options) -> Options:
        """The options for this interface alone."""
        return common._replace(
            rules=[self.protocol] if self.protocol else common.rules,
            interfaces=[self.name],
            bind={**self.bind, **common.bind},
            clock=self.clock or common.clock,
            reset=self.reset or common.reset,
            params={**common.params, **self.params},
            dut=self.dut or common.dut,
            flows=(),
            entries=(),
        )


class Options(NamedTuple):
    """One field for each option of `traceguard check`, and each key of its configuration."""

    rules: Sequence[str | os.PathLike[str]] = ()
    fsm: Sequence[str | os.PathLike[str]] = ()
    flows: Sequence[str] = ()
    flow_fields: str | None = None
    flow_by: str | None = None
    flow_msb_first: bool = False
    scope: str | None = None
    interfaces: Sequence[str] = ()
    bind: Mapping[str, str] = {}
    clock: str | None = None
    reset: str | None = None
    params: Mapping[str, int | str] = {}
    includes: Sequence[str | os.PathLike[str]] = ()
    defines: Sequence[str] = ()
    dut: str | None = None
    sample_after: Sequence[str] = ()
    start: int | str | None = None
    end: int | str | None = None
    allow_truncated: bool = False
    context: int = DEFAULT_CONTEXT
    first: bool = False
    strict: bool = False
    require_coverage: bool = False
    entries: Sequence[InterfaceEntry] = ()
    conventions: Mapping[str, Mapping[str, Any]] = {}
    severities: Mapping[str, str] = {}
    waivers: Sequence[Waiver] = ()

    @property
    def named_rules(self) -> list[str | os.PathLike[str]]:
        return [name for name in self.rules if name != AUTO]

    @property
    def is_auto(self) -> bool:
        """Whether the built-in packs check whatever they recognise."""
        if self.rules:
            return AUTO in self.rules
        return bool(self.flows or self.interfaces or self.entries or not self.fsm)


def whole_number(parameter: str, value: int | str) -> int:
    """Parse the value of a --param of a pack or a model."""
    if not re.fullmatch(r"-?\d{1,9}", str(value)):
        problem = f"takes a whole number of up to nine digits, not {value!r}"
        raise TraceguardError(f"--param {parameter} {problem}.")
    return int(value)
