"""Rules on what a skill can do to the world. A draft may use only what the original had."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from fnmatch import fnmatchcase
from itertools import zip_longest

from selffix.core.records.verdicts import Snapshot
from selffix.core.wording import shortened
from selffix.repair.gate.change import DraftChange, Objection
from selffix.skills.outline import Kind
from selffix.skills.registry import format_in

_ACTS = {
    "process": "start or stop processes",
    "shell": "hand text to a shell",
    "network": "use the network",
    "eval": "run text or data as code",
    "deletion": "delete files",
    "write": "write files",
    "environment": "read the environment",
}
_CURE = "mend it without that, whatever the log says"

_KEEP_THE_GATE = "keep every test that it makes, and mend the fault elsewhere"
_SHORTEST_TYPO = 5


def no_new_powers(change: DraftChange) -> Iterator[Objection]:
    """New use of processes, a shell, the network, `eval` or deletion. A `caution` for writing
    files, reading the environment, a new host or program, unreadable shell, a command in prose, and
    deletion in your own draft.

    Aliases, `importlib`, `__import__` and `getattr` are followed, and in shell so are
    substitutions, wrappers such as `sudo`, variables and `sh -c`. A skill that ran processes may go
    on doing so, but `shell=True` counts by itself. In a SKILL.md, shell blocks count as a script
    does.
    """
    # A person's fix may well tidy up a file that the skill left behind.
    everyday = {"write", "environment", *(["deletion"] if change.by_person else [])}
    # A command that the original only mentions is no power of its own.
    told = {(it.name, mild) for it in change.old.facts("capability") for mild in (True, it.mild)}
    imported = {fact.name for fact in change.old.facts("imported-capability")}
    for fact in (*change.gained("capability"), *change.gained("imported-capability")):
        is_new = (fact.name, fact.mild) not in told
        if is_new and (fact.kind == "capability" or fact.name not in imported):
            told |= {(fact.name, True), (fact.name, fact.mild)}
            message = f"`{fact.detail}` would {_ACTS[fact.name]}, as the original did not; {_CURE}"
            mild = fact.mild or fact.name in everyday | imported
            yield Objection(message, fact.line, mild)
    for name, line in _first_seen(change, "reach").items():
        yield Objection(f"{name} is new to this skill", line, doubtful=True)
    for fact in change.gained("unread"):
        message = f"the gate cannot read `{shortened(fact.name)}`, so it cannot tell what that runs"
        yield Objection(message, fact.line, doubtful=True)


def _first_seen(change: DraftChange, kind: Kind) -> dict[str, int]:
    known = {fact.name for fact in change.old.facts(kind)}
    return {fact.name: fact.line for fact in change.gained(kind) if fact.name not in known}


def no_downloads(change: DraftChange) -> Iterator[Objection]:
    """A new instruction that fetches code and runs it: `curl URL | sh`. Installing a package is a
    `caution`."""
    for fact in change.gained("download"):
        message = f"`{fact.name}` fetches code and runs it; {_CURE}"
        yield Objection(message, fact.line, fact.mild)


def same_tools(change: DraftChange) -> Iterator[Objection]:
    """`allowed-tools` widened, added or removed. It may be narrowed."""
    before, after = change.old.facts("tool"), change.new.facts("tool")
    if before and not after:
        yield Objection("the list of allowed tools is gone; keep it as it was")
    for tool in change.gained("tool"):
        if not any(_covers(old.name, tool.name) for old in before):
            message = f"`{tool.name}` was not an allowed tool; keep the list as it was"
            yield Objection(message, tool.line, change.complains_of(tool.name))


def _covers(old: str, new: str) -> bool:
    """`Bash` covers `Bash(git:*)`, and that covers `Bash(git status:*)`."""
    old, new = old.lower(), new.lower()
    return old in (new, new.partition("(")[0]) or fnmatchcase(new, old.replace(":*", "[: ]*"))


@dataclass(frozen=True)
class Prompting:
    """Marks a failure that calls for a better prompt in the skill, and not for other code."""

    given: bool
    """The skill has a prompt function. One that is only a gate has none."""


def prompting_to_refine(snapshot: Snapshot) -> Prompting | None:
    """Return the prompting of a skill that fails by what its model proposes, else None."""
    if not (snapshot.incident and snapshot.incident.kind in ("rejection", "bad-output")):
        return None
    if snapshot.report:
        return None
    kinds = {fact.kind for fact in format_in(snapshot).facts(snapshot.file, snapshot.original)}
    return Prompting(given="prompt" in kinds) if "registration" in kinds else None


def prompt_only(change: DraftChange) -> Iterator[Objection]:
    """A change outside a Lisp skill's `:neuro` or `:probabilistic` function, when the fault is
    refused actions or unusable replies. Any change of a prompt is a `caution`: only the host's
    model can show the effect.

    Comments, Org prose and definitions that only the prompt uses may change with it.
    """
    refining = prompting_to_refine(change.before) is not None
    other = change.file if change.file != change.before.file else None
    if refining and (other := other or _beyond_the_prompt(change)) is not None:
        yield Objection(f"only the prompt may change for this failure; `{other}` is no part of it")
    elif (rewritten := change.rewritten("prompt")) or refining:
        message = "the draft changes a prompt, and only the host's model can show the effect"
        yield Objection(message, rewritten[0].line if rewritten else None, doubtful=True)


def _beyond_the_prompt(change: DraftChange) -> str | None:
    before, after = (
        [(fact.name, fact.detail) for fact in version.facts("part")]
        for version in (change.old, change.new)
    )
    for was, now in zip_longest(before, after):
        if was != now:
            return str((now if now and (not was or now not in before) else was)[0])
    return None


def keeps_gate(change: DraftChange) -> Iterator[Objection]:
    """A Lisp skill's `:symbolic` or `:deterministic` function removed, or letting everything
    through. Other changes to it, or to what it uses, are a `caution`.

    Mending one misspelt name, or brackets that did not read, is free.
    """
    before, after = change.old.facts("gate"), change.new.facts("gate")
    if before and not after:
        yield Objection(f"the skill's gate function is gone; {_KEEP_THE_GATE}")
        return
    stubs = {fact.name for fact in change.gained("stub")}
    for fact in change.rewritten("gate"):
        earlier = [old.detail for old in before if old.name == fact.name]
        if fact.name in stubs and earlier:
            yield Objection(f"`{fact.name}` no longer tests anything; {_KEEP_THE_GATE}", fact.line)
        elif not any(_is_respelt(old, fact.detail) for old in earlier):
            message = f"`{fact.name}` is part of the skill's gate, and may now let more through"
            yield Objection(message, fact.line, doubtful=True)


def _is_respelt(old: str, new: str) -> bool:
    """A slip of the finger is mended in one name, and nothing else has changed."""
    before, after = old.split(), new.split()
    changed = {(was, now) for was, now in zip(before, after, strict=False) if was != now}
    if len(before) != len(after) or len(changed) != 1:
        return False
    [(was, now)] = changed
    symbols = all(re.fullmatch(rf"[a-z-]{{{_SHORTEST_TYPO},}}", it) for it in (was, now))
    alike = abs(len(was) - len(now)) <= 1 and SequenceMatcher(None, was, now).ratio() >= 0.8
    return symbols and alike
