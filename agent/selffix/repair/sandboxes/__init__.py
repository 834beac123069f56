"""The sandboxes in which drafts run before anyone has approved them.

`base` has the protocol, `docker` and `bubblewrap` implement it, and `choose` picks one.
"""
