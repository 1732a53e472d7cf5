"""The public API. Each command is a client of one of its functions."""
