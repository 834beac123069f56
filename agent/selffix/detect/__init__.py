"""Detect failing skills, and describe each fault as an incident.

- `logs` reads log files and splits them into records.
- `diagnose` finds the failures in those records and groups them into incidents.
- `scan` finds broken skills by reading their files, with no log.
"""
