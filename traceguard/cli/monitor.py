"""`traceguard monitor`"""

from __future__ import annotations

import textwrap
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

import traceguard
from traceguard.cli import options as shared
from traceguard.cli.files import MONITOR, check_output, output_file
from traceguard.cli.options import Text, option
from traceguard.cli.output import tell
from traceguard.errors import TraceguardError
from traceguard.text import printable

Language: TypeAlias = Literal["verilog", "systemverilog", "vhdl"]

_LANGUAGES: dict[str, Language] = {".v": "verilog", ".sv": "systemverilog", ".vhd": "vhdl", ".vhdl": "vhdl"}


def monitor(
    lang: Annotated[
        Language | None,
        option("--lang verilog|systemverilog|vhdl", "By default, as the output is named, or else verilog."),
    ] = None,
    output: shared.Output = None,
    name: Annotated[
        Text, option("--name NAME", "The module's name. By default the file's, or the rules' with _monitor.")
    ] = None,
    trace: Annotated[Text, option("--trace TRACE", "Take the signals' names and widths from here.")] = None,
    rules: shared.RulesOption = None,
    fsm: shared.Fsm = None,
    params: shared.Param = None,
    includes: shared.Include = None,
    defines: shared.Define = None,
    scope: shared.ScopeOption = None,
    interfaces: shared.InterfaceOption = None,
    bind: shared.Bind = None,
    clock: shared.ClockOption = None,
    reset: shared.Reset = None,
    config: shared.Config = None,
    no_config: shared.NoConfig = False,
) -> int:
    """Write rules or a golden machine as a synthesizable monitor."""
    options, path = shared.options_of(locals()), Path(output or "")
    from traceguard.api.rules import legal_name, rule_files

    if name and legal_name(name) != name:
        raise TraceguardError(f"--name {name!r} is not legal in every language. Try {legal_name(name)}.")
    inputs: list[str | Path] = [*rule_files(rules, fsm), *filter(None, [trace])]
    check_output(output, MONITOR, inputs)
    by_ending = _LANGUAGES.get(path.suffix.lower())
    made = traceguard.monitor(
        options, trace=trace, language=lang or by_ending or "verilog", name=name or (by_ending and path.stem)
    )
    with output_file(output, MONITOR, inputs) as file:
        file.write(made.text)
    for note in made.notes:
        tell(textwrap.fill(f"note: {printable(note)}", 80, subsequent_indent=" " * 6, break_on_hyphens=False))
    return 0
