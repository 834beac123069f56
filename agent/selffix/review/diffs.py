"""Apply a unified diff to the texts of existing skill files. Nothing is written.

`git apply` would refuse much of what editors and coding agents write: wrong line counts, hunks with
no numbers, and line endings or a BOM that differ from the file's. The sidecar's image has no git.
"""

import codecs
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from selffix.core.errors import UsageError
from selffix.core.files import real_path
from selffix.core.regexes import regex
from selffix.core.text import BOM, bom_of, ending_of, newline_of, split_lines
from selffix.core.wording import shortened
from selffix.skills.catalog import Catalog

_NUMBERS = regex(r"@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@")
_BETWEEN_HUNKS = ("@@", "diff ", "Index: ", "--- ", "```")
_SIGNATURE = "-- "
"""`git format-patch` ends with it, and it looks like a removed line."""
_UNSUPPORTED = {
    "adds a file": r"new file mode |copy from |--- /dev/null|\*\*\* Add File: ",
    "deletes a file": r"deleted file mode |\+\+\+ /dev/null|\*\*\* Delete File: ",
    "adds or deletes a file": r"Only in .*: |(?:---|\+\+\+) .*\t19(?:70-01-01|69-12-31) ",
    "renames a file": r"rename from ",
    "changes a binary file": r"GIT binary patch|Binary files .* differ",
    "changes a file's mode": r"old mode ",
}


@dataclass
class _Hunk:
    start: int | None
    """The index in the file at which its header puts it."""
    lines: list[tuple[str, str]]
    """Each line's sign, and its text with its ending."""

    @property
    def old(self) -> list[str]:
        return [text for sign, text in self.lines if sign != "+"]


@dataclass
class _Section:
    old_name: str
    new_name: str
    hunks: list[_Hunk] = field(default_factory=list)


def patched(catalog: Catalog, diff: str) -> dict[str, str]:
    """Return the new text of each file that the diff changes, or raise a UsageError."""
    texts: dict[str, str] = {}
    if not diff.endswith("\n"):
        diff += newline_of(diff)
    for section in _sections(split_lines(diff.removeprefix(BOM))):
        file = _file_of(section, catalog)
        catalog.locate(file)
        text = texts[file] if file in texts else catalog.read(file)
        texts[file] = _applied(file, text, section.hunks)
    changed = {file: text for file, text in texts.items() if text != catalog.read(file)}
    if not changed:
        raise _bad("changes nothing")
    return changed


def _bad(problem: str) -> UsageError:
    return UsageError("bad-diff", f"the diff {problem}")


def _unsupported(does: str, where: str) -> UsageError:
    return _bad(f"{does} ({where}); a draft may change only the text of files that exist")


def _sections(lines: list[str]) -> list[_Section]:
    """Whatever stands between the files, such as a commit's message, is passed over."""
    sections, at = list[_Section](), 0
    while at < len(lines):
        if _starts_a_file(lines, at):
            _refuse_unsupported(lines[at : at + 2])
            sections.append(_Section(_name(lines[at]), _name(lines[at + 1])))
            at += 2
        elif sections and lines[at].startswith("@@"):
            hunk, at = _hunk(lines, at)
            sections[-1].hunks.append(hunk)
        else:
            if not lines[at].startswith(("--- ", "+++ ")) or "/dev/null" in lines[at]:
                _refuse_unsupported([lines[at]])
            at += 1
    if not sections:
        cure = "for a whole file, name the skill's file that it replaces with --file"
        raise UsageError("bad-diff", f"the draft is no unified diff (`---`, `+++`, `@@`); {cure}")
    return sections


def _starts_a_file(lines: list[str], at: int) -> bool:
    starts = [line[:4] for line in lines[at : at + 3]]
    return starts[:2] == ["--- ", "+++ "] and "".join(starts[2:]).startswith("@@")


def _refuse_unsupported(lines: list[str]) -> None:
    for does, pattern in _UNSUPPORTED.items():
        if any(re.match(pattern, line) for line in lines):
            raise _unsupported(does, ", ".join(line.strip().partition("\t")[0] for line in lines))


def _name(header: str) -> str:
    """A tab ends the name. Git quotes an unusual one as C does."""
    name = header[4:].partition("\t")[0].strip()
    if len(name) > 1 and name[0] == name[-1] == '"':
        try:
            return codecs.decode(name[1:-1].encode(), "unicode_escape").encode("latin-1").decode()
        except UnicodeError:
            raise _bad(f"names {name}, which is not UTF-8") from None
    return name


def _hunk(lines: list[str], header: int) -> tuple[_Hunk, int]:
    """Return the hunk, and the index after it. Its lines decide its length, and not its header."""
    end = header + 1
    while end < len(lines) and lines[end][0] in " +-\\\r\n" and not _starts_a_file(lines, end):
        end += 1
    body = lines[header + 1 : end]
    numbers = _NUMBERS.match(lines[header])
    counts = (int(numbers[2] or 1), int(numbers[3] or 1)) if numbers else None
    while body and _counts(body) != counts and body[-1].rstrip("\r\n") in ("", _SIGNATURE):
        body.pop()
    if _counts(body) != counts and end < len(lines) and not lines[end].startswith(_BETWEEN_HUNKS):
        raise _bad(f"is damaged: its line {end + 1} starts with no space, `+` or `-`")
    hunk = _Hunk(None, list(_signed(body)))
    if numbers:
        hunk.start = int(numbers[1]) - bool(hunk.old)
    return hunk, end


def _counts(body: list[str]) -> tuple[int, int]:
    return sum(it[0] not in "+\\" for it in body), sum(it[0] not in "-\\" for it in body)


def _signed(body: list[str]) -> Iterator[tuple[str, str]]:
    """An editor may have stripped the space from an empty line."""
    for line, following in zip(body, [*body[1:], ""], strict=False):
        if line[0] != "\\":
            sign, text = (" ", line) if line[0] in "\r\n" else (line[0], line[1:])
            unended = following.startswith("\\")
            yield sign, text.removesuffix(ending_of(following)) if unended else text


def _file_of(section: _Section, catalog: Catalog) -> str:
    """A path may also start above the skills folder, as in a diff made at a repository's root."""
    old, new = section.old_name, section.new_name
    if (old[:2], new[:2]) == ("a/", "b/") and old[2:].removesuffix(".orig") != new[2:]:
        raise _unsupported("renames a file", f"{old} to {new}")
    above = real_path(catalog.root).parts
    leads = ["", *(posixpath.join(*above[at:], "") for at in range(len(above)))]
    for name in (new.removeprefix("b/"), old.removeprefix("a/"), new):
        for lead in leads:
            file = posixpath.normpath(name).removeprefix(lead)
            if not posixpath.isabs(file) and "\0" not in file and (catalog.root / file).is_file():
                return file
    cure = "its paths must be a/FILE and b/FILE, with FILE in the skills folder"
    raise _bad(f"changes {new.removeprefix('b/')}, which is not in {catalog.root}; {cure}")


def _applied(file: str, text: str, hunks: list[_Hunk]) -> str:
    lines, placed, drift = split_lines(text), list[tuple[int, _Hunk]](), 0
    for number, hunk in enumerate(hunks, 1):
        at = _place(lines, hunk, drift, f"hunk {number} of {file}")
        drift = drift if hunk.start is None else at - hunk.start
        placed.append((at, hunk))
    made, done = list[str](), 0
    for at, hunk in sorted(placed, key=lambda it: it[0]):
        if at < done:
            raise _bad(f"does not apply: two hunks of {file} overlap at line {at + 1}")
        made += lines[done:at]
        done = at + len(hunk.old)
        made += _replacement(hunk, lines[at:done], newline_of(text))
    made += lines[done:]
    ended = [line if line.endswith("\n") else line + newline_of(text) for line in made[:-1]]
    result = "".join(ended + made[-1:])
    if any(text.startswith(BOM) for hunk in hunks for text in hunk.old[:1]):
        return result  # The diff knows of the BOM, and says what becomes of it.
    return bom_of(text) + result.replace(BOM, "", 1) if bom_of(text) else result


def _place(lines: list[str], hunk: _Hunk, drift: int, name: str) -> int:
    """Return where the hunk's old lines stand: of several places, the nearest to its header's."""
    have, wanted = list(map(_bare, lines)), list(map(_bare, hunk.old))
    size = len(wanted)
    found = [at for at in range(len(have) - size + 1) if have[at : at + size] == wanted]
    if not found:
        lacking = next((line for line in wanted if line not in have), None)
        why = f"the file has no line `{shortened(lacking.strip(), 80)}`" if lacking else ""
        why = why or "its lines do not stand together in the file"
        raise _bad(f"does not apply: {name} fits nowhere, as {why}; make it from today's file")
    if hunk.start is None and len(found) > 1:
        raise _bad(f"is ambiguous: {name} fits in {len(found)} places; give its line numbers")
    return min(found, key=lambda at: abs(at - (hunk.start or 0) - drift))


def _bare(line: str) -> str:
    return line.removeprefix(BOM).rstrip()


def _replacement(hunk: _Hunk, old: list[str], newline: str) -> list[str]:
    """A hunk that is exact to the byte is taken at its word. Any other gets the file's endings."""
    if old and old == hunk.old:
        return [text for sign, text in hunk.lines if sign != "-"]
    made, own = [], iter(old)
    for sign, text in hunk.lines:
        if sign == "+":
            made.append(text.rstrip("\r\n") + newline * text.endswith("\n"))
        elif (line := next(own)) and sign == " ":
            made.append(line)
    if made and old and not ending_of(old[-1]) and ending_of(hunk.old[-1]):
        made[-1] = made[-1].rstrip("\r\n")  # The diff does not know that the file ends without.
    return made
