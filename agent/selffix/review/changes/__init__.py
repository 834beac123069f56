"""Edits to skills that selffix did not make."""
