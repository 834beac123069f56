"""What the probes share about a skill's scripts. Used outside the sandbox too."""

from __future__ import annotations

import re
from pathlib import Path

MAIN = "__main__"
"""The function of a call that runs a whole file, with `args` as its arguments."""
_SHEBANG = re.compile(r"\ufeff?#![ \t]*(.{1,250})")
_BEFORE_THE_PROGRAM = re.compile(r"env|npx|bunx|busybox|-.*|\w+=.*")
_WORD = r"(?<![^\s:])(?P<name>[^\s:]{1,200})"
_NO_NETWORK = (
    r"resolve host|Network is unreachable|name resolution|Name or service not known|fetch failed"
    r"|\bE(?:AI_AGAIN|NOTFOUND|NETUNREACH|CONNREFUSED)\b|Connection refused"
    r"|(?:Failed to|n't) connect"
)
_LACKS = (
    ("network", rf"(?P<name>)(?:{_NO_NETWORK})"),
    ("package", r"(?:No module named|Cannot find (?:module|package)) '(?P<name>[^'./][^']{0,199})"),
    ("program", rf"(?m){_WORD}: (?:command not found|not found$)"),
    ("program", r"\bspawn(?:Sync)? (?P<name>\S{1,200}) ENOENT"),
    ("program", r"\benv: \W?(?P<name>[\w.-]{1,200})\W?: No such file"),
    (
        "variable",
        r"\b(?P<name>[A-Z][A-Z\d_]{1,99}): (?:unbound variable|parameter [a-z ]*not set)",
    ),
    ("file", r"\bE(?:NOENT|ROFS): [^'\n]{0,200}'(?P<name>[^']{1,200})"),
    ("file", rf"{_WORD}: (?:No such file or directory|Read-only file system)"),
)
_KEY = re.compile(r"\b[A-Z][A-Z\d_]{0,99}(?:KEY|TOKEN|SECRET|PASSWORD)\b")
_VARIABLE = re.compile(r"\b[A-Z][A-Z\d]{0,99}_[A-Z\d_]{1,99}\b")
_ASKS = re.compile(r"(?i)\b(?:set|missing|required|environment)\b")
_OF_USAGE = re.compile(r"(?i)\b(?:usage|arguments?)\b")


def interpreter_of(text: str) -> str | None:
    """Return the name of the program that a script's shebang starts, if it has one."""
    line = _SHEBANG.match(text)
    names = (word.rpartition("/")[2] for word in (line[1].split() if line else ()))
    name = next((it for it in names if not _BEFORE_THE_PROGRAM.fullmatch(it)), None)
    return "python" if name in ("uv", "pipx") else name


def skill_folder(script: Path, root: Path) -> Path | None:
    """Return the folder of the SKILL.md that has this file among its scripts."""
    above = (folder for folder in script.parents if folder.is_relative_to(root))
    return next((folder for folder in above if (folder / "SKILL.md").is_file()), None)


def last_line(output: str) -> str:
    """Return the last line of the output that is not blank."""
    return output.strip().rpartition("\n")[2]


def lack_in(said: str) -> dict[str, str] | None:
    """Return what the sandbox lacks, going by the usual words of shells and runtimes."""
    for kind, pattern in _LACKS:
        if found := re.search(pattern, said):
            return {"kind": kind, "name": found["name"]}
    return None


def variable_in(words: str) -> dict[str, str] | None:
    """Return the environment variable that a script asks for in its own words, as a lack."""
    for line in (it for it in words.splitlines() if not _OF_USAGE.search(it)):
        if found := _KEY.search(line) or (_ASKS.search(line) and _VARIABLE.search(line)):
            return {"kind": "variable", "name": found[0]}
    return None
