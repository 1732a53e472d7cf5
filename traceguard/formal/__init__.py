"""Reason about every behaviour of a model, not only those that a trace shows."""
