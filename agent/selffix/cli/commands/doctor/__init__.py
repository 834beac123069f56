"""`selffix doctor`, and the checks behind it."""
