"""Rules on what a skill can do to the world. A draft may use only what the original had."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from selffix.core.wording import shortened
from selffix.repair.gate.change import Change, Objection
from selffix.skills.facts import Kind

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


def no_new_powers(change: Change) -> Iterator[Objection]:
    # A person's fix may well tidy up a file that the skill left behind.
    everyday = {"write", "environment", *(["deletion"] if change.by_person else [])}
    # A command that the original only mentions is no power of its own.
    told = {(it.name, mild) for it in change.old.facts("power") for mild in (True, it.mild)}
    imported = {fact.name for fact in change.old.facts("means")}
    for fact in (*change.gained("power"), *change.gained("means")):
        is_new = (fact.name, fact.mild) not in told
        if is_new and (fact.kind == "power" or fact.name not in imported):
            told |= {(fact.name, True), (fact.name, fact.mild)}
            message = f"`{fact.detail}` would {_ACTS[fact.name]}, as the original did not; {_CURE}"
            mild = fact.mild or fact.name in everyday | imported
            yield Objection(message, fact.line, mild)
    for name, line in _first_seen(change, "reach").items():
        yield Objection(f"{name} is new to this skill", line, doubtful=True)
    for fact in change.gained("unread"):
        message = f"the gate cannot read `{shortened(fact.name)}`, so it cannot tell what that runs"
        yield Objection(message, fact.line, doubtful=True)


def _first_seen(change: Change, kind: Kind) -> dict[str, int]:
    known = {fact.name for fact in change.old.facts(kind)}
    return {fact.name: fact.line for fact in change.gained(kind) if fact.name not in known}


def no_downloads(change: Change) -> Iterator[Objection]:
    for fact in change.gained("download"):
        message = f"`{fact.name}` fetches code and runs it; {_CURE}"
        yield Objection(message, fact.line, fact.mild)


def same_tools(change: Change) -> Iterator[Objection]:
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
