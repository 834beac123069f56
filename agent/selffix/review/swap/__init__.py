"""Put a proposal's bytes in place, or take them out again."""
