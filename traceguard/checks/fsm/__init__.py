"""Golden state machines: read the table, bind it to a trace, replay it, and name the faulty arcs."""
