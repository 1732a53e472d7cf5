"""What reads a trace for another purpose than a verdict: find, list, transfers, export and slices."""
