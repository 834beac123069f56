"""Keep secrets and private data from leaving the machine."""
