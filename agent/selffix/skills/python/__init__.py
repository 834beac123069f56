"""Skills written in Python."""
