"""From logs and scans to incidents."""
