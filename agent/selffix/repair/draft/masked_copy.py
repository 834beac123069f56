"""The copy of a case on which a model's code runs whenever the model hears what it did.

Masking the output would not do: code can print a secret backwards, or a file of notes whole.
"""

from functools import cached_property

from selffix.core.records.drafts import Case, Draft
from selffix.skills.data_files import emptied, is_shipped
from selffix.skills.redact import Redactor


class MaskedCopy:
    """A case with stand-ins for its secrets, and with its user's data files emptied."""

    def __init__(self, case: Case, redactor: Redactor) -> None:
        self._real, self._redactor = case, redactor

    @cached_property
    def readable(self) -> list[str]:
        """The files that a model may read."""
        shipped = (name for name, text in self._real.files.items() if is_shipped(name, text))
        return sorted(name for name in shipped if name not in self._real.linked_out)

    @cached_property
    def case(self) -> Case:
        readable = set(self.readable)
        files = {
            name: self._redactor.text(text) if name in readable else emptied(name, text)
            for name, text in self._real.files.items()
        }
        return self._redactor.within(self._real, "incident", "calls", "further_calls").but(
            files=files
        )

    @property
    def hides_anything(self) -> bool:
        """Whether code would find more in a sandbox with the real case."""
        return self.case != self._real

    def changes(self, changes: dict[str, str]) -> dict[str, str]:
        """Return new texts of files as they would be in the copy."""
        return {name: self._redactor.text(text) for name, text in changes.items()}

    def draft(self, draft: Draft) -> Draft:
        """Return a draft as it would be in the copy."""
        return draft.but(
            content=self._redactor.text(draft.content), others=self.changes(draft.others)
        )

    def output(self, text: str) -> str:
        """Return what a run printed, with the placeholders that the model knows."""
        return self._redactor.with_placeholders(text)
