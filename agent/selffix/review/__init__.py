"""Deciding on proposals, swapping them in, and watching what follows."""
