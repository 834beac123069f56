"""Find the Lisp skills of a folder, and the dependencies between them."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from selffix.core.regexes import regex
from selffix.core.text import line_at
from selffix.skills.closure import closure
from selffix.skills.format import Skill
from selffix.skills.outline import Problem

_DEPENDS_ON = regex(r"(?im)^\ufeff?[ \t;]*#\+DEPENDS_ON:([^\r\n]*)")
_ID = regex(r"(?im)^[ \t]*:ID:[ \t]*(\S+)")


def find(files: Sequence[str]) -> list[Skill]:
    """Return the skills. Other Org files are personal notes, which share the folder by default."""
    present = set(files)
    skills = []
    for file in files:
        base, _, suffix = file.rpartition(".")
        if _is_org_skill(file):
            tangled = {f"{base}.lisp"} & present
            skills.append(Skill(name=_stem(file), file=file, files=(file, *tangled)))
        elif suffix == "lisp" and not (f"{base}.org" in present and _is_org_skill(f"{base}.org")):
            skills.append(Skill(name=_stem(file), file=file, files=(file,)))
    return skills


def dependencies(text: str) -> dict[str, int]:
    """Return each stem or `id:VALUE` on a `#+DEPENDS_ON:` line, with that line's number."""
    return {
        name: line_at(text, line.start())
        for line in _DEPENDS_ON.finditer(text)
        for name in line[1].split()
    }


def ends_in_dependencies(text: str) -> bool:
    """Whether the file ends on a `#+DEPENDS_ON:` line with no newline, which hangs the host."""
    return bool(_DEPENDS_ON.match(text.rpartition("\n")[2]))


def uses(file: str, text: str, files: Sequence[str]) -> set[str]:
    """Return the files that this one's `#+DEPENDS_ON:` lines name."""
    return {used for name in dependencies(text) if (used := _named(name, file, files))} - {file}


def dangling(file: str, text: str, files: Sequence[str]) -> list[Problem]:
    """Return a warning for each dependency that names no skill."""
    return [
        Problem(
            line=line,
            code="unknown-dependency",
            message=f"there is no skill `{name}` here, so the host ignores this dependency",
            severity="warning",
            name=name,
        )
        for name, line in dependencies(text).items()
        if not name.lower().startswith("id:") and not _named(name, file, files)
    ]


def cycles(texts: Mapping[str, str]) -> Iterator[tuple[str, Problem]]:
    """Yield each dependency that leads back to the file that declares it."""
    files = list(texts)
    ids = {f"id:{it[1]}".lower(): file for file in files if (it := _ID.search(texts[file]))}
    needs = {
        file: {
            used: (name, line)
            for name, line in dependencies(text).items()
            if (used := ids.get(name.lower()) or _named(name, file, files))
        }
        for file, text in texts.items()
    }
    for file, needed in needs.items():
        for used, (name, line) in needed.items():
            if file in closure([used], needs.__getitem__):
                message = f"`{name}` leads back to this skill, and a cycle aborts the host's boot"
                yield file, Problem(line=line, code="dependency-cycle", message=message, name=name)


def _named(stem: str, beside: str, files: Sequence[str]) -> str | None:
    base = PurePosixPath(beside).parent / stem
    return next((file for file in (f"{base}.org", f"{base}.lisp") if file in files), None)


def _is_org_skill(file: str) -> bool:
    return file.endswith(".org") and _stem(file).startswith(("skill-", "org-skill-"))


def _stem(file: str) -> str:
    return PurePosixPath(file).stem
