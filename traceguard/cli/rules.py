"""`traceguard rules`"""

from __future__ import annotations

from typing import Annotated

import traceguard
from traceguard.cli import options as shared
from traceguard.cli.options import argument, option
from traceguard.cli.output import console, results
from traceguard.errors import TraceguardError


def rules(
    pack: Annotated[shared.Text, argument("[PACK]", "Show this pack's rules in full.")] = None,
    source: Annotated[bool, option("--source", None, "Print the pack's SystemVerilog, to copy.")] = False,
) -> int:
    """Show the built-in packs and their rules."""
    from traceguard.report.terminal import listing

    found = traceguard.packs(pack)
    if source and not pack:
        raise TraceguardError(
            f"Name a pack: {', '.join(each.name for each in found)}, or a file with name patterns."
        )
    with results():
        if not pack:
            listing.show_packs(found, console())
        elif source:
            print(found[0].source, end="")
        else:
            listing.show_pack(found[0], console())
    return 0
