"""Everything a user can set."""

from selffix.core.settings.root import Settings

__all__ = ["Settings"]
