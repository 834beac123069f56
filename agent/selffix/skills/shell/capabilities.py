"""What shell code can do to the world, however its commands are wrapped or spelt."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from posixpath import basename
from typing import NamedTuple

from selffix.core.regexes import regex
from selffix.skills.outline import Capability, Fact
from selffix.skills.parse_trees import line_of, text_of
from selffix.skills.shell.script import Command, Script, Word, word_of
from selffix.skills.vocabulary import installs_in

_SHELL = r"(?:ba|da|z|k|a)?sh"
_INTERPRETER = r"python[\d.]*|perl|ruby|node"
# Matched against the start of a command's words, joined by spaces.
_COMMANDS: dict[Capability, str] = {
    "network": r"curl|wget|nc|ncat|netcat|socat|ssh|scp|s?ftp|telnet|rsync|rclone|ping|dig|nslookup"
    r"|mailx?|sendmail|gh|aws|openssl s_client"
    r"|git (?:-[Cc] \S+ )*(?:clone|push|pull|fetch)",
    "deletion": r"rm|rmdir|shred|unlink|truncate|git (?:-[Cc] \S+ )*(?:rm|clean)"
    r"|git (?:-[Cc] \S+ )*reset (?:.* )?--hard|tar (?:.* )?--remove-files|mkfs\S*|wipefs"
    r"|(?:docker|podman) (?:\S+ )?(?:rmi?|prune)"
    r"|find (?:.* )?-delete|rsync (?:.* )?--delete\S*",
    "process": r"sudo|doas|su|crontab|nohup|setsid|systemctl|kill|pkill|killall"
    r"|reboot|shutdown|poweroff|halt|[gm]?awk .*system_*\(\S*",
    "write": r"tee|cp|install|mv|ln|dd|chmod|chown|sed (?:-\S+ )*(?:-[a-z]*i\S*|--in-place\S*)",
}
_VARIABLE = regex(r"\$(?:(\w+)|\{(\w+)(?:\[[@*]\]|:?[-=]([^}$]*))?\})")
_WRITING = (">", ">>", ">|", "&>", "&>>")
_DEEPEST, _MOST_RUNS = 8, 50


class _Wrapper(NamedTuple):
    """A command that runs the rest of its words."""

    valued: str = ""
    """Its options that take the next word."""
    operands: int = 0
    """How many other words come before the command."""


_WRAPPERS = {
    # After a misreading, the shell's own words come as commands.
    **dict.fromkeys(("!", "{", "if", "elif", "then", "else", "while", "until", "do"), _Wrapper()),
    **dict.fromkeys(("builtin", "busybox", "command", "coproc", "nohup", "setsid"), _Wrapper()),
    **dict.fromkeys(("sudo", "doas"), _Wrapper("-u -g -h -p -C -D -R -T -U --user --group")),
    **dict.fromkeys(("nice", "ionice"), _Wrapper("-c -n")),
    **dict.fromkeys(("xargs", "parallel"), _Wrapper("-a -d -E -I -j -L -n -P -s --max-args")),
    "chroot": _Wrapper(operands=1),
    "env": _Wrapper("-u -C --unset --chdir"),
    "exec": _Wrapper("-a"),
    "flock": _Wrapper("-w -E", operands=1),
    "stdbuf": _Wrapper("-i -o -e"),
    "time": _Wrapper("-f -o"),
    "timeout": _Wrapper("-k -s --kill-after --signal", operands=1),
    "watch": _Wrapper("-n"),
}


def capabilities(script: Script, depth: int = 0) -> Iterator[Fact]:
    """Yield a fact for each capability that the script uses."""
    values = _values(script)
    runs = [(it, words) for it in script.commands for words in _runs(it.words, values)]
    for command, words in runs:
        yield from _named(words, command.line)
        yield from _code_given(command, words, depth)
    yield from _downloads(runs)
    yield from _redirections(script)


def _values(script: Script) -> dict[str, list[list[Word]]]:
    """For each variable, the words of every value that the script gives it."""
    values = defaultdict(list)
    for node in script.nodes:
        name = node.child_by_field_name("name" if node.type != "for_statement" else "variable")
        if node.type in ("variable_assignment", "for_statement"):
            for value in node.children_by_field_name("value"):
                parts = value.named_children if value.type == "array" else [value]
                values[text_of(name)].append([it for p in parts for it in _split(word_of(p))])
    return values


def _split(word: Word) -> list[Word]:
    whole = word.computed and word.text.startswith(("$(", "`", "${"))
    texts = [word.text] if whole else word.text.split()
    return [Word(text, word.computed and bool({"$", "`"} & set(text))) for text in texts]


def _runs(words: list[Word], values: dict[str, list[list[Word]]]) -> Iterator[list[Word]]:
    """The command, and those that it runs in turn. Each starts with a name without its folder."""
    waiting, expanded = [words], set[str]()
    for words in waiting:
        if len(waiting) > _MOST_RUNS:
            yield [Word(_said(words), computed=True)]
            return
        if not words:
            continue
        if words[0].computed and (found := _VARIABLE.fullmatch(words[0].text)):
            name, default = found[1] or found[2], found[3]
            given = [*values.get(name, ()), *([_split(Word(default))] if default else [])]
            if given and name not in expanded:
                expanded.add(name)
                waiting += [value + words[1:] for value in given]
                continue
        folder, _, name = words[0].text.rpartition("/")
        known = not words[0].computed or (folder and re.fullmatch(r"[\w.+-]+", name))
        words = [Word(name) if known else words[0], *words[1:]]
        yield words
        waiting += _inner_commands(words)


def _inner_commands(words: list[Word]) -> Iterator[list[Word]]:
    name, texts = words[0].text, [word.text for word in words]
    if name == "find":
        for start, text in enumerate(texts):
            if text in ("-exec", "-execdir", "-ok", "-okdir"):
                yield list(takewhile(lambda it: it.text not in (";", "+"), words[start + 1 :]))
    elif name in _WRAPPERS and not (name == "command" and {"-v", "-V"} & set(texts[1:3])):
        valued, operands = _WRAPPERS[name]
        start = 1
        while start < len(words) and re.match(r"-|\w+=", texts[start]):
            start += 2 if texts[start] in valued.split() else 1
        rest = words[start + operands :]
        yield [*_split(rest[0]), *rest[1:]] if rest else []  # As with `env -S` and `watch`.


def _named(words: list[Word], line: int) -> Iterator[Fact]:
    name, said = words[0].text, _said(words)
    if words[0].computed or re.search(r"[*?]|\{.*,|\[.+\]", name):
        yield Fact("reach", line, f"the program `{name}`")
        return
    for capability, pattern in _COMMANDS.items():
        if found := re.match(rf"(?:{pattern})(?!\S)", said):
            yield Fact(
                "capability", line, capability, found[0].split()[-1] if name == "find" else name
            )
    yield from installs_in(re.sub(r"^python[\d.]* -m ", "", said), line)


def _said(words: list[Word]) -> str:
    return " ".join("_".join(word.text.split()) for word in words)


def _code(command: Command, words: list[Word]) -> list[Word] | None:
    """The text that a command runs as code: empty if that is piped in, and None if it has none."""
    name, arguments = words[0].text, words[1:]
    if name == "eval":
        return [Word(" ".join(word.text for word in arguments))]
    is_shell = re.fullmatch(rf"{_SHELL}|su", name)
    if not (is_shell or re.fullmatch(rf"{_INTERPRETER}|source|\.", name)):
        return None
    for number, word in enumerate(arguments):
        if re.fullmatch(r"-[a-z]*c[a-z]*" if is_shell else r"-[a-zA-Z]*[ce]|--eval", word.text):
            return [it for it in arguments[number + 1 :] if not it.text.startswith("-")][:1]
        if word.text.startswith("<("):
            return []
        if word.text in ("-", "-s", "/dev/stdin"):
            break
        is_value = number and arguments[number - 1].text.endswith("o")  # `-o pipefail`
        if not (word.text.startswith("-") or is_value or name == "su"):
            return None
    return command.given if command.given or command.context.piped else None


def _code_given(command: Command, words: list[Word], depth: int) -> Iterator[Fact]:
    name, code = words[0].text, _code(command, words)
    if code is not None:
        yield Fact("capability", command.line, "eval", name)
    if name == "trap":
        code = [word for word in words[1:] if not word.text.startswith("-")][:1]
    elif name == "alias":
        code = [Word(word.text.partition("=")[2]) for word in words[1:]]
    for word in () if re.fullmatch(_INTERPRETER, name) else code or ():
        inner = Script(word.text) if depth < _DEEPEST else None
        if not inner or inner.unread:
            yield Fact("unread", command.line, word.text)
        if inner:
            yield from (fact._replace(line=command.line) for fact in capabilities(inner, depth + 1))


def _downloads(runs: list[tuple[Command, list[Word]]]) -> Iterator[Fact]:
    """Yield the downloads that are run: through a pipe, a substitution or a saved file."""
    fetched: dict[object, str] = {}
    for command, words in runs:
        if words[0].text in ("curl", "wget"):
            named = (word.text for word in words[1:] if not word.text.startswith("-"))
            files = map(basename, (*named, *command.redirected))
            ways = (command.context.pipeline, command.context.feeds, *files)
            fetched |= {way: _said(words) for way in ways if way}
    for command, words in runs if fetched else ():
        if way := next((it for it in _sources(command, words) if it in fetched), None):
            yield Fact("download", command.line, f"{fetched[way]} | {words[0].text}")


def _sources(command: Command, words: list[Word]) -> Sequence[object]:
    """Where the code that it runs may come from: its own words, its pipeline, or files."""
    name = words[0].text
    files = [basename(word.text) for word in words[1:] if not word.text.startswith("-")]
    if (code := _code(command, words)) is not None:
        return [command, None if code else command.context.pipeline]
    if re.fullmatch(rf"{_SHELL}|{_INTERPRETER}|source|\.", name):
        return files[:1] or list(map(basename, command.redirected))
    if name == "chmod" and re.search(r"\+\w*x|\b0?[57][0-7]{2}\b", _said(words)):
        return files[1:]
    if words[0].computed:
        return [command]
    return [name] if "/" in command.words[0].text else []


def _redirections(script: Script) -> Iterator[Fact]:
    for node in script.nodes:
        if node.type == "file_redirect":
            target = word_of(node.child_by_field_name("destination")).text
            writes = any(it.type in _WRITING for it in node.children)
            if target.startswith(("/dev/tcp/", "/dev/udp/")):
                yield Fact("capability", line_of(node), "network", target[:8])
            elif writes and not target.startswith(("/dev/", ">(")):
                yield Fact("capability", line_of(node), "write", "a redirection")
