"""Records, settings, masking and text, which every other part uses."""
