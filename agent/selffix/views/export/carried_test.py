"""Turn the test that proved a fix into a file that pytest runs in the user's repository."""

from itertools import takewhile
from pathlib import Path

from selffix.core.git import Repository
from selffix.core.records.proposals import Fix
from selffix.core.records.verdicts import Snapshot
from selffix.core.settings import Settings
from selffix.core.text import with_unix_endings
from selffix.repair.verify.harness import CAPTURE_MODULE
from selffix.repair.verify.job import package_names
from selffix.skills.kinds_of_test import kind_of_test, template_of
from selffix.skills.registry import format_in
from selffix.views.proof_words import AUTHORS


class NotCarriedError(Exception):
    """The fix's test would be no regression test. The message follows "it"."""


def template_and_values(
    settings: Settings, repository: Repository, fix: Fix, snapshot: Snapshot, text: str
) -> tuple[str, dict[str, object]]:
    """Return the template that wraps the fix's test, and its values. `text` is the test, masked."""
    test, cases = fix.verdict.test, fix.verdict.cases
    assert test is not None
    if CAPTURE_MODULE in test.text:
        raise NotCarriedError("runs on the host's captured values, which belong in no repository")
    cases = tuple(it for it in cases if not it.captured)
    mended = [
        it for it in cases if it.passed_after and (it.role == "reproduces" or not it.passed_before)
    ]
    if not mended:
        raise NotCarriedError("has no case that failed on the original and passed on the fix")
    text = with_unix_endings(text)
    kind, file = kind_of_test(snapshot, text), snapshot.file
    needed = format_in(snapshot).uses(file, snapshot.original, list(snapshot.files))
    return template_of(kind), {
        "test": text,
        "author": AUTHORS[test.by],
        "skills": _skills_folder(settings, repository, file),
        "is_module": kind == "module",
        # An error that a thread or the skill itself only logs ends no case.
        "logged": fix.incident.error_type if all(it.passed_before for it in mended) else None,
        "cases": [it.name for it in cases if it.passed_after],
        "left_out": not all(it.passed_after for it in cases),
        "packages": sorted(package_names(snapshot, settings) | _own_names(settings.skills)),
        "loaded": [*dict.fromkeys([*sorted(needed), file, *fix.files])],
    }


def _skills_folder(settings: Settings, repository: Repository, file: str) -> str:
    """The folder of the repository that holds the file under the same path as the skills folder."""
    name = f"./{repository.name_of(settings.skills / file)}"
    if not name.endswith(f"/{file}"):
        raise NotCarriedError(f"looks for {file}, which has another path in this repository")
    return name.removesuffix(f"/{file}").removeprefix("./")


def _own_names(skills: Path) -> set[str]:
    """If the folder is a package: its name, alone and with the packages above it."""
    folder = skills.resolve()
    packages = takewhile(lambda it: (it / "__init__.py").is_file(), (folder, *folder.parents))
    names = [it.name for it in packages][::-1]
    return {names[-1], ".".join(names)} if names else set()


def block(text: str) -> str:
    """Return a Python literal for the text, in which it reads as it is if that can be."""
    plain = all(sign.isprintable() or sign in "\n\t" for sign in text)
    for quotes in ("'''", '"""') if plain else ():
        if quotes not in text and text.endswith("\n"):
            return f"r{quotes}{text}{quotes}"
    return "(\n" + "".join(f"    {line!r}\n" for line in text.splitlines(keepends=True)) + ")"
