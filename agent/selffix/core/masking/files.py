"""Find the files in which a host and its skills keep secrets, and read their values."""

import ast
import io
import json
import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

from selffix.core.files import MAX_FILE_BYTES, real_path, walk
from selffix.core.masking.assignments import named_secrets
from selffix.core.masking.shapes import private_key_lines, shaped_secrets, tokens_in
from selffix.core.regexes import regex
from selffix.core.settings import Settings
from selffix.core.settings.paths import config_home
from selffix.core.settings.profiles import host_of

_LEVELS_ABOVE = 4
_CONFIG_FOLDERS = ("mycroft", "mycroft/skills/*", "opsdroid")
"""Where hosts keep settings far from their skills, under the user's and the system's folder."""
_DOTENV = regex(r"[\w.-]*\.env(?:rc|\.[\w.-]+)?")
_ALL_SECRET = regex(
    rf"""(?!.*\b(?:example|sample|template|dist)\b)
    (?: {_DOTENV.pattern}
      | (?:.*[._-])?(?:(?:secrets|credentials|client_secret)(?:[._-].*)?|secret|creds|passwords)
        \.(?:ya?ml|toml|json|ini)
      | \.?(?:secrets|credentials)(?:\.py)?
      | (?:.*[._-])?(?:secrets?|passwords?|token|api[_-]?keys?)(?:\.txt)?)""",
    re.X | re.I,
)
_LOGINS = regex(
    r"""[._]?netrc | \.?(?:pgpass|htpasswd) | .*cookie(?:s|[_-]?jar)(?:\.(?:txt|json|lwp|jar))?
    | .*\.(?:key|p12|pfx|ppk|jks|keytab) | id_(?:rsa|dsa|ecdsa|ed25519)
    | (?:auth|auth-profiles|token)\.json""",
    re.X | re.I,
)
_CONFIG = regex(
    r"""(?:appdaemon|apps|config|configuration|settings|mycroft|openclaw)
    \.(?:ya?ml|toml|json|ini|conf|py)""",
    re.X,
)
_TELLING = """.env secret cred passw token key netrc pgpass cookie .p12 .pfx .ppk .jks id_ auth app
    config settings mycroft openclaw""".split()  # noqa: SIM905
"""Each name that the three patterns above match has one of these in it."""
_COOKIE_JAR = regex(r"# (?:Netscape )?HTTP Cookie File|#LWP-Cookies-2\.0")
_LOGIC = regex(r"(?m)^(?:import|from|def|async|class|if|try)\b")
_seen: dict[Path, set[str]] = {}


def secrets_on_disk(settings: Settings) -> set[str]:
    """Return the values in the secrets files, and earlier ones that a log may still hold."""
    found: set[str] = set()
    for path, whole in _files(settings):
        values = _seen.setdefault(path, set())
        values |= _values_of(path.name, _read(path), whole=whole)
        found |= values
    return found


def holds_credentials(name: str, text: str, *, is_code: bool) -> bool:
    """Whether a file is a secrets file, a netrc, a cookie jar or a key. Working code is none."""
    if name.endswith(".py"):
        return bool(_ALL_SECRET.fullmatch(name)) and not _LOGIC.search(text)
    if is_code or text.startswith("#!"):
        return False
    named = _ALL_SECRET.fullmatch(name) or _LOGINS.fullmatch(name)
    return bool(named or _COOKIE_JAR.match(text) or any(private_key_lines(text)))


def dummy_of(name: str, text: str) -> str:
    """Return a file that loads as this one does, with the same keys but no true value."""
    data = _dummy(_parsed(name, text))
    if not isinstance(data, dict | list):
        jar = _COOKIE_JAR.match(text)
        return f"{jar[0]}\n" if jar else "" if "netrc" in name else str(_dummy(text[:200]))
    if isinstance(data, list) or name.endswith((".json", ".yaml", ".yml")):
        return json.dumps(data, indent=1) + "\n"  # YAML reads it too.
    if name.endswith(".py"):
        return "".join(f"{key} = {value!r}\n" for key, value in data.items())
    if name.endswith(".ini"):
        return "".join(f"[{title}]\n{_assigned(entries)}" for title, entries in data.items())
    if name.endswith(".toml"):
        return "".join(f"{json.dumps(key)} = {_toml(value)}\n" for key, value in data.items())
    return _assigned(data)


def _files(settings: Settings) -> Iterator[tuple[Path, bool]]:
    """Each with whether all its values are secret, or only those under a telling name."""
    yield from ((path, True) for path in settings.secrets.files)
    home = settings.skills.absolute().parent
    yield from ((path, False) for glob in host_of(settings).logins for path in home.glob(glob))
    for folder in _folders(settings):
        for name in _telling_names_in(folder):
            if _ALL_SECRET.fullmatch(name):
                yield folder / name, True
            elif _CONFIG.fullmatch(name) or _LOGINS.fullmatch(name):
                yield folder / name, False
                data = _parsed(name, _read(folder / name))
                # AppDaemon's way to name its secrets file.
                if isinstance(data, dict) and isinstance(other := data.get("secrets"), str):
                    yield from ((folder / it, True) for it in (other, PurePosixPath(other).name))


def _folders(settings: Settings) -> set[Path]:
    skills = settings.skills.absolute()
    files = walk(skills, enters=lambda _: True) if skills.is_dir() else []
    inner = {file.rpartition("/")[0] for file in files}
    while above := {name.rpartition("/")[0] for name in inner} - inner:
        inner |= above
    folders = {skills / name for name in inner}
    logs = (Path(re.split(r"[*?\[]", log)[0] + "_").absolute() for log in settings.log)
    for path in (skills / "_", real_path(skills) / "_", *logs):
        folders |= set(path.parents[: _LEVELS_ABOVE + 1])
    for home in (config_home(), Path("/etc")):
        folders.update(folder for pattern in _CONFIG_FOLDERS for folder in home.glob(pattern))
    return folders | {*settings.secrets.files, *settings.roots, settings.workdir or skills}


def _telling_names_in(folder: Path) -> list[str]:
    """A folder of data has many names, and one search of them all shows that it has none."""
    try:
        names = os.listdir(folder)  # noqa: PTH208 (a Path for each would cost more than the rest)
    except OSError:
        return []
    together = "/".join(names).casefold()
    words = [word for word in _TELLING if word in together]
    return [it for it in names if any(word in it.casefold() for word in words)] if words else []


def _read(path: Path) -> str:
    with suppress(OSError, ValueError):
        if path.is_file():  # To open a FIFO would wait for a writer.
            with path.open("rb") as file:
                content = file.read(MAX_FILE_BYTES)
            wide = content.startswith((b"\xff\xfe", b"\xfe\xff"))
            return content.decode("utf-16" if wide else "utf-8-sig", errors="replace")
    return ""


@lru_cache(maxsize=256)
def _values_of(name: str, text: str, *, whole: bool) -> frozenset[str]:
    data = _parsed(name, text)
    found = {*shaped_secrets(text), *named_secrets(text)}
    if not whole or text.startswith("#!"):
        return frozenset(found | set(named_secrets(json.dumps(data, ensure_ascii=False))))
    values = set(_scalars(data) if isinstance(data, dict | list) else _line_values(text))
    lines = {line.strip() for value in values for line in value.splitlines()}
    parts = {part for value in values if "://" in value for part in tokens_in(value)}
    numbers = {str(number) for value in values for number in _as_numbers(value)}
    return frozenset(found | values | lines | parts | numbers)


@lru_cache(maxsize=256)
def _parsed(name: str, text: str) -> Any:
    """As JSON data. None for a file of another kind, or one that is half written."""
    with suppress(Exception):  # Each parser has errors of its own, and the lines are still read.
        return json.loads(json.dumps(_parse(name, text), default=str))
    return None


def _parse(name: str, text: str) -> Any:
    if _DOTENV.fullmatch(name):
        from dotenv.parser import parse_stream

        return {it.key: it.value for it in parse_stream(io.StringIO(text)) if it.key}
    match PurePosixPath(name).suffix:
        case ".json" | ".conf":
            return json.loads(text)
        case ".toml":
            return tomllib.loads(text)
        case ".yaml" | ".yml":
            import yaml

            return _yaml_data(yaml.compose(text, yaml.SafeLoader), iter(range(100_000)))
        case ".ini":
            from configparser import RawConfigParser

            (parser := RawConfigParser()).read_string(text)
            return {title: dict(parser[title]) for title in parser}
        case ".py":
            return _literals(ast.parse(text))
    return None


def _yaml_data(node: Any, room: Iterator[int]) -> Any:
    """A number stays as it is spelt, unless that is also how it is printed. A tag is no value."""
    next(room)  # Aliases can make a small file endless.
    if node.id == "mapping":
        return {str(key.value): _yaml_data(value, room) for key, value in node.value}
    if node.id == "sequence":
        return [_yaml_data(item, room) for item in node.value]
    kind = node.tag.rpartition(":")[2]
    if kind in ("int", "float", "bool") and re.fullmatch(r"-?[1-9][\d.]*|0|true|false", node.value):
        return json.loads(node.value)
    return None if kind == "null" or node.tag.startswith("!") else node.value


def _literals(module: ast.Module) -> dict[str, object]:
    found = {}
    for node in module.body:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            with suppress(ValueError):
                found[ast.unparse(target)] = ast.literal_eval(node.value)
    return found


def _scalars(data: object) -> Iterator[str]:
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _scalars(item)
    elif data is not None and not isinstance(data, bool):
        yield str(data)


def _line_values(text: str) -> Iterator[str]:
    for line in text.splitlines():
        entry = re.fullmatch(r"""[\s-]*(?:["']?[\w.-]+["']? *(?::(?: |$)|=(?!=*$)))?(.*)""", line)
        if entry and not line.lstrip().startswith(("#", "[")):
            yield entry[1].partition(" #")[0].strip().strip("'\",")


def _as_numbers(value: str) -> Iterator[int]:
    """As a log prints what YAML 1.1 reads as a number: `0123` is octal."""
    if re.fullmatch(r"0[0-7]{3,30}|0x[\da-fA-F]{3,30}|[1-9][\d_]{3,30}(?<!_)", value):
        with suppress(ValueError):
            yield int(value, 8 if value[:2].isdigit() and value[0] == "0" else 0)


def _dummy(data: Any) -> Any:
    match data:
        case dict():
            return {key: _dummy(value) for key, value in data.items()}
        case list():
            return list(map(_dummy, data))
        case str():
            scheme = re.match(r"(?:[a-z+]+://)?", data)
            start = scheme.end() if scheme else 0
            return data[:start] + re.sub(r"\d", "1", re.sub(r"[^\d\s./:@,-]", "x", data[start:]))
        case int() | float() if not isinstance(data, bool):
            return type(data)(1)
    return data


def _assigned(entries: dict[str, Any]) -> str:
    return "".join(f"{key}={' '.join(str(value).split())}\n" for key, value in entries.items())


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(k)} = {_toml(v)}" for k, v in value.items()) + "}"
    return f"[{', '.join(map(_toml, value))}]" if isinstance(value, list) else json.dumps(value)
