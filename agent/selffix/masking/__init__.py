"""Keep secrets and personal data out of what leaves the machine."""

from selffix.masking.masker import PLACEHOLDER, Masker

__all__ = ["PLACEHOLDER", "Masker"]
