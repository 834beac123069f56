"""Everything a user can set, as typed fields.

To add a setting, give a section a field with a default and a docstring, and run
`scripts/reference`: the docstring's first paragraph becomes its line in docs/settings.md. A path
that is relative to selffix.toml is also listed in `load`.
"""

from selffix.core.settings.root import Settings

__all__ = ["Settings"]
