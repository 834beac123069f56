"""A real Docker engine, the images that tests use, and the real hosts."""
