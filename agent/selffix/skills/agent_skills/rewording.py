"""Mend a stale command in every place of a SKILL.md, where there is one clear way to."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from posixpath import basename

from selffix.core.records.drafts import Case, Draft
from selffix.core.records.incidents import Stale
from selffix.core.settings import Settings
from selffix.skills.command_lines import Command, Operand, Word
from selffix.skills.format import mended
from selffix.skills.instructions import Instructions, command_of, words_of
from selffix.skills.objections import has_lost
from selffix.skills.successors import successors_of

_Edit = tuple[int, int, str]


@dataclass
class _Change:
    """What is to become of a stale command."""

    paths: dict[str, str] = field(default_factory=dict)
    words: dict[str, str] = field(default_factory=dict)
    dropped: dict[str, bool] = field(default_factory=dict)
    """Each option that goes, and whether its value goes with it."""
    named: dict[int, str] = field(default_factory=dict)
    """The option that is to come before a plain value, by that value's place among them."""
    added: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        parts = [f"`{old}` is now `{new}`" for old, new in (self.paths | self.words).items()]
        parts += [f"`{it}` is gone" for it in self.dropped]
        parts += [f"`{it}` is needed" for it in (*self.named.values(), *self.added)]
        return "; ".join(parts)


def mend(case: Case, stale: Stale, settings: Settings) -> Iterator[Draft]:
    """Yield the draft that the agent's working command shows, and the one that the files do."""
    skill = Instructions.among(case.files, case.file, settings.skills.name)
    clear = _Change()
    (clear.paths if stale.objection.to == "file" else clear.words).update(
        successors_of(skill, stale)
    )
    changes = [(clear, "Nothing else in the skill could be meant.")]
    if stale.worked:
        found = _difference(skill, stale, command_of(stale.ran), command_of(stale.worked))
        # An agent may do without an option that has only been renamed.
        changes.insert(bool(found.dropped), (found, "The agent's command worked that way."))
    for change, why in changes:
        if (text := _changed(skill, stale, change)) != case.original:
            yield mended(case, text, f"Mended the command: {change}. {why}")


def _difference(skill: Instructions, stale: Stale, ran: Command, worked: Command) -> _Change:
    """What the agent changed to answer the objection, and nothing that it added for its task."""
    change, objection = _Change(), stale.objection
    old, new = skill.paths_of_run(ran), skill.paths_of_run(worked)
    gone = [it for it in old if it not in new and skill.lacks(it)]
    come = [it for it in new if it not in old and it in skill.files]
    if len(gone) == len(come):
        change.paths = dict(zip(gone, come, strict=True))
    source = skill.source_of(worked)
    refused = [
        it
        for it in ran.options()
        if it not in worked.options() and (it in objection.words or has_lost(source, it))
    ]
    fresh = [it for it in worked.options() if it not in ran.options()]
    before, after = _values(ran), _values(worked)
    for option in refused:
        heirs = [it for it in fresh if after.get(it) == before.get(option)]
        if len(heirs := heirs or (fresh if len(refused) == 1 else [])) == 1:
            change.words[option] = heirs[0]
            fresh.remove(heirs[0])
        elif not fresh:
            change.dropped[option] = option in before and before[option] not in words_of(worked)
    _rename_values(change, stale, ran, worked)
    if objection.to in ("omission", "form"):
        wanted = [it for it in fresh if it in (objection.words or fresh)]
        _add_arguments(change, stale, wanted, ran, worked)
    return change


def _rename_values(change: _Change, stale: Stale, ran: Command, worked: Command) -> None:
    """A subcommand or a choice, for which the working command has another in the same place."""
    suspects = [it for it in ran.operands() if it.text in stale.objection.words]
    if stale.objection.to == "form":
        suspects = [it for it in _plain(ran)[:1] if it.text.isalpha()]
    for old in (it for it in suspects if it.text not in words_of(worked)):
        heirs = (it for it in worked.operands() if it.after == old.after)
        if new := next((it for it in heirs if it.text not in words_of(ran)), None):
            change.words[old.text] = new.text


def _add_arguments(
    change: _Change, stale: Stale, options: list[str], ran: Command, worked: Command
) -> None:
    plain, values = [it.text for it in _plain(ran)], _values(worked)
    for option in options:
        if values.get(option) in plain:
            change.named[plain.index(values[option])] = option
        else:
            change.added.append(option + f" <{option.lstrip('-')}>" * (option in values))
    given = [it.text for it in _plain(worked)]
    if not (options or change.words or change.dropped) and given[: len(plain)] == plain:
        names = re.findall(r"\w+", stale.objection.said.partition("required:")[2])
        names = names or re.findall(r"<([\w-]+)>|$", stale.objection.said)[len(plain) : -1]
        names += ["value"] * len(given)
        change.added += [f"<{it}>" for it in names[: len(given) - len(plain)]]


def _values(command: Command) -> dict[str, str]:
    return {it.after: it.text for it in command.operands() if it.after}


def _plain(command: Command) -> list[Operand]:
    return [it for it in command.operands() if not it.after]


def _changed(skill: Instructions, stale: Stale, change: _Change) -> str:
    commands = skill.stale_commands(stale)
    if stale.objection.to != "file":
        # Its other subcommands cannot take a word that the script no longer has.
        lost = {
            it for it in change.words if commands and has_lost(skill.source_of(commands[0]), it)
        }
        own = (it for it in skill.commands if skill.program_of(it) == stale.program)
        others = [it for it in own if it not in commands and skill.source_of(it)]
        renaming = _Change(words={it: change.words[it] for it in lost})
        edits = [edit for it in others for edit in _edits(skill.text, it, renaming)]
    else:
        edits = []
    edits += [edit for it in commands for edit in _edits(skill.text, it, change)]
    text = _applied(skill.text, edits)
    for old, new in change.words.items():
        text = _in_prose(replace(skill, text=text), old, new)
    for old, new in change.paths.items():
        text = _moved(replace(skill, text=text), old, new)
    return text


def _edits(text: str, command: Command, change: _Change) -> Iterator[_Edit]:
    for word in command.arguments:
        for old in (it for it in (word.option, word.value) if it in change.words):
            spelt = text[word.start : word.end]
            yield word.start, word.end, spelt.replace(str(old), change.words[str(old)], 1)
        if word.option in change.dropped:
            yield _removal(text, command, word, change.dropped[str(word.option)])
    for place, operand in enumerate(_plain(command)):
        if place in change.named:
            yield operand.word.start, operand.word.start, f"{change.named[place]} "
    end = max(it.end for it in command.words if not it.optional)
    for argument in change.added:
        option = argument.partition(" ")[0]
        if bracketed := next((it for it in command.words if it.option == option), None):
            start, stop = text.rindex("[", 0, bracketed.start), text.index("]", bracketed.end)
            yield start, stop + 1, text[start + 1 : stop]
        else:
            yield end, end, f" {argument}"


def _removal(text: str, command: Command, word: Word, with_value: bool) -> _Edit:
    """The blanks and the line continuation before it go too, and so do its square brackets."""
    value = next((it for it in command.operands() if it.after == word.option), None)
    if value and not with_value:
        return (
            word.start,
            value.word.end - len(value.text) if value.word == word else value.word.start,
            "",
        )
    start, end = word.start, value.word.end if value else word.end
    if text[start - 1] == "[" and text[end : end + 1] == "]":
        start, end = start - 1, end + 1
    kept = text[:start].rstrip()
    if re.match(r"[ \t]*(?:\\?\r?\n|\Z)", text[end:]):
        return len(kept.removesuffix("\\").rstrip()), end, ""
    return (len(kept), end, "") if not kept.endswith("\\") else (start, end + 1, "")


def _in_prose(skill: Instructions, old: str, new: str) -> str:
    """Reword what the text says of an option or subcommand, unless some command still has it."""
    if any(old in words_of(it) for it in skill.commands if it.program != old):
        return skill.text
    bare = rf"(?<![\w-]){re.escape(old)}(?![\w-])"
    pattern = bare if old.startswith("--") else rf"(?<=`){re.escape(old)}(?=[` ])"
    return re.sub(pattern, lambda _: new, skill.text)


def _moved(skill: Instructions, old: str, new: str) -> str:
    """Change the path wherever it is the skill's, in links and prose as in commands."""

    def path(found: re.Match[str]) -> str:
        means_it = skill.own_path(Command.of(["cat"]), found[1] + old) == old
        return found[1] + new if means_it else found[0]

    text = re.sub(
        rf"(?<![^\s`'\"(\[=*<])((?:[^\s`'\"(\[=*]*/)?){re.escape(old)}(?![\w/-]|\.\w)",
        path,
        skill.text,
    )
    if skill.namesakes(old):
        return text
    return re.sub(
        rf"(?<![\w./-]){re.escape(basename(old))}(?![\w-])", lambda _: basename(new), text
    )


def _applied(text: str, edits: Iterable[_Edit]) -> str:
    parts, done = [], 0
    for start, end, new in sorted(dict.fromkeys(edits), key=lambda edit: edit[:2]):
        parts += [text[done:start], new]
        done = max(done, end)
    return "".join([*parts, text[done:]])
