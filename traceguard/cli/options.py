"""The options that several commands share."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import typer

from traceguard.cli.output import tell
from traceguard.errors import TraceguardError
from traceguard.options import Options

CONFIGURATION = "traceguard.toml"

WHAT, DISCOVERY, REGRESSION, REPORT = "What to check", "Overriding discovery", "Regressions", "The report"


def option(usage: str, text: str, panel: str | None = None) -> Any:
    """Declare an option by its spellings and, unless it is a flag, its value: `--jobs -j N`."""
    names = usage.split()
    metavar = None if names[-1].startswith("-") else names.pop()
    return typer.Option(
        *names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False, case_sensitive=False
    )


def argument(metavar: str, text: str) -> Any:
    return typer.Argument(metavar=metavar, help=text, show_default=False)


Text: TypeAlias = str | None
Texts: TypeAlias = list[str] | None

TraceFile = Annotated[str, argument("TRACE", "The file; - is standard input.")]
RulesOption = Annotated[
    Texts,
    option("--rules PACK|FILE", "A built-in pack, your own file, or auto for every pack that fits.", WHAT),
]
Fsm = Annotated[Texts, option("--fsm MACHINE|FILE", "A golden state machine.", WHAT)]
Param = Annotated[Texts, option("--param NAME=VALUE", "Set a parameter, such as MAX_WAIT=100.", WHAT)]
Include = Annotated[Texts, option("-I FOLDER", "A folder of include files.", WHAT)]
Define = Annotated[Texts, option("-D NAME[=TEXT]", "Define a macro.", WHAT)]
Start = Annotated[Text, option("--from TIME", "Start here: ticks, or a time such as 2us.", WHAT)]
Stop = Annotated[Text, option("--to TIME", "Stop here.", WHAT)]
AllowTruncated = Annotated[bool, option("--allow-truncated", "Let a truncated file pass.", WHAT)]
ScopeOption = Annotated[
    Text, option("--scope PATH", "Look only here, and resolve bare names here.", DISCOVERY)
]
InterfaceOption = Annotated[
    Texts, option("--interface NAME", "Take only this interface, and in full.", DISCOVERY)
]
Bind = Annotated[Texts, option("--bind ROLE=EXPR", "Connect a role, such as valid, yourself.", DISCOVERY)]
ClockOption = Annotated[
    Text, option("--clock SIGNAL", "The clock; 'negedge clk' for falling edges.", DISCOVERY)
]
Reset = Annotated[
    Text, option("--reset EXPR", "What is true in reset, such as '!rst_n'; 0 for none.", DISCOVERY)
]
SampleAfter = Annotated[
    Texts, option("--sample-after SIGNAL", "Read this signal after each edge, not before.", DISCOVERY)
]
Config = Annotated[
    Text, option("--config FILE", f"The configuration. By default, the nearest {CONFIGURATION}.", DISCOVERY)
]
NoConfig = Annotated[bool, option("--no-config", "Read no configuration.", DISCOVERY)]
Output = Annotated[Text, option("--output -o FILE", "The file to write. By default, standard output.")]
Format = Annotated[Literal["text", "json"], option("--format text|json", "By default, text.", REPORT)]


def configuration(config: str | None, no_config: bool) -> str | None:
    """The configuration file to read. One that the user did not name is mentioned on standard error."""
    found = None if no_config else config or _nearest_configuration()
    if found and not config:
        tell(f"Using {found}.")
    return found


def options_of(parameters: Mapping[str, Any]) -> Options:
    """The `Options` among a command's parameters, with the naming conventions of its configuration."""
    from traceguard.api.keywords import options_from

    roles, params = assignments("--bind", parameters["bind"]), assignments("--param", parameters["params"])
    config = configuration(parameters["config"], parameters["no_config"])
    return options_from({**parameters, "bind": roles, "params": params, "config": config})


def assignments(option: str, given: Sequence[str] | None) -> dict[str, str] | None:
    """The values of a repeated NAME=VALUE option; None if there are none."""
    values: dict[str, str] = {}
    for text in given or ():
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value:
            raise TraceguardError(f"{option} takes NAME=VALUE, not {text!r}.")
        if values.setdefault(name, value) != value:
            raise TraceguardError(f"{option} gives {name} twice, as {values[name]} and as {value}. Keep one.")
    return values or None


def _nearest_configuration() -> str | None:
    """The configuration in the current folder, or the nearest above it within the same repository."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        own, shared = folder / CONFIGURATION, folder / "pyproject.toml"
        if own.is_file():
            return os.path.relpath(own)
        if shared.is_file() and re.search(rb"(?m)^\s*\[+\s*tool\.traceguard\b", shared.read_bytes()):
            return os.path.relpath(shared)
        if (folder / ".git").exists():
            break
    return None
