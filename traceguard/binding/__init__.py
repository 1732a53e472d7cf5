"""From names to candidate interfaces; their values then settle clock, reset and pairing."""
