"""The types of the API's keywords, and how they become `Options`."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from traceguard.options import Options

File: TypeAlias = str | os.PathLike[str]
Files: TypeAlias = File | Sequence[File] | None
Names: TypeAlias = str | Sequence[str] | None
Time: TypeAlias = int | str | None  # ticks, or a text such as "2us"
Params: TypeAlias = Mapping[str, int | str] | None
Roles: TypeAlias = Mapping[str, str] | None
Defines: TypeAlias = str | Sequence[str] | Mapping[str, object] | None


def options_from(keywords: Mapping[str, Any], only_conventions: bool = True) -> Options:
    """The options among a function's keywords, over those of its `config`. None means not given."""
    given = {
        name: _in_usual_form(name, value)
        for name, value in keywords.items()
        if name in Options._fields and value is not None
    }
    if (config := keywords.get("config")) is None:
        return Options(**given)
    from traceguard.regression.configuration import read_configuration

    stored = {
        name: value
        for name, value in read_configuration(config).items()
        if name == "conventions" or not only_conventions
    }
    given["params"] = {**stored.get("params", {}), **given.get("params", {})}
    return Options(**stored | given)


def _in_usual_form(name: str, value: Any) -> Any:
    """A keyword's value as `Options` has it. One value will do for a list, and macros may come as a dict."""
    default = Options._field_defaults[name]
    if name == "defines" and isinstance(value, Mapping):
        return [macro if text is None else f"{macro}={text}" for macro, text in value.items()]
    if name == "flow_fields" and isinstance(value, list | tuple):
        return ",".join(value)
    if name == "reset" and isinstance(value, int):
        return str(int(value))
    if isinstance(default, tuple) and not isinstance(value, Mapping):
        return [value] if isinstance(value, str | os.PathLike) else list(value)
    if isinstance(default, dict) != isinstance(value, Mapping):
        kind = "a dict" if isinstance(default, dict) else "no dict"
        raise TypeError(f"The keyword {name} takes {kind}, but got {value!r}.")
    return value
