"""Tell people the news of the audit trail, through apprise."""
