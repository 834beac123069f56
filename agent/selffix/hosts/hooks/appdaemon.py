"""The hook for AppDaemon."""

import ast
import json
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import PurePosixPath

from selffix.core.logtext.tracebacks import CAUSE, OPENING
from selffix.core.records.incidents import Call, EntryPoint, Incident
from selffix.core.records.verdicts import Options
from selffix.hosts.hooks.base import Hook
from selffix.hosts.hooks.configuration import Config, parse_config
from selffix.hosts.hooks.methods import call_of
from selffix.skills.catalog import Catalog
from selffix.skills.python.nodes import last_name
from selffix.skills.python.source import tree_of

_EXCEPTION = re.compile(r"( *)(_?[A-Z]\w*|\w*error|timeout):(?: (.*))?")
_BARE_FRAME = re.compile(r" *line (?P<line>\d+) in (?P<file>.+\.py)")
_APP_FRAME = re.compile(r" *(?P<file>\S.*\.py) line (?P<line>\d+) in (?P<function>\S+)")
_SYNTAX = re.compile(r"(?P<error>\w+: .*) \((?P<file>[^()]+), line (?P<line>\d+)\)")
_CALLBACK = re.compile(
    r"=====  (?:(?P<method>\w+\.\w+) for|(?P<coroutine>\w+)\(\) in) .*\n\w+CallbackFail: .*\n"
    r"(?:  args: (?P<args>.*)\n)?(?:  kwargs: (?P<kwargs>\{\n(?:.*\n)*?  \})\n)?(?!  (?:kw)?args: )"
)
_APP_IN_TITLE = re.compile(r"=====  (?:\S+ (?:for|in) |Failed to start ')([^\s']+)")
_BLOCK_END = "\n" + "=" * 75
_GIVEN_TO_EVERY_APP = ("name", "config_path")
_OBJECT = re.compile(r" at 0x[0-9a-f]+>")


class AppDaemon(Hook):
    """Looks up apps and endpoints, and rewrites AppDaemon's error blocks as tracebacks."""

    groups = ("app", "endpoint")

    def names(self, group: str, catalog: Catalog) -> dict[str, EntryPoint]:
        apps = list(_apps(catalog))
        if group == "app":
            return {name: EntryPoint(file=file) for name, _, file in apps}
        return {
            endpoint: EntryPoint(file=file, function=callback)
            for name, config, file in apps
            for endpoint, callback in _endpoints(name, config, catalog.text(file) or "")
        }

    def options(self, file: str, incident: Incident | None, catalog: Catalog) -> list[Options]:
        failed = set(map(_app_in, incident.evidence)) if incident else set()
        found = [
            Options(
                owner=name,
                holder="args",
                names=tuple(dict.fromkeys(map(str, (*config, *_GIVEN_TO_EVERY_APP)))),
                class_name=str(config.get("class")),
            )
            for name, config, module in _apps(catalog)
            if file in catalog.reach(module)
        ]
        return sorted(found, key=lambda it: it.owner not in failed)

    def unfold(self, text: str) -> str:
        if f"\n{OPENING}" in text:
            return text
        if text.startswith("=====  "):
            return _unfold(text)
        return _unfold_rest(text) if text.endswith(_BLOCK_END) else text

    def failed_call(self, text: str, incident: Incident, catalog: Catalog) -> Call | None:
        entry = incident.entries[-1] if incident.entries else None
        if entry and incident.stops_loading:
            return _call_of(entry, text, catalog) if entry.function == "initialize" else None
        match = _CALLBACK.match(text)
        if not (entry and match and (match["args"] or match["kwargs"])):
            return None
        given = _arguments(match["args"] or "()", match["kwargs"] or "{}")
        function = match["method"]
        if not function and (
            call := _call_of(entry.but(function=match["coroutine"]), text, catalog)
        ):
            function = call.function
        return Call(file=entry.file, function=function, **given) if function and given else None


def _call_of(entry: EntryPoint, block: str, catalog: Catalog) -> Call | None:
    """Where several classes of a file have the method, the app that failed tells which is meant."""
    if call := call_of(entry, catalog):
        return call
    for name, config, file in _apps(catalog):
        if (name, file) == (_app_in(block), entry.file) and "class" in config:
            return Call(file=file, function=f"{config['class']}.{entry.function}")
    return None


def _app_in(block: str) -> str | None:
    title = _APP_IN_TITLE.search(block)
    return title[1] if title else None


def _arguments(args: str, kwargs: str) -> Config | None:
    """AppDaemon prints a callback's `args` as Python and its `kwargs` as JSON."""
    try:
        given = {"args": list(ast.literal_eval(args)), "kwargs": json.loads(kwargs)}
        unchanged = json.loads(json.dumps(given)) == given
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return None
    return given if unchanged and not _OBJECT.search(kwargs) else None


@lru_cache(maxsize=32)
def _unfold(block: str) -> str:
    title, *lines = block.rstrip("=\n").split("\n")
    chain = [_upright(*exception) for exception in _exceptions(lines)]
    return title + "\n" + f"\n\n{CAUSE}\n\n".join(reversed(chain))


def _unfold_rest(rest: str) -> str:
    """Of a block whose start is in another file, only an exception with its frames counts."""
    wrapper = "" if _EXCEPTION.fullmatch(rest.partition("\n")[0]) else "AppDaemonException:\n"
    whole = _unfold(f"\n{wrapper}{rest}")
    has_cause = CAUSE in whole or not wrapper
    return whole if has_cause and '  File "' in whole else ""


def _exceptions(lines: list[str]) -> list[tuple[str, list[str]]]:
    """A block gives each exception, then its details, then its cause two spaces further in."""
    found: list[tuple[str, list[str]]] = []
    for line in lines:
        match = _EXCEPTION.fullmatch(line)
        if match and len(match[1]) == 2 * len(found):
            found.append((line.strip(), []))
        elif found:
            found[-1][1].append(line)
    return found


def _upright(error: str, details: list[str]) -> str:
    frames: list[str] = []
    if (syntax := _SYNTAX.fullmatch(error)) and error.startswith(("Syntax", "Indent", "Tab")):
        error, frames = syntax["error"], [_frame(**syntax.groupdict())]
    for line in details:
        if match := _APP_FRAME.fullmatch(line):
            frames.insert(0, _frame(**match.groupdict()))  # These come innermost first.
        elif match := _BARE_FRAME.fullmatch(line):
            frames.append(_frame(**match.groupdict()))
        elif line.lstrip().startswith('File "'):
            frames.append(f"  {line.lstrip()}")
        elif frames:
            frames.append(f"    {line.lstrip()}")
    return "\n".join([OPENING, *frames, error])


def _frame(file: str, line: str, function: str = "", **_: str) -> str:
    return f'  File "{file}", line {line}' + (f", in {function}" if function else "")


def _apps(catalog: Catalog) -> Iterator[tuple[str, Config, str]]:
    """The name, settings and file of each app."""
    for source in catalog.files:
        for name, config in _config(source, catalog).items():
            module = config.get("module") if isinstance(config, dict) else None
            if isinstance(module, str) and (file := _module_file(module, source, catalog)):
                yield str(name), config, file


def _config(file: str, catalog: Catalog) -> Config:
    if not file.endswith((".yaml", ".yml", ".toml")):
        return {}
    text = catalog.text(file) or ""
    return parse_config(file, text) if "module" in text else {}  # Data is slow to parse.


def _module_file(module: str, source: str, catalog: Catalog) -> str | None:
    """Every folder is on the import path. Of namesakes, the one beside `source` is meant."""
    path = module.replace(".", "/")
    endings = (f"/{path}.py", f"/{path}/__init__.py")
    files = [file for file in catalog.code_files if f"/{file}".endswith(endings)]
    if len(files) > 1:
        beside = PurePosixPath(source).parent
        files = [file for file in files if file in (str(beside / end[1:]) for end in endings)]
    return files[0] if len(files) == 1 else None


def _endpoints(app: str, config: Config, text: str) -> Iterator[tuple[str, str | None]]:
    """The name and callback of each `register_endpoint(callback, endpoint)` in an app."""
    if "register_endpoint" not in text or not (tree := tree_of(text)):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and last_name(node.func) == "register_endpoint":
            given = dict(zip(("callback", "endpoint"), node.args, strict=False))
            given |= {keyword.arg: keyword.value for keyword in node.keywords if keyword.arg}
            if endpoint := _endpoint_name(given.get("endpoint"), app, config):
                yield endpoint, last_name(given.get("callback")) or None


def _endpoint_name(node: ast.expr | None, app: str, config: Config) -> str | None:
    match node:
        case None | ast.Constant(value=None) | ast.Attribute(attr="name"):
            return app
        case ast.Constant(value=str(name)):
            return name
        case ast.Subscript(value=ast.Attribute(attr="args"), slice=ast.Constant(value=str(key))):
            return str(config[key]) if config.get(key) else None
    return None
