"""Open a trace with the reader that its content calls for."""

from __future__ import annotations

import codecs
import os
import re

from traceguard.errors import TraceguardError
from traceguard.waves.formats.converters import refuse_closed_format
from traceguard.waves.formats.streams import InputStream
from traceguard.waves.formats.vcd import open_vcd
from traceguard.waves.source import Source

_FST_OR_GHW = re.compile(rb"\0{7}\x01\x49|\xfe.{16}\x1f\x8b|GHDLwave\n", re.DOTALL)
_VCD = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:\$|\Z)")


def open_source(path: str | os.PathLike[str]) -> Source:
    stream = InputStream(os.fspath(path))
    try:
        source = _read(stream)
    except BaseException:
        stream.close()
        raise
    stream.pause()
    return source


def _read(stream: InputStream) -> Source:
    head = stream.peek(4096, least=64)
    if _FST_OR_GHW.match(head):
        from traceguard.waves.formats.wellen.source import WellenSource

        return WellenSource(stream)
    if _VCD.match(head):
        return open_vcd(stream)
    refuse_closed_format(stream.name)
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise TraceguardError(f"{stream.name} is UTF-16 text. Save it as UTF-8.")
    if b"\0" in head:
        raise TraceguardError(f"{stream.name} is not a VCD, FST, GHW, CSV or .ila file. Export it as one.")
    if b"$end" in head:  # its reader says what is in the way
        return open_vcd(stream)
    from traceguard.waves.formats.csv import open_csv

    return open_csv(stream)
