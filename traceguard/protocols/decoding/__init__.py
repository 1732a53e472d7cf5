"""The tools with which a protocol's decoder follows transactions."""
