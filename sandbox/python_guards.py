"""Run a skill's code away from its host, answering from a capture what cannot be asked here.

Each call in the skill is guarded. One that needs the network, a file or a part of the host gives a
`Missing`, and where the capture holds what that very expression gave, it gives that instead.
"""

from __future__ import annotations

import ast
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Callable, NamedTuple

from .python_answers import Answers, callee_of
from .python_failure import frames_of, lack_behind
from .python_missing import SPELT, Loose, Missing, MissingError, is_missing

HOOK = "__selffix_replay__"
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_SEE_THEIR_CALLER = ("super", "locals", "vars", "globals", "eval", "exec", "dir", "_getframe")
_LOGS = ("debug", "info", "warning", "warn", "error", "exception", "critical", "log")
_NEVER_THE_SAME = re.compile(
    r"yield\b|\(yield\b|(?:\w+\.)*(?:now|utcnow|today|time|monotonic|perf_counter|uuid4|getenv"
    r"|environ\.get|random|randint|choice|uniform)\("
)
_TRIPPED = re.compile(r"\b(?:Missing|Loose)\b(?! [a-z])")


class _Site(NamedTuple):
    function: str
    text: str
    callee: str
    answered: bool
    """It is, or is part of, an expression whose value was captured."""
    unused: bool
    new: bool


class Guards:
    """What the guarded code calls, as `HOOK`. `is_skill` tells a skill's file by its path."""

    def __init__(self, answers: Answers, is_skill: Callable[[str], bool]) -> None:
        self.answers, self._is_skill = answers, is_skill
        self.sites: list[_Site] = []
        self.taken: set[tuple[str, str]] = set()
        """Expressions that had taken their value out of an argument before it was captured."""
        self._watcher: Any = sys.gettrace()

    def callee(self, index: int, function: Any) -> Any:
        """Return the function, guarded."""
        site = self.sites[index]

        def call(*args: Any, **kwargs: Any) -> Any:
            if (key := (site.function, site.text)) in self.taken:
                self.taken.remove(key)
                return self.answers[key][1]
            if function is time.sleep:
                return None
            if function is getattr(sys.modules.get("asyncio"), "sleep", call):
                return function(0)
            with self._outside(site, args, kwargs):
                if is_missing(function):
                    raise MissingError(function._what)
                return function(*args, **kwargs)
            return Missing(site.text)

        return call

    async def awaited(self, index: int, value: Any) -> Any:
        """Await the value, guarded."""
        with self._outside(self.sites[index]):
            return await value
        return Missing(self.sites[index].text)

    def entered(self, index: int, manager: Any) -> _Entered:
        """Return the context manager, guarded."""
        return _Entered(self, index, manager)

    def answer(self, index: int, value: Any) -> Any:
        """Return the value of an expression, or else what it gave in the host."""
        site = self.sites[index]
        _, captured = self.answers.get((site.function, site.text), ("", value))
        return captured if _is_unknown(value) or _NEVER_THE_SAME.match(site.text) else value

    def known(self, value: Any) -> Any:
        """Return the value of an expression that only the draft has, which nothing vouches for."""
        if _is_unknown(value):
            raise MissingError(value._what if is_missing(value) else value.split(SPELT)[1][:-1])
        return value

    def loose(self, value: Any) -> Any:
        """Return the value, such that its items may be missing."""
        return Loose(value._what) if is_missing(value) else value

    @contextmanager
    def _outside(self, site: _Site, *given: Any) -> Iterator[None]:
        """Swallow what a call lacks, if the code can go on without its result."""
        uses, known = Missing.uses, len(MissingError.raised)
        changes = getattr(self._watcher, "changed_lines_run", 0)
        try:
            yield
        except BaseException as error:
            files = (it.tb_frame.f_code.co_filename for it in frames_of(error))
            in_skill = any(map(self._is_skill, files))
            # A library may wrap what it lacked, or trip over it in another way.
            touched = Missing.uses > uses and isinstance(error, Exception)
            tripped = isinstance(error, TypeError) and _TRIPPED.search(str(error))
            stumbled = touched or tripped or MissingError.raised[known:] or lack_behind(error)
            if not (isinstance(error, MissingError) or (stumbled and not in_skill)):
                raise
            del MissingError.raised[known:]
            what = str(error) if in_skill else site.text
            if in_skill and getattr(self._watcher, "changed_lines_run", 0) > changes:
                raise MissingError(f"what the changed code gives for {site.text}") from None
            if (in_skill and not site.answered) or not self._may_go_on(site, error):
                raise MissingError(what) from None
            if given and hasattr(self._watcher, "asked"):
                self._watcher.asked(site.callee, *given)
        else:
            return
        if raises := self.answers.get((site.function, f"raise {site.text}")):
            raise raises[1].error

    def _may_go_on(self, site: _Site, error: BaseException) -> bool:
        """Nothing shows that a function which only the draft calls is there, unless it began."""
        began = len(frames_of(error)) > 2
        return not site.new or (site.unused and (began or site.callee.endswith(_LOGS)))


def _is_unknown(value: object) -> bool:
    return is_missing(value) or (type(value) is str and SPELT in value)


class _Entered:
    def __init__(self, guards: Guards, index: int, manager: Any) -> None:
        self._guards, self._index, self._manager = guards, index, manager
        self._site = guards.sites[index]

    def __enter__(self) -> Any:
        with self._guards._outside(self._site):
            return self._guards.answer(self._index, type(self._manager).__enter__(self._manager))
        self._manager = Missing(self._site.text)
        return self._guards.answer(self._index, self._manager)

    def __exit__(self, *ending: Any) -> Any:
        with self._guards._outside(self._site):
            return self._manager.__exit__(*ending)

    async def __aenter__(self) -> Any:
        with self._guards._outside(self._site):
            return self._guards.answer(self._index, await self._manager.__aenter__())
        self._manager = Missing(self._site.text)
        return self._guards.answer(self._index, self._manager)

    async def __aexit__(self, *ending: Any) -> Any:
        with self._guards._outside(self._site):
            return await self._manager.__aexit__(*ending)


class Guarding(ast.NodeTransformer):
    """Adds the guards to the functions of a file, which may differ from the `original`."""

    def __init__(self, guards: Guards, original: ast.AST | None) -> None:
        self._guards, self._original = guards, original
        self._old: set[str] | None = None
        self._function, self._answered, self._unused = "", False, False
        self._loose = self._is_changed = False
        every = ast.walk(original) if original else ()
        self._unchanged = {ast.dump(it) for it in every if isinstance(it, _FUNCTIONS)}

    def _is_new(self, node: ast.AST) -> bool:
        """With no original to compare, the file is unchanged."""
        if (
            not self._is_changed
            or self._original is None
            or isinstance(node, (ast.Constant, ast.Name, ast.Starred))
        ):
            return False
        if self._old is None:
            every = (it for it in ast.walk(self._original) if isinstance(it, ast.expr))
            self._old = {
                ast.dump(it) for it in every if not isinstance(it, (ast.Name, ast.Constant))
            }
        return ast.dump(node) not in self._old

    def visit(self, node: Any) -> Any:
        if isinstance(node, _FUNCTIONS):
            outer = self._function, self._is_changed
            self._function, self._is_changed = node.name, ast.dump(node) not in self._unchanged
            node.body = [self.visit(it) for it in node.body]
            self._function, self._is_changed = outer
            return node
        if not self._function or isinstance(node, (ast.Constant, ast.Name)):
            return self.generic_visit(node)
        state = self._answered, self._unused, self._loose
        try:
            return self._within_a_function(node)
        finally:
            self._answered, self._unused, self._loose = state

    def _within_a_function(self, node: Any) -> Any:
        if isinstance(node, ast.withitem):
            self._answered = self._has_answer(node.context_expr)
            site = self._site(node.context_expr)
            node.context_expr = _hook("entered", site, self._guarded(node.context_expr))
            return node
        if isinstance(node, (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Return)) and node.value:
            handed_back = isinstance(node, ast.Return) and callee_of(node.value) is not None
            is_new = self._is_new(node.value) and not handed_back
            self.generic_visit(node)
            node.value = _hook("known", node.value) if is_new else node.value
            return node
        if isinstance(node, ast.For) and isinstance(node.iter, ast.Name):
            answered, site = self._has_answer(node.iter), self._site(node.iter)
            self.generic_visit(node)
            node.iter = _hook("answer", site, node.iter) if answered else node.iter
            return node
        if isinstance(node, ast.Expr):
            self._unused = self._loose = callee_of(node.value) is not None
        if not isinstance(node, ast.expr):
            return self.generic_visit(node)
        if not self._has_answer(node):
            return self._guarded(node)
        self._answered = self._loose = True
        return _hook("answer", self._site(node), self._guarded(node))

    def _has_answer(self, node: ast.expr) -> bool:
        if not any(function == self._function for function, _ in self._guards.answers):
            return False
        loads = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        plain = isinstance(node, (ast.JoinedStr, ast.FormattedValue, ast.Starred, ast.Slice))
        return loads and not plain and (self._function, ast.unparse(node)) in self._guards.answers

    def _guarded(self, node: Any) -> Any:
        if isinstance(node, ast.Call) and callee_of(node) not in _SEE_THEIR_CALLER:
            site, fresh = self._site(node), [self._is_new(it) for it in node.args]
            self._unused = False
            node.func = _hook("callee", site, self.visit(node.func))
            self._loose = self._answered
            given = zip(map(self.visit, node.args), fresh)
            node.args = [_hook("known", it) if is_new else it for it, is_new in given]
            for keyword in node.keywords:
                is_new, value = self._is_new(keyword.value), self.visit(keyword.value)
                keyword.value = _hook("known", value) if is_new else value
            return node
        if isinstance(node, ast.Await):
            node.value = _hook("awaited", self._site(node.value), self.visit(node.value))
            return node
        self.generic_visit(node)
        if isinstance(node, ast.Subscript) and self._loose:
            node.value = _hook("loose", node.value)
        return node

    def _site(self, node: Any) -> ast.expr:
        callee = node.func if isinstance(node, ast.Call) else node
        text, name = ast.unparse(node), ast.unparse(callee)
        site = _Site(self._function, text, name, self._answered, self._unused, self._is_new(callee))
        self._guards.sites.append(site)
        return ast.copy_location(ast.Constant(len(self._guards.sites) - 1), node)


def _hook(name: str, *args: ast.expr) -> ast.expr:
    call = ast.Call(ast.Attribute(ast.Name(HOOK, ast.Load()), name, ast.Load()), list(args), [])
    for node in (call, call.func, call.func.value):  # type: ignore[attr-defined]
        ast.copy_location(node, args[-1])
    return call
