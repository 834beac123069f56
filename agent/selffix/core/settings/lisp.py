from typing import Literal

from selffix.core.settings.base import Section


class Lisp(Section):
    keys: Literal["any", "neuro", "probabilistic"] = "any"
    """The generation of `defskill` keys that the host takes, named by its prompt key."""
    load_command: str | None = None
    """Starts SBCL with the real host's system loaded, inside the sandbox. Without it, drafts are
    loaded against a stand-in for the host."""
