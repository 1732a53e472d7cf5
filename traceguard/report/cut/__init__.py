"""A small VCD around a violation, and the files that open it in a waveform viewer."""
