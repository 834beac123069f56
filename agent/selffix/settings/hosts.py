from selffix.settings.base import Regex, Section, Strings


class Pain(Section):
    words: Strings = ("REJECTED", "ERROR", "hallucinated", "Syntax error")
    """A record with one of these, in any letter case, may be a failure."""
    patterns: tuple[Regex, ...] = ()
    """More failures. A group named `skill` or `file` says whose."""
    ignore: tuple[Regex, ...] = ()
    """Records that are never failures."""
