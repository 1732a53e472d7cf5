"""`traceguard rules`"""

from __future__ import annotations

from typing import Annotated

import traceguard
from traceguard.cli.options import Text, argument, option
from traceguard.cli.output import console, results
from traceguard.errors import TraceguardError


def rules(
    pack: Annotated[Text, argument("[PACK]", "Show this pack's rules in full.")] = None,
    source: Annotated[bool, option("--source", "Print the pack's SystemVerilog, to copy.")] = False,
) -> int:
    """Show the built-in packs and their rules."""
    from traceguard.report.terminal import listing

    found = traceguard.packs(pack)
    if source and not pack:
        names = ", ".join(each.name for each in found)
        raise TraceguardError(f"Name a pack: {names}, or a file with name patterns.")
    with results():
        if not pack:
            listing.show_packs(found, console())
        elif source:
            print(found[0].source, end="")
        else:
            listing.show_pack(found[0], console())
    return 0
