"""What every fixer hands back."""

from selffix.records.drafts import Case, Draft


def mechanical(case: Case, content: str, explanation: str) -> Draft:
    return Draft(file=case.file, content=content, source="mechanical", explanation=explanation)


def misspelling(typed: str, meant: str) -> str:
    return f"`{typed}` is a misspelling of `{meant}`."
