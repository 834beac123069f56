"""Odd forms of SKILL.md, and which of the real agents leave each out of their list of skills.

`tests/e2e/test_what_agents_load.py` holds this table to the agents, and `test_forms.py` holds
`scan` to the table. In a text or a path, NAME stands for the form's own name.
"""

from typing import NamedTuple

HOSTS = ("claude-code", "codex", "gemini", "hermes", "openclaw", "opencode")
STRICT = "codex gemini openclaw opencode"
ALL = " ".join(HOSTS)
NAME, DESCRIPTION, BODY = "name: NAME\n", "description: Does it.\n", "# Title\n\nDo the job.\n"
FIELDS = NAME + DESCRIPTION
GOOD = f"---\n{FIELDS}---\n{BODY}"


class Form(NamedTuple):
    text: str
    dropped_by: str = ""
    path: str = "NAME/SKILL.md"
    encoding: str = "utf-8"


def fields(lines):
    return f"---\n{lines}\n---\n{BODY}"


def described(value):
    return fields(f"{NAME}description: {value}")


def more(lines):
    return fields(FIELDS + lines)


def closed(line):
    return f"---\n{FIELDS}{line}\n{BODY}"


FORMS = {
    "good": Form(GOOD),
    # The file
    "crlf": Form(GOOD.replace("\n", "\r\n")),
    "lone-cr": Form(GOOD.replace("\n", "\r"), "codex gemini opencode"),
    "bom": Form("\ufeff" + GOOD, "codex"),
    "latin1": Form(GOOD + "café\n", "codex", encoding="latin-1"),
    "utf16": Form(GOOD, "codex openclaw opencode", encoding="utf-16"),
    "large": Form(GOOD + "x" * 300_000, "openclaw"),
    "huge": Form(GOOD + "x" * 1_200_000, "claude-code openclaw"),
    "empty": Form("", STRICT),
    # Its place
    "lower": Form(GOOD, ALL, "NAME/skill.md"),
    "dot": Form(GOOD, STRICT, ".NAME/SKILL.md"),
    "in-dot": Form(GOOD, f"{STRICT} claude-code", ".curated/NAME/SKILL.md"),
    "archived": Form(GOOD, ALL, ".archive/NAME/SKILL.md"),
    "deep": Form(GOOD, "claude-code gemini", "group/NAME/SKILL.md"),
    "six-deep": Form(GOOD, "claude-code gemini", "a/b/c/d/e/NAME/SKILL.md"),
    "seven-deep": Form(GOOD, "claude-code codex gemini openclaw", "a/b/c/d/e/f/NAME/SKILL.md"),
    "inner": Form(GOOD, "claude-code gemini openclaw", "m-good-z/NAME/SKILL.md"),
    # The delimiters
    "blank-start": Form("\n" + GOOD, STRICT),
    "comment-first": Form("<!-- Mine -->\n" + GOOD, STRICT),
    "space-before": Form(" " + GOOD, "gemini openclaw opencode"),
    "space-open": Form("--- " + GOOD[3:]),
    "long-open": Form("-" + GOOD, STRICT),
    "yaml-open": Form("---yaml" + GOOD[3:], "codex gemini openclaw"),
    "space-close": Form(closed("--- ")),
    "indent-close": Form(closed(" ---"), "gemini openclaw opencode"),
    "long-close": Form(closed("----"), "codex gemini openclaw"),
    "dots-close": Form(closed("..."), STRICT),
    "glued-close": Form(GOOD.replace("it.\n", "it."), STRICT),
    "code-fence": Form(f"```yaml\n---\n{FIELDS}---\n```\n{BODY}", STRICT),
    "unclosed": Form(closed(""), STRICT),
    "unclosed-bare": Form(f"---\n{FIELDS}", "codex gemini openclaw"),
    "closed-late": Form(f"---\n{FIELDS}\n# Title\n\nDo it: now.\n\n---\n"),
    "unopened": Form(GOOD[4:], STRICT),
    "no-front": Form(BODY, STRICT),
    "empty-front": Form(f"---\n---\n{BODY}", STRICT),
    "no-body": Form(f"---\n{FIELDS}---"),
    # The name
    "noname": Form(fields(DESCRIPTION), "gemini opencode"),
    "mismatch": Form(GOOD.replace("NAME", "NAMEx")),
    "spaced-name": Form(GOOD.replace("NAME", "NAME Of_Mine")),
    "longname": Form(GOOD.replace("NAME", "NAME" + "x" * 70), "codex"),
    "listname": Form(GOOD.replace("NAME", "[NAME]"), "codex opencode"),
    # The description
    "nodesc": Form(fields(NAME), STRICT),
    "nulldesc": Form(described(""), "codex openclaw opencode"),
    "emptydesc": Form(described('""'), "codex openclaw"),
    "longdesc": Form(described("x" * 1100)),
    "numdesc": Form(described("2024"), "opencode"),
    "yesdesc": Form(described("yes")),
    "desclist": Form(described("[a, b]"), "codex opencode"),
    "descmap": Form(described("\n  Use when: asked"), "codex opencode"),
    "colon": Form(described("Use when: asked")),
    "colon-end": Form(described("Use when:"), "codex"),
    "lines": Form(described("Does it.\n  Use when: asked"), "codex openclaw opencode"),
    "colon-lines": Form(described("Use when: asked\n  and more"), "codex openclaw"),
    "unindented": Form(described("Does it\nand more"), "codex openclaw opencode"),
    "quote-flush": Form(described('"Does it\nand more"'), "openclaw"),
    "folded": Form(described(">-\n  Use when: asked.")),
    "quotes": Form(described('"Big" jobs'), "codex opencode"),
    "open-quote": Form(described('"Never closed'), "codex opencode"),
    "escape": Form(described(r'"C:\dir\q"'), "codex opencode"),
    "sign": Form(described("@mentions it"), "opencode"),
    "star": Form(described("*bold* move"), "codex opencode"),
    "bang": Form(described("!important job"), "opencode"),
    "bracket": Form(described("[beta] job"), "opencode"),
    "hash": Form(described("Fixes #12 too")),
    "hash-first": Form(described("#1 job"), "codex opencode"),
    "dashes": Form(described("Before --- after")),
    "control": Form(described("Does \x1b it"), "codex opencode"),
    # The YAML
    "nospace": Form(GOOD.replace("tion: ", "tion:"), "codex openclaw opencode"),
    "capital": Form(fields("Name: NAME\nDescription: Does it."), "codex openclaw opencode"),
    "json": Form(fields('{"name": "NAME", "description": "Does it."}')),
    "dupkey": Form(more("description: Again."), "codex openclaw opencode"),
    "dup-other": Form(more("license: a\nlicense: b"), "openclaw opencode"),
    "tab": Form(more("metadata:\n\ta: b"), "codex openclaw"),
    "hint": Form(more("argument-hint: [a] [b]"), "openclaw opencode"),
    "other-colon": Form(more("license: See: it"), "openclaw"),
    "inner-colon": Form(more("metadata:\n  a: See: it"), "openclaw opencode"),
    "metatext": Form(more("metadata: text"), "codex"),
    "tools-star": Form(more("allowed-tools: *"), "codex openclaw opencode"),
    "flow-lines": Form(more('metadata:\n  {\n    "a": {"b": [1]},\n  }')),
    "flow-flush": Form(more('metadata: {\n"a": 1\n}'), "openclaw"),
}


def name_of(form):
    """Marked at both ends, so that no name is part of another."""
    return f"m-{form}-z"


def write_all(folder):
    """Write every form into a skills folder, and return the form of each file."""
    files = {}
    for key, form in FORMS.items():
        file = form.path.replace("NAME", name_of(key))
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_bytes(form.text.replace("NAME", name_of(key)).encode(form.encoding))
        files[file] = key
    return files


def loaded_by(host):
    return {key for key, form in FORMS.items() if host not in form.dropped_by.split()}
