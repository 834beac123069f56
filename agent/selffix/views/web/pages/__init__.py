"""The review pages. They read what the API reads, and call the actions that it calls."""
