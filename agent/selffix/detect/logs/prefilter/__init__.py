"""Skip the stretches of a log in which no line can matter, without parsing them.

`byte_patterns` translates the diagnoser's patterns to run on raw bytes, `line_search` looks for all
of them at once, and `gaps` gives the stretches between the hits.
"""
