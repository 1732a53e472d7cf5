"""SystemVerilog assertions: from rule text to a small tree of our own, and its evaluation on samples."""
