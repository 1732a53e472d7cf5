"""Whole buses: their packs' assertions, and the rules that need a table of transactions."""
