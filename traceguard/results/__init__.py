"""From observations to findings: which bindings are one interface, and what each failure amounts to."""
