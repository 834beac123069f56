"""What a test imports as `selffix_capture`: the host's own calls, ready to be made again.

    failure.values["reply"]      a variable of the function that failed
    failure.replay()             call that function as the host did
    failure.replay(reply=other)  the same, with another value for an argument or a variable
    failure.replay(**{"self.data": other})    or for an attribute or key within an argument

`failure.frames` has the same for each of the skill's frames, outermost first. `failures` lists
every captured failure, and `successes` the captured calls that worked.
"""

from __future__ import annotations

import ast
import builtins
import gc
import inspect
import itertools
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from types import CellType, CodeType, FunctionType
from typing import Any

from .probing import Json
from .python_answers import TAKES, Answers, answers_in, raising_in
from .python_guards import HOOK, Guarding, Guards
from .python_loader import Loader
from .python_missing import Missing, MissingError, is_missing
from .python_probe import MAX_YIELDS, awaited
from .python_rebuild import Rebuilder, put

failure: Captured
failures: list[Captured] = []
successes: list[Captured] = []


def install(root: Path, names: list[str], originals: dict[str, str], calls: list[Json]) -> None:
    """Let a test import this module. `originals` are the texts under which the calls were made."""
    skills = _Skills(root, names, originals)
    for call in calls:
        (failures if call["error"] else successes).append(Captured(skills, call))
    if failures:
        globals()["failure"] = failures[0]
    sys.modules["selffix_capture"] = sys.modules[__name__]


class _Skills:
    def __init__(self, root: Path, names: list[str], originals: dict[str, str]) -> None:
        self.root = root
        self.guarded: dict[object, tuple[list[Any], dict[str, Any]]] = {}
        """By the expressions that have answers: the guarded places, and each file's codes."""
        self._loader = cache(lambda: Loader(root, names))
        self.load = cache(lambda file: self._loader().load(file))
        self.original = cache(lambda file: _parsed(originals[file].encode(), "<original>"))

    def tree(self, file: str) -> Any:
        """The file as it is on trial."""
        return _parsed((self.root / file).read_bytes(), str(self.root / file))

    def is_skill(self, path: str) -> bool:
        return path.startswith(f"{self.root}/")


def _parsed(text: bytes, path: str) -> Any:
    # By the watcher's `compile`, which knows the text that a disguised file stands for.
    return builtins.compile(text, path, "exec", ast.PyCF_ONLY_AST, True)


class Captured:
    """One call that the host made."""

    def __init__(self, skills: _Skills, call: Json) -> None:
        self.frames = [Frame(skills, call, n) for n in range(len(call["capture"]["frames"]))]
        self.replay = self.frames[-1].replay

    @property
    def values(self) -> dict[str, Any]:
        """Those of the innermost frame."""
        return self.frames[-1].values


class Frame:
    """One of the skill's functions, as it was running."""

    def __init__(self, skills: _Skills, call: Json, index: int) -> None:
        self._skills, self._call, self._index = skills, call, index
        self.function: str = call["capture"]["frames"][index]["function"]

    @property
    def values(self) -> dict[str, Any]:
        """Its arguments and other variables by name, made anew each time."""
        replay = _Replay(self._skills, self._call, self._index)
        return {**replay.values(replay.frames[0], "locals"), **replay.values(replay.frames[0])}

    def replay(self, **instead: Any) -> Any:
        """Call the function with its captured arguments, and return its result."""
        return _Replay(self._skills, self._call, self._index).run(instead)


class _Replay:
    def __init__(self, skills: _Skills, call: Json, index: int) -> None:
        self._skills, self._failed, self._capture = skills, bool(call["error"]), call["capture"]
        self.frames: list[Json] = self._capture["frames"][index:]
        self._rebuilder = Rebuilder(self._capture["shared"], skills.load, self._function)
        self._codes: dict[str, dict[str, list[CodeType]]] = {}

    def values(self, frame: Json, part: str = "arguments") -> dict[str, Any]:
        return {name: self._rebuilder.value(it, name) for name, it in frame[part].items()}

    def run(self, instead: dict[str, Any]) -> Any:
        frame, files = self.frames[0], dict.fromkeys(it["file"] for it in self.frames)
        for file in files:
            self._skills.load(file)
        given, answers = self.values(frame), self._answers()
        for path in [it for it in instead if "." in it and it.partition(".")[0] in given]:
            put(given, path.split("."), instead.pop(path))
        named = {*given, *(name for name, _ in answers.values() if name)}
        if unknown := instead.keys() - named:
            raise TypeError(f"replay() cannot set {min(unknown)}, only {', '.join(sorted(named))}")
        given.update((name, it) for name, it in instead.items() if name in given)
        answers = {key: (name, instead.get(name, it)) for key, (name, it) in answers.items()}
        with self._guarded(files, answers), _offline():
            MissingError.raised.clear()
            function = self._function(frame["file"], frame["function"], given)
            result = _finished(_called(function, given))
            if MissingError.raised:  # A bare `except` has swallowed it.
                raise MissingError.raised[0]
        if is_missing(result) and not result._what.endswith(")"):
            raise MissingError(result._what)
        return result

    def _answers(self) -> Answers:
        found: Answers = {}
        for frame in self.frames:
            nodes = _definitions(self._skills.original(frame["file"])).get(frame["function"], [])
            line = frame["line"] if self._failed else None
            for node in nodes:
                found.update(answers_in(node, line, self.values(frame, "locals")))
                if frame is self.frames[-1] and self._capture["callee"]:
                    error = self._rebuilder.value(self._capture["raised"], "the error")
                    if not is_missing(error):
                        found.update(
                            raising_in(node, frame["line"], self._capture["callee"], error)
                        )
        return found

    @contextmanager
    def _guarded(self, files: dict[str, None], answers: Answers) -> Iterator[None]:
        """Give the functions of these files guarded code, and their modules the captured state."""
        guards, swaps = Guards(answers, self._skills.is_skill), {}
        guards.sites, made = self._skills.guarded.setdefault(frozenset(answers), ([], {}))
        watcher = sys.gettrace()
        sys.settrace(None)  # It would slow this work on trees many times over.
        for file in files:
            if file not in made:
                tree, original = self._skills.tree(file), self._skills.original(file)
                changed = ast.dump(tree) != ast.dump(original)
                tree = Guarding(guards, original if changed else None).visit(tree)
                made[file] = self._compiled(file, tree, watcher)
            self._restore_globals(file, self._skills.original(file))
            self._codes[file] = made[file]
            codes = (it for alike in self._codes[file].values() for it in alike)
            swaps.update({_place(it): it for it in codes})
        if self._failed:
            first = self.frames[0]["function"].rpartition(".")[2]
            guards.taken = {it for it in answers if it[0] == first and TAKES.fullmatch(it[1])}
        setattr(builtins, HOOK, guards)
        with ExitStack() as undo:
            for function in _functions_in({place[0] for place in swaps}):
                if (code := swaps.get(_place(function.__code__))) is not None:
                    undo.callback(setattr, function, "__code__", function.__code__)
                    function.__code__ = code
            sys.settrace(watcher)
            yield

    def _compiled(self, file: str, tree: Any, watcher: Any) -> dict[str, list[CodeType]]:
        whole = builtins.compile(tree, str(self._skills.root / file), "exec", 0, True)
        if accept := getattr(watcher, "accept", None):
            accept(file, whole)
        found: dict[str, list[CodeType]] = {}
        waiting = [("", whole)]
        while waiting:
            prefix, code = waiting.pop()
            for inner in (it for it in code.co_consts if isinstance(it, CodeType)):
                is_function = inner.co_flags & inspect.CO_OPTIMIZED
                name = prefix + inner.co_name
                if inner.co_name.startswith("<generic parameters"):
                    waiting.append((prefix, inner))
                    continue
                if is_function:
                    found.setdefault(name, []).append(inner)
                waiting.append((f"{name}.<locals>." if is_function else f"{name}.", inner))
        return found

    def _restore_globals(self, file: str, tree: ast.AST) -> None:
        """Only what the host or the skill filled in as it ran. A constant is the file's to set."""
        module = vars(self._skills.load(file))
        changing = {name for it in ast.walk(tree) if type(it) is ast.Global for name in it.names}
        for frame in (it for it in self.frames if it["file"] == file):
            for name, value in self.values(frame, "globals").items():
                fresh = module.get(name)
                if is_missing(value) and fresh is not None:
                    continue
                if isinstance(fresh, (dict, list, set)) and isinstance(value, (dict, list, set)):
                    if not fresh:
                        (fresh.extend if isinstance(fresh, list) else fresh.update)(value)
                elif name in changing or fresh is None:
                    module[name] = value

    def _function(self, file: str, name: str, free: dict[str, Any]) -> Any:
        """The function itself, without its decorators."""
        module = self._skills.load(file)
        if file not in self._codes:
            self._codes[file] = self._compiled(file, self._skills.tree(file), sys.gettrace())
        if not (codes := self._codes[file].get(name)):
            raise MissingError(f"a function {name}")
        code = max(codes, key=lambda it: _fit(it, free))
        if "<locals>" not in name:
            alike = (
                it for it in _functions_in({code.co_filename}) if it.__globals__ is vars(module)
            )
            if found := next((it for it in alike if _place(it.__code__) == _place(code)), None):
                return found
        cells = tuple(CellType(free.get(it, Missing(it))) for it in code.co_freevars)
        return FunctionType(code, vars(module), closure=cells)


def _fit(code: CodeType, given: dict[str, Any]) -> tuple[int, int]:
    """Of namesakes, such as a property's getter and setter, the last that takes these arguments."""
    names = {*code.co_varnames[: code.co_argcount], *code.co_freevars}
    return -len(names ^ given.keys()), code.co_firstlineno


def _place(code: CodeType) -> tuple[object, ...]:
    return code.co_filename, code.co_firstlineno, code.co_name, code.co_freevars, code.co_argcount


def _functions_in(paths: set[Any]) -> list[FunctionType]:
    functions = [it for it in gc.get_objects() if type(it) is FunctionType]
    return [
        it for it in functions if it.__code__.co_filename in paths and it.__name__ != "<lambda>"
    ]


def _definitions(node: Any, prefix: str = "") -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {}
    for child in ast.iter_child_nodes(node):
        inner = prefix
        if isinstance(child, (ast.FunctionDef, ast.AsyncFunctionDef)):
            found.setdefault(prefix + child.name, []).append(child)
            inner = f"{prefix}{child.name}.<locals>."
        elif isinstance(child, ast.ClassDef):
            inner = f"{prefix}{child.name}."
        if not isinstance(child, ast.expr):
            for name, nodes in _definitions(child, inner).items():
                found.setdefault(name, []).extend(nodes)
    return found


def _called(function: Any, given: dict[str, Any]) -> Any:
    args, kwargs = [], {}
    for name, it in inspect.signature(function, follow_wrapped=False).parameters.items():
        starred = it.kind in (it.VAR_POSITIONAL, it.VAR_KEYWORD)
        if name not in given and it.default is it.empty and not starred:
            raise MissingError(f"a value for the new parameter {name}")
        if it.kind is it.VAR_POSITIONAL:
            args += given.get(name, ())
        elif it.kind is it.VAR_KEYWORD:
            kwargs.update(given.get(name, {}))
        elif it.kind is it.KEYWORD_ONLY:
            kwargs[name] = given.get(name, it.default)
        else:
            args.append(given.get(name, it.default))
    return function(*args, **kwargs)


def _finished(value: Any) -> Any:
    if is_missing(value):
        return value
    if inspect.isgenerator(value):
        return list(itertools.islice(value, MAX_YIELDS))
    if not (inspect.iscoroutine(value) or inspect.isasyncgen(value)):
        return value
    import asyncio

    if asyncio._get_running_loop():  # The test is a coroutine, which awaits nothing of ours.
        raise RuntimeError("call replay() from a test that is not async")
    return asyncio.new_event_loop().run_until_complete(awaited(value))


@contextmanager
def _offline() -> Iterator[None]:
    """Refuse the network at once, and in a way after which no library tries again."""

    def refuse(*_: object, **__: object) -> Any:
        raise MissingError("a reply from the network")

    with ExitStack() as undo:
        for owner, name in ((socket, "getaddrinfo"), (socket.socket, "connect")):
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, refuse)
        yield
