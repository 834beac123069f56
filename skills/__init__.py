"""Example skills and the small hosts that run them."""
