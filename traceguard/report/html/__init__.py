"""One page that shows a run to someone who has neither the trace nor traceguard."""
