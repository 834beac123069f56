"""Tell which files are JavaScript or TypeScript, and which files they use, without parsing."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from posixpath import basename, dirname, join, normpath

from selffix.core.regexes import regex

# mypy knows this package only by its folder's name, `sandbox`.
from selffix.runners.scripts import interpreter_of  # type: ignore[import-not-found]

EXTENSIONS = (".js", ".mjs", ".cjs", ".ts", ".mts", ".cts")
BUILT_IN = frozenset(
    """assert async_hooks buffer child_process cluster console constants crypto dgram
    diagnostics_channel dns domain events fs http http2 https inspector module net os path
    perf_hooks process punycode querystring readline repl stream string_decoder timers tls tty url
    util v8 vm wasi worker_threads zlib""".split()  # noqa: SIM905
)
_NO_SCRIPT = regex(r"\.(?:min\.[cm]?js|d\.[cm]?ts)$")
_PATH = regex(r"""["'`}]([\w@./-]+)["'`]""")
_ENDINGS = ("", *EXTENSIONS, ".json", *(f"/index{it}" for it in EXTENSIONS))


def is_script(file: str) -> bool:
    """Whether the name is that of code which a person would edit: not minified, nor only types."""
    return file.endswith(EXTENSIONS) and not _NO_SCRIPT.search(file)


def is_typed(file: str, text: str) -> bool:
    """Whether a script is TypeScript, by its extension or else its shebang."""
    if suffix := PurePosixPath(file).suffix:
        return suffix.endswith("ts")
    return interpreter_of(text) not in ("node", "nodejs")


def package_of(specifier: str) -> str | None:
    """Return the npm package that an import names; None for a file or a module of the runtime."""
    name = re.match(r"(?:@[\w.-]+/)?\w[\w.-]*(?=/|$)", specifier)
    return name[0] if name and name[0] not in (*BUILT_IN, "bun") else None


def uses(file: str, text: str, files: Sequence[str]) -> set[str]:
    """Return what a script imports, the data of its skill that it names, and its package.json."""
    known, paths = set(files), set(_PATH.findall(text))
    relative = (normpath(join(dirname(file), it)) for it in paths if it.startswith("."))
    used = {found for path in relative if (found := resolved(path, known))}
    above = ["" if up.name == "" else str(up) for up in PurePosixPath(file).parents]
    used.update([it for up in above if (it := join(up, "package.json")) in known][:1])
    home = next((up for up in above if join(up, "SKILL.md") in known), above[0])
    names = {basename(it) for it in paths if "." in basename(it) and not it.endswith(EXTENSIONS)}
    inside, endings = join(home, ""), tuple(names)
    named = (it for it in files if it.endswith(endings) and basename(it) in names)
    used.update(it for it in named if it.startswith(inside))
    return used - {file}


def resolved(path: str, files: set[str]) -> str | None:
    """Return the file that any of the runtimes would take an imported path for."""
    return next((it for it in _spellings(path) if it in files), None)


def _spellings(path: str) -> Iterator[str]:
    yield from (path + ending for ending in _ENDINGS)
    yield re.sub(r"js$", "ts", path)  # TypeScript names a file as it will be once compiled.
