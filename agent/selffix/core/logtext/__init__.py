"""The layouts of log records and tracebacks, which hosts and log readers both need."""
