"""`traceguard rules`"""

from typing import Annotated

from typer import Argument, Option

from traceguard.cli.output import console, results
from traceguard.errors import TraceguardError


def rules(
    pack: Annotated[str | None, Argument(metavar="[PACK]", help="Show this pack's rules in full.")] = None,
    source: Annotated[bool, Option("--source", help="Print the pack's SystemVerilog, to copy.")] = False,
) -> None:
    """Show the built-in packs and their rules."""
    from traceguard.checks.plan import find_rules
    from traceguard.report import listing
    from traceguard.sva.frontend.design import read_rules
    from traceguard.sva.frontend.packs import Pack, built_in, built_in_names

    found = find_rules(pack) if pack else None
    if (pack or source) and not isinstance(found, Pack):
        raise TraceguardError(f"Name a pack: {', '.join(built_in_names())}, or a file with name patterns.")
    with results():
        if not isinstance(found, Pack):
            listing.show_packs([built_in(name) for name in built_in_names()], console())
        elif source:
            print(read_rules(found.path), end="")
        else:
            listing.show_pack(found, console())
