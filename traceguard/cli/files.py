"""Files that a command writes. One appears only when it is whole, and never in place of a user's own."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TextIO

from traceguard.cli.output import results
from traceguard.errors import TraceguardError


class Kind(NamedTuple):
    """A kind of file that we write, and a pattern for the first bytes of one that may be replaced."""

    name: str
    replaceable: bytes


# A report or a picture is nobody's source, so any may be replaced. The others have to be our own.
PAGE = Kind("an HTML page", rb"(?i)\A\s*<(!doctype )?html")
JUNIT = Kind("a JUnit report", rb"<testsuites?\b")
DIAGRAM = Kind("a diagram", rb"\A\s*(digraph|flowchart|stateDiagram)\b")
VCD = Kind("a VCD that traceguard wrote", rb"\$version traceguard")
CSV = Kind("a CSV that traceguard wrote", rb"\Acycle,time( \[\w+\])?,segment\b")
MONITOR = Kind("a monitor that traceguard wrote", rb"(?i)\A(//|--).*\btraceguard monitor\b")
VIEWER = Kind("a viewer's file", rb"\btraceguard[/.]")
SETTINGS = Kind("a configuration", rb"# traceguard check reads")


def may_replace(path: str | Path, kind: Kind) -> bool:
    """Whether nothing but an earlier file of this kind, or an empty one, would be lost."""
    from traceguard.waves.formats.streams import head_of

    if not os.path.isfile(path) or not os.path.getsize(path):
        return True
    if kind is SETTINGS and Path(path).name == "traceguard.toml":
        return True
    return bool(re.search(kind.replaceable, head_of(path)))


def check_output(name: str | Path | None, kind: Kind, inputs: Iterable[str | Path]) -> None:
    """Refuse a file that cannot be written, before any time is spent. The input `-` is standard input."""
    if name is None:
        return
    path = Path(name)
    if path.is_dir() or not path.resolve().parent.is_dir():
        raise TraceguardError(f"Cannot write {name}: give the name of a file, in a folder that exists.")
    for source in inputs if path.is_file() else ():
        place = 0 if source == "-" else source
        if os.path.exists(place) and os.path.samestat(path.stat(), os.stat(place)):
            raise TraceguardError(f"{name} is an input, so it will not be overwritten. Choose another name.")
    if not may_replace(path, kind):
        raise TraceguardError(
            f"{name} exists and is not {kind.name}, so it will not be overwritten. "
            "If the name of the output was left out, add it; otherwise choose another, or delete the file."
        )


@contextmanager
def output_file(name: str | Path | None, kind: Kind, inputs: Iterable[str | Path]) -> Iterator[TextIO]:
    """Open a file to write, or standard output if there is no name. A replaced file keeps its mode."""
    if name is None:
        with results():
            yield sys.stdout
        return
    check_output(name, kind, inputs)
    path = Path(name).resolve()
    is_device = os.path.exists(name) and not os.path.isfile(name)  # /dev/stdout may resolve to no path
    draft = Path(name) if is_device else path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("w", encoding="utf-8", newline="") as file:
            if path.is_file():
                shutil.copymode(path, draft)
            yield file
        if not is_device:
            draft.replace(path)
    except OSError as error:
        raise TraceguardError(f"Cannot write {name}: {error.strerror}.") from None
    finally:
        if not is_device:
            draft.unlink(missing_ok=True)
