import os

WHOLE = os.environ.get("SURVIVAL") == "whole"
"""Else only a quick, seeded subset runs."""
