"""A scripted model behind a loopback HTTP server."""
