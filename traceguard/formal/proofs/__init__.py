"""Proofs on Verilog designs: monitors beside the design, and temporal induction in Yosys."""
