"""Skip the stretches of a log in which no line can matter, without parsing them.

`byte_patterns` translates the diagnoser's patterns to run on raw bytes, `line_search` looks for all
of them at once, and `gaps` gives the stretches between the hits. For a host with a sieve of its
own, `sifting` gives them instead.

Incidents, counts and evidence are the same as when every line is read, with five exceptions. Logs
whose times run backwards may be merged in another order. A record that another container or process
breaks into may lose first lines that hold no sign of failure. Log lines pasted into a chat message,
outside a code fence, may be read as the host's. A pain word with a lone ESC byte in it is missed.
So is a phrase that RichHandler wrapped, below ERROR level, if its rows have lost their padding.
"""
