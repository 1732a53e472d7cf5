"""What to check, and how."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from traceguard.errors import TraceguardError

DEFAULT_CONTEXT = 4
MAX_CONTEXT = 1000


class Waiver(NamedTuple):
    """Failures that are accepted. `rule`, `interface` and `trace` may have wildcards."""

    rule: str
    reason: str
    interface: str = "*"
    start: int | str | None = None
    end: int | str | None = None
    trace: str | None = None
    place: str = ""


class Binding(NamedTuple):
    """An interface that has to be there, and any options that apply to it alone."""

    name: str
    protocol: str | None = None
    clock: str | None = None
    reset: str | None = None
    dut: str | None = None
    params: Mapping[str, int | str] = {}
    bind: Mapping[str, str] = {}

    @property
    def is_only_a_name(self) -> bool:
        return self == Binding(self.name)

    def applied_to(self, common: Options) -> Options:
        return Options(
            rules=[self.protocol] if self.protocol else common.rules,
            scope=common.scope,
            interfaces=[self.name],
            bind={**self.bind, **common.bind},
            clock=self.clock or common.clock,
            reset=self.reset or common.reset,
            params={**common.params, **self.params},
            includes=common.includes,
            defines=common.defines,
            dut=self.dut or common.dut,
            sample_after=common.sample_after,
            context=common.context,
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
    bindings: Sequence[Binding] = ()
    severities: Mapping[str, str] = {}
    waivers: Sequence[Waiver] = ()


def whole_number(parameter: str, value: int | str) -> int:
    """The value of a --param of a pack or a model."""
    if not re.fullmatch(r"-?\d{1,9}", str(value)):
        problem = f"takes a whole number of up to nine digits, not {value!r}"
        raise TraceguardError(f"--param {parameter} {problem}.")
    return int(value)
