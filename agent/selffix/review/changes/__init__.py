"""Track the edits to skills that selffix did not make, and what they broke."""
