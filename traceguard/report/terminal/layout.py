"""How text is fitted to a terminal. Only `Text` is printed, so no name is ever taken for markup."""

from __future__ import annotations

import sys
import textwrap
from collections.abc import Iterable
from typing import NamedTuple

from rich.console import Console
from rich.text import Text

from traceguard.report.wording import Line
from traceguard.text import printable

WIDEST = 120
MOST_LISTED = 8
STYLES = {
    "pass": "green",
    "fail": "red",
    "error": "red",
    "suspect": "magenta",
    "warn": "yellow",
    "unfinished": "red",
    "vacuous": "dim",
}


class Layout(NamedTuple):
    width: int
    ascii_only: bool
    most: int  # entries of a list that are shown before the rest are counted

    @property
    def is_verbose(self) -> bool:
        return self.most > MOST_LISTED

    @staticmethod
    def of(console: Console, verbose: bool = False) -> Layout:
        width = min(max(console.width, 40), WIDEST)
        return Layout(width, console.options.ascii_only, sys.maxsize if verbose else MOST_LISTED)


def wrapped(text: str, width: int, first: str = "", style: str = "", indent: int | None = None) -> Text:
    """A paragraph after a label. Names and options are never split, so that they can be copied."""
    lines = textwrap.wrap(
        printable(text),
        width,
        initial_indent=first,
        subsequent_indent=" " * (len(first) if indent is None else indent),
        break_long_words=False,
        break_on_hyphens=False,
    )
    paragraph = Text("\n".join(lines))
    paragraph.stylize(style, 0, len(first))
    return paragraph


def labelled(lines: Iterable[Line], width: int) -> list[Text]:
    return [wrapped(text, width, label, style) for label, style, text in lines]


def print_sections(sections: Iterable[Iterable[Text]], console: Console) -> None:
    """Print the sections that have any lines, with a blank line between them."""
    paragraphs = [Text("\n").join(lines) for section in sections if (lines := list(section))]
    console.print(Text("\n\n").join(paragraphs), soft_wrap=True)
