"""Build HTML in which a string is always text. Only what this module returns is markup."""

from __future__ import annotations

import html
import itertools
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from rich.text import Text

from traceguard.report.terminal.layout import Layout
from traceguard.text import counted, printable

LONGEST_TEXT = 1000
MOST_ROWS = 100
UNWRAPPED = Layout(width=1 << 30, ascii_only=False, most=20)  # the browser breaks the lines

_COLOURS = ("red", "green", "yellow", "cyan", "dim")


class Html(str):
    """Text that is markup already, and so is not escaped again."""

    __slots__ = ()


Content: TypeAlias = "str | Iterable[Content] | None"


def joined(content: Content) -> Html:
    """The content as markup, with its plain strings escaped."""
    if isinstance(content, Html):
        return content
    if isinstance(content, str):
        return Html(html.escape(printable(clipped(content)), quote=False))
    return Html("".join(map(joined, content or ())))


def clipped(text: str, most: int = LONGEST_TEXT) -> str:
    """Shorten a text by leaving out its middle, since both ends of a path matter."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2) :]}"


def tag(name: str, *content: Content, **attributes: object) -> Html:
    """An element. `name` may end in classes, as in `td.number`. An attribute's `_` is written as `-`."""
    name, *classes = name.split(".")
    given = {"class": " ".join(filter(None, classes)) or None} | attributes
    written = "".join(
        f' {key.replace("_", "-")}="{html.escape(str(value))}"'
        for key, value in given.items()
        if value is not None
    )
    return Html(f"<{name}{written}>{joined(content)}</{name}>")


def styled(line: Text) -> Html:
    """A line of the terminal's report, in its colours."""
    styles = [""] * len(line)
    for start, end, style in [(0, len(line), line.style), *line.spans]:
        if colour := next((word for word in str(style).split() if word in _COLOURS), None):
            styles[start:end] = [colour] * len(styles[start:end])
    runs = itertools.groupby(zip(line.plain, styles, strict=True), key=lambda letter: letter[1])
    pieces = [(colour, "".join(letter for letter, _ in run)) for colour, run in runs]
    return joined(tag(f"span.{colour}", text) if colour else text for colour, text in pieces)


def paragraphs(lines: Iterable[Text]) -> Html:
    return joined(tag("p.line", styled(line)) for line in itertools.islice(lines, 2 * MOST_ROWS))


def preformatted(lines: Iterable[Text], kind: str) -> Html | None:
    shown = [[styled(line), "\n"] for line in itertools.islice(lines, MOST_ROWS) if line]
    return tag(f"pre.{kind}", shown) if shown else None


def table(rows: Sequence[dict[str, Content]], noun: str, kinds: Sequence[str] = ()) -> Html:
    """A table of the first rows, without its empty columns. `kinds` are the rows' classes."""
    shown = rows[:MOST_ROWS]
    names = [name for name in next(iter(shown), ()) if any(row[name] for row in shown)]
    body = [
        tag(f"tr.{kind}", [tag("td", row[name]) for name in names])
        for row, kind in zip(shown, itertools.chain(kinds, itertools.repeat("")), strict=False)
    ]
    whole = tag("table", tag("thead", tag("tr", [tag("th", name) for name in names])), tag("tbody", body))
    return joined([tag("div.scrolls", whole) if rows else None, left_out(len(rows) - len(shown), noun)])


def left_out(count: int, noun: str) -> Html | None:
    return tag("p.remark", f"Left out to keep this page small: {counted(count, noun)}.") if count else None


def badge(status: str) -> Html:
    return tag(f"span.badge.{status}", status)


def section(heading: str, *content: Content) -> Html | None:
    """A section under a heading, or None if it has no content."""
    body = joined(content)
    return tag("section", tag("h3", heading), body) if body else None
