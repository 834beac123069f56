"""How often each incident happened, by the hour."""

from selffix.store.rows import Rows


class Occurrences(Rows):
    pass
