"""What to check, and how."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

DEFAULT_CONTEXT = 4
MAX_CONTEXT = 1000


class Options(NamedTuple):
    """One field for each option of `traceguard check`; docs/checking.md explains them."""

    rules: Sequence[str | os.PathLike[str]] = ()
    fsm: Sequence[str | os.PathLike[str]] = ()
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
