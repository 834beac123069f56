from typing import Literal

from selffix.settings.base import Section


class Lisp(Section):
    keys: Literal["any", "neuro", "probabilistic"] = "any"
    """The generation of `defskill` keys that the host takes, named by its prompt key."""
