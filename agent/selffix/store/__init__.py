"""What is remembered, and each legal change of state."""
