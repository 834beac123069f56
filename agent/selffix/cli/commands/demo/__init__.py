"""`selffix demo`, and the example host that it runs."""
