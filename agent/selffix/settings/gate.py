from selffix.settings.base import Section, Strings


class Gate(Section):
    protect: Strings = ()
    """Globs, relative to the skills folder, of files that are never changed."""
