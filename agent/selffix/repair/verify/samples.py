"""Turn a documented command into steps that can run: with values, and with files to read.

A placeholder gets the value that the agent gave it. An input file is the user's own, if it was
copied; otherwise a few are made up, as nobody knows which shape the program wants.
"""

import json
import re
from collections.abc import Collection, Iterator
from posixpath import basename, splitext
from typing import NamedTuple

from selffix.core.records.incidents import Call, InputFile, Stale
from selffix.core.regexes import regex
from selffix.repair.input_files import is_file_name, is_output
from selffix.repair.verify.protocol import ProbeStep
from selffix.skills.command_lines import Command, Word
from selffix.skills.instructions import Instructions, command_of, is_placeholder
from selffix.skills.registry import owner_of

_TRIES = 5
_CAPITALS = regex(r"[A-Z][A-Z_\d]+")
_FILE = regex(r"(?i)file|path|input|csv|json|^\W*(?:in|src|source)\W*$")
_FOLDER = regex(r"(?i)(?:dir|directory|folder)\W*$|/$")
_RESULT = regex(r"(?i)\W*(?:out|dest|result)")
_KEY = regex(r"""(?:\[|\.get\()["'](\w[\w -]{0,40})["']|\b(?:row|item|record|entry)\.(\w+)""")
_STDIN = "standard-input.txt"


class Try(NamedTuple):
    """One way to run a documented command."""

    step: ProbeStep
    made_up: tuple[str, ...]
    """The values and files in it that are neither the text's nor the agent's."""
    agents: tuple[str, ...]
    """Those that are the agent's."""


def tries(
    skill: Instructions, command: Command, stale: Stale, needed: Collection[str], model: Command
) -> list[Try]:
    """Return the ways to run a command, without the optional parts that hold no `needed` word.

    `model` is the documented command that the agent followed.
    """
    found = [_Filling(skill, command, stale, model, turn).made(needed) for turn in range(_TRIES)]
    return list({it.step.model_dump_json(): it for it in found}.values())


def with_plain_files(call: Call, source: str) -> list[Call]:
    """Return a script's run with plain contents in place of each copied file's."""

    def plain(file: InputFile, turn: int) -> InputFile:
        texts = _contents(splitext(file.name)[1].lower(), source)
        is_text = file.state == "copied" and file.encoding != "base64"
        return file.but(text=texts[turn % len(texts)], encoding="utf-8") if is_text else file

    versions = {tuple(plain(it, turn) for it in call.files): None for turn in range(_TRIES)}
    return [call.but(files=files) for files in versions if files != call.files]


class _Filling:
    def __init__(
        self, skill: Instructions, command: Command, stale: Stale, model: Command, turn: int
    ) -> None:
        self._skill, self._command, self._turn = skill, command, turn
        runs = [it for it in (stale.ran, stale.worked) if it]
        self._given = _aligned(command, command_of(runs[-1])) | _aligned(model, command_of(runs[0]))
        self._known = {it.name: it for run in runs for it in run.files}
        self._files: dict[str, InputFile] = {}
        self._made_up: list[str] = []
        self._agents: list[str] = []

    def made(self, needed: Collection[str]) -> Try:
        command, args = self._command, self._launch()
        after = {it.word: it.after for it in command.operands()}
        for word in self._kept(needed):
            value = self._choice(word, needed)
            value = value or (self._value(word.value, after.get(word)) if word.value else None)
            args.append(
                word.text if value is None else f"{word.option}=" * bool(word.option) + value
            )
        stdin = command.stdin and self._value(command.stdin, None, is_file=True)
        if stdin and stdin not in self._files:  # One of the skill's own.
            self._add(stdin, self._skill.text_of(stdin))
        if command.fed is not None:
            stdin = self._add(_STDIN, command.fed)
        step = ProbeStep(
            action="follow",
            file=self._skill.file,
            args=tuple(args),
            kwargs=dict(command.variables),
            stdin=stdin,
            files=tuple(self._files.values()),
        )
        return Try(step, (*dict.fromkeys(self._made_up),), (*dict.fromkeys(self._agents),))

    def _launch(self) -> list[str]:
        """The words up to the script. A launcher such as `uv run` would need the network."""
        command = self._command
        *start, program = [it.text for it in command.launched[: -len(command.arguments) or None]]
        if not (path := command.runs_script and self._skill.own_path(command, program)):
            return [*start, program]
        if not start and command.launched != command.words and (format := owner_of(path)):
            start = [format.interpreter]
        return [*start, path if start else f"./{path}"]

    def _kept(self, needed: Collection[str]) -> Iterator[Word]:
        command = self._command
        operands = {it.word: it for it in command.operands()}
        wanted = {
            it.after or it.text
            for it in operands.values()
            if {it.text, *it.word.choices} & {*needed}
            or self._skill.own_path(command, it.text) in needed
        }.union(it for it in needed if it.startswith("-"))
        for word in command.arguments:
            key = (operands[word].after if word in operands else word.option) or word.text
            if word.text not in ("...", "…") and (not word.optional or key in wanted):
                yield word

    def _choice(self, word: Word, needed: Collection[str]) -> str | None:
        """Of those that the word offers: one that is `needed`, or the agent's, or the first."""
        given = self._given.get(word.value or "")
        return max(word.choices, key=lambda it: (it in needed, it == given), default=None)

    def _value(self, text: str, option: str | None, *, is_file: bool = False) -> str:
        if own := self._skill.own_path(self._command, text):
            return own
        stands_in = is_placeholder(text) or bool(_CAPITALS.fullmatch(text))
        given = self._given.get(text) if stands_in or is_file_name(text) else None
        known = self._known.get(given or text)
        if known and known.state == "copied":
            self._files[known.name] = known
            self._agents.append(f"a copy of {known.name}")
            return known.name
        value = (given if stands_in else None) or self._stand_in(text, option)
        is_file |= is_file_name(value) or bool(known and known.state == "withheld")
        if _FOLDER.search(text) and (stands_in or "/" in text):
            self._sample("sample/sample.txt")
            return "sample"
        if is_output(option) or (is_file and _RESULT.match(basename(text))):
            return basename(value) or "sample"
        if is_file or (stands_in and _FILE.search(text)):
            return self._sample(basename(value) or "sample")
        if value != text:
            (self._agents if value == given else self._made_up).append(value)
        return value

    def _stand_in(self, text: str, option: str | None) -> str:
        if not is_placeholder(text) or text.startswith(('{"', "[")):
            return text
        name = re.escape(option or text.strip("<>{}"))
        listed = rf"""["']{name}["'][^()]{{0,200}}choices\W+([\w.-]+)["']"""
        if choices := re.search(listed, self._skill.source_of(self._command)):
            return choices[1]
        plain = re.sub(r"[^\w.]+", "", basename(text))
        if is_file_name(f"sample{splitext(plain)[1]}"):
            return f"sample{splitext(plain)[1]}"
        if kind := re.search(r"(?i)csv|json", text):
            return f"sample.{kind[0].lower()}"
        return "sample.txt" if _FILE.search(text) else ("1", "sample")[self._turn % 2]

    def _sample(self, name: str) -> str:
        skill, kind = self._skill, splitext(name)[1].lower()
        shipped = [it for it in sorted(skill.files) if re.search("sample|example|fixture", it)]
        texts = [skill.text_of(it) for it in shipped if kind and it.endswith(kind)][:1]
        texts += _contents(kind, skill.source_of(self._command))
        name = f"sample-{name}" if name in skill.files else name
        self._made_up.append(name)
        return self._add(name, texts[self._turn % len(texts)])

    def _add(self, name: str, text: str) -> str:
        self._files[name] = InputFile(name=name, state="copied", text=text)
        return name


def _aligned(command: Command, run: Command) -> dict[str, str]:
    """Return the value that a run gives for each of a documented command's."""
    documented, given = command.operands(), run.operands()
    values = {}
    for operand in [*documented]:
        same = (
            it for it in given if it.after == operand.after if it.after or it.text == operand.text
        )
        if found := next(same, None):
            values[operand.text] = found.text
            documented.remove(operand)
            given.remove(found)
    wanted = [it for it in documented if not (it.word.optional and it.after)]
    given.sort(key=lambda it: bool(it.after) and len(given) > len(wanted))
    values |= {one.text: other.text for one, other in zip(wanted, given, strict=False)}
    return values | ({command.stdin: run.stdin} if command.stdin and run.stdin else {})


def _contents(kind: str, source: str) -> list[str]:
    """Plain contents for a file of this kind, with the fields that the script asks for."""
    fields = [*dict.fromkeys("".join(it) for it in _KEY.findall(source))][:20] or ["a", "b"]
    record = dict.fromkeys(fields, 1)
    if kind == ".json":
        return [json.dumps(it) for it in ([record], record, [1, 2], {}, [])]
    if kind in (".jsonl", ".ndjson"):
        return [json.dumps(record) + "\n", ""]
    gap = "\t" if kind == ".tsv" else ","
    head, row = gap.join(fields) + "\n", gap.join("1" * len(fields)) + "\n"
    tables = [head + row, row + row, head]
    return [*tables, "1\n2\n", ""] if kind in (".csv", ".tsv") else ["1\n2\n", *tables, ""]
