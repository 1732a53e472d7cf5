"""Files that a command writes."""

import os
from collections.abc import Iterable

from traceguard.errors import TraceguardError


def refuse_overwriting(output: str | None, inputs: Iterable[str]) -> None:
    for name in inputs if output and os.path.exists(output) else ():
        if output and os.path.exists(name) and os.path.samefile(name, output):
            raise TraceguardError(
                f"{output} is an input, so it will not be overwritten. Choose another name."
            )
