"""From names to bindings. Values then settle each one's clock, reset and lanes."""
