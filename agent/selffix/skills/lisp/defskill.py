"""The form that registers a skill with the host, in both generations of its keys."""

from collections.abc import Iterable, Iterator

from selffix.skills.lisp.reader import Form
from selffix.skills.lisp.shapes import Flaw

_COMMON = (":priority", ":dependencies", ":trigger")
_GENERATIONS = {
    "neuro": (":neuro", ":symbolic"),
    "probabilistic": (":probabilistic", ":deterministic", ":system-prompt-augment"),
}
ROLES = {
    ":trigger": "trigger",
    ":neuro": "prompt",
    ":probabilistic": "prompt",
    ":symbolic": "gate",
    ":deterministic": "gate",
    ":system-prompt-augment": "augment",
}
"""The keys that take a function, and what it is for."""


def registrations(forms: Iterable[Form]) -> Iterator[Form]:
    """Yield the `defskill` forms, also those inside another form."""
    for form in forms:
        if form.head == "defskill":
            yield form
        elif form.kind == "list":
            yield from registrations(form.items)


def registered_name(form: Form) -> str:
    """Return the name that a `defskill` registers, in lower case."""
    name = form.items[1].text if len(form.items) > 1 else ""
    return name.lower().strip('":#')


def options(form: Form) -> list[tuple[Form, Form]]:
    """Return the keys of a `defskill`, each with its value."""
    return list(zip(form.items[2::2], form.items[3::2], strict=False))


def key_flaws(form: Form, pinned: str = "any") -> Iterator[Flaw]:
    """Yield the flaws of a `defskill`'s keys. `pinned` is the generation that the host takes."""
    keys = form.items[2::2]
    if not registered_name(form) or len(form.items) % 2 or not all(k.is_keyword for k in keys):
        yield Flaw(form, "defskill", "`defskill` takes a name, then keys that each have a value")
        return
    used = (name for key in keys for name, own in _GENERATIONS.items() if key.text in own)
    generation = next(used, "probabilistic") if pinned == "any" else pinned
    known = (*_COMMON, *_GENERATIONS[generation])
    for key in keys:
        if key.text not in known:
            what = "of the other generation" if key.text in ROLES else "unknown"
            message = f"the key `{key.text}` is {what}; `defskill` takes {', '.join(known)}"
            yield Flaw(key, "defskill", message)
