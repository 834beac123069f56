"""Notify people of entries in the audit trail, through apprise."""
