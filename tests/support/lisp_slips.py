"""Sound Lisp skills, and seeded ways to break them."""

import re
from functools import cache
from pathlib import Path

from selffix.core.records.drafts import Case, Usage
from selffix.core.records.incidents import Incident
from selffix.core.settings import Settings
from selffix.skills.lisp import org
from selffix.skills.lisp.format import LispFormat
from selffix.skills.lisp.reader import read

FILE = "org-skill-x.org"
SETTINGS = Settings()
SKILLS = [
    path.read_text()
    for path in sorted((Path(__file__).parents[1] / "skills/lisp/skills").glob("*.org"))
]


def in_org(code):
    return f"#+TITLE: x\n#+begin_src lisp\n{code}\n#+end_src\n"


def mended(text, message="", file=FILE, others=(), settings=SETTINGS):
    incident = Incident(
        id="1", skill="x", file=file, kind="syntax", summary=message, count=1, repairable=True
    )
    case = Case(file=file, files={file: text, **dict(others)}, incident=incident, allowance=Usage())
    return next((draft.content for draft in LispFormat().mend(case, settings)), None)


@cache
def spans(text, kind):
    return [
        (block.start + form.start, block.start + form.end)
        for block in org.blocks(FILE, text)
        for top in read(block.code)
        for form in top.walk()
        if form.kind == kind
    ]


def put(text, start, end, new=""):
    return text[:start] + new + text[end:]


def lose_quotes(text, rng):
    """As a bulk edit does: at the end of a line or before a `)`, up to six in a file."""
    ends = [end for _, end in spans(text, "string") if text[end] in ")\n"]
    for end in sorted(rng.sample(ends, min(len(ends), rng.choice([1, 1, 2, 3, 6]))), reverse=True):
        text = put(text, end - 1, end)
    return text


def lose_any_quote(text, rng):
    _, end = rng.choice(spans(text, "string"))
    return put(text, end - 1, end)


def miscount_parens(text, rng):
    _, end = rng.choice(spans(text, "list"))
    return put(text, end - 1, end, rng.choice(["", "", "))"]))


def add_backslashes(text, rng):
    start, end = rng.choice(spans(text, "string"))
    for at in rng.choice([[end - 1, start], [end - 1, start], [end - 1], [start]]):
        text = put(text, at, at, "\\")
    return text


def lose_end_marker(text, rng):
    return put(text, *rng.choice(list(re.finditer(r"(?i) *#\+end_src\n", text))).span())


def unescape_quotes(text, rng):
    for found in reversed(list(re.finditer(r'(?<!#)\\"', text))):
        text = put(text, *found.span(), '"') if rng.random() < 0.5 else text
    return text


def open_comment(text, rng):
    return text.replace(" |#", "")


def double_prefix(text, rng):
    return re.sub(r"\((uiop:|org-agent:)", r"(\1\1", text, count=rng.choice([1, 2]))


SHARES = {
    lose_quotes: 33,
    miscount_parens: 18,
    add_backslashes: 11,
    lose_end_marker: 10,
    unescape_quotes: 2,
    open_comment: 2,
    double_prefix: 1,
}
"""How often each slip broke a skill in the host's own history."""


def broken(rng, slip):
    """A skill, and the same with a slip that keeps it from being read."""
    while True:
        right = rng.choice(SKILLS)
        if LispFormat().parse(FILE, wrong := slip(right, rng), SETTINGS):
            return right, wrong
