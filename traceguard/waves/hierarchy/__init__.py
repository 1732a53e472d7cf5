"""The scopes and signals that a trace declares, and the queries that find them by name."""
