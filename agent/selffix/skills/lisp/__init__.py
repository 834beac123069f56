"""Skills written in Common Lisp, in Org files."""
