"""`selffix review`, and the session, keys and editor behind it."""
