"""Many traces at once: finding them, sharing them out, and merging what they show."""
