"""Watch what a swap did, and take it back if it did harm."""
