"""Rules and golden machines as synthesizable logic: one netlist, printed in three languages."""
