"""Fixes of Python files that need no model."""
