"""Swap a fix in or out. `apply` orders the steps, `files` writes, and `reload` tells the host."""
