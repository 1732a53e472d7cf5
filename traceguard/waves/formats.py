"""Open a trace with the reader that its content calls for."""

import os

from traceguard.waves.source import Source
from traceguard.waves.streams import Stream
from traceguard.waves.vcd import VcdSource


def open_source(path: str | os.PathLike[str]) -> Source:
    stream = Stream(os.fspath(path))
    try:
        source = VcdSource(stream)
    except BaseException:
        stream.close()
        raise
    stream.pause()
    return source
