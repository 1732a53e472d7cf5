"""Value change dumps (IEEE 1800 clause 21.7), as real tools write them."""

from traceguard.waves.formats.streams import InputStream
from traceguard.waves.formats.vcd.source import VcdSource
from traceguard.waves.source import Source


def open_vcd(stream: InputStream) -> Source:
    """Open a VCD as a simulation or, if its header shows that it is one, as an on-chip capture."""
    source = VcdSource(stream)
    version = source.header.notes.get("version", "")

    def has(name: str) -> bool:
        named = source.hierarchy.select([name]).signals
        return any(signal.name == name and len(signal.scope) <= 1 for signal in named)

    if version.startswith("traceguard") and has("_SAMPLE"):
        from traceguard.waves.formats.vcd.captures import SlicedCapture

        return SlicedCapture(source)
    if version.startswith("Vivado v") or (has("_TRIGGER") and has("_WINDOW")):
        from traceguard.waves.formats.vcd.captures import IlaCapture

        return IlaCapture(source)
    if not version and has("scope_clk"):  # a simulator would have named itself
        from traceguard.waves.formats.vcd.captures import LiteScopeCapture

        return LiteScopeCapture(source)
    if version.startswith("QUARTUS_VCD_EXPORT"):
        from traceguard.waves.formats.vcd.captures import SignalTapCapture

        return SignalTapCapture.of(source, stream) or source
    return source
