"""End-to-end flows: what enters at one interface must leave at another."""
