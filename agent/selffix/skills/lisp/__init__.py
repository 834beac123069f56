"""Skills written in Common Lisp, plain or in Org files."""
