"""Value change dumps (IEEE 1800 clause 21.7), as real tools write them."""

from traceguard.waves.vcd.source import VcdSource

__all__ = ["VcdSource"]
