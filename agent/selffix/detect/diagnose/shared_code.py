"""Trace a failure to the shared file behind it, where no frame of a traceback points there."""

import ast
import re
from collections.abc import Sequence
from inspect import Parameter, Signature

from selffix.core.logtext.tracebacks import Raised
from selffix.core.records.incidents import Incident
from selffix.detect.diagnose.locate import Paths, path_endings, stem_of
from selffix.skills.catalog import Catalog
from selffix.skills.python.salvage import salvage
from selffix.skills.registry import format_of

_LACKS = (
    re.compile(r"cannot import name '(?P<name>\w+)' from '(?P<module>[\w.]+)'(?!.*-packages)"),
    re.compile(r"module '(?P<module>[\w.]+)' has no attribute '(?P<name>\w+)'"),
)

_MISFIT = re.compile(r"(\w+)\(\) (?:missing \d|takes |got an unexpected|got multiple)")


def lacking(message: str, files: Sequence[str]) -> tuple[str, str] | None:
    """The file of the skills folder that is said to lack a name, and that name."""
    said = next(filter(None, (pattern.match(message) for pattern in _LACKS)), None)
    if not said:
        return None
    module = said["module"]
    for name in (module, module.partition(".")[2]):  # A host may put its own package in front.
        if found := [file for file in files if name in path_endings(file)]:
            return (found[0], said["name"]) if len(found) == 1 else None
    return None


def at_shared_module(incident: Incident, catalog: Catalog, files: Sequence[str]) -> Incident:
    """A name that one file asks for in vain is its own slip; if several ask, the module lost it."""
    if not (lack := lacking(incident.message, files)):
        return incident
    module, name = lack
    users = (file for file in files if module in catalog.uses(file))
    if sum(bool(re.search(rf"\b{name}\b", catalog.text(file) or "")) for file in users) < 2:
        return incident
    return incident.but(file=module, function=None, line=None, source_line=None)


class Unloaded:
    """The files that failed to load. A skill that then misses one of them is not to blame."""

    def __init__(self) -> None:
        self._failures: dict[str, Incident] = {}

    def forget(self, file: str) -> None:
        self._failures.pop(file, None)

    def root_of(self, incident: Incident, catalog: Catalog) -> Incident:
        if not (incident.file and incident.message):
            return incident
        root = self._behind(incident, incident.file, catalog) or incident
        if incident.stops_loading:
            self._failures[incident.file] = root
        return root

    def _behind(self, incident: Incident, file: str, catalog: Catalog) -> Incident | None:
        if not self._failures or incident.source_line or incident.kind not in ("load", "runtime"):
            return None
        for used in sorted((catalog.reach(file) - {file}) & self._failures.keys()):
            if _speaks_of(incident.message, used, catalog):
                hit = {"entries": incident.entries, "affected": incident.affected}
                return self._failures[used].but(**hit)
        return None


def _speaks_of(message: str, file: str, catalog: Catalog) -> bool:
    """Whether it names the file, or something that the file defines."""
    definitions = format_of(file).outline(file, catalog.text(file) or "").definitions
    names = {name.casefold() for name in (stem_of(file), *(it.name for it in definitions))}
    return not names.isdisjoint(re.findall(r"[\w*+-]+", message.casefold()))


def changed_function(raised: Raised, caller: str, paths: Paths) -> tuple[str, str] | None:
    """Its file and name. One file that calls it wrongly has slipped; if several do, it changed."""
    said = _MISFIT.match(raised.message) if raised.name == "TypeError" else None
    if not said:
        return None
    name = said[1]
    sources = (file for file in paths.files if file.endswith(".py"))
    texts = {file: text for file in sources if name in (text := paths.text(file) or "")}
    trees = {file: salvage(text) for file, text in texts.items()}
    defined = {file: it for file, tree in trees.items() if (it := _signature(tree, name))}
    for module, signature in defined.items():
        imports = re.compile(rf"^\s*(?:from|import) .*\b{re.escape(stem_of(module))}\b", re.M)
        users = (file for file in texts.keys() - defined if imports.search(texts[file]))
        wrong = {file for file in users if _miscalls(trees[file], name, signature)}
        if caller in wrong and len(wrong) > 1:
            return module, name
    return None


def _signature(tree: ast.Module, name: str) -> Signature | None:
    for node in reversed(tree.body):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == name:
            try:
                return Signature(_parameters(node.args))
            except ValueError:  # The parser lets a repeated name through.
                return None
    return None


def _parameters(spec: ast.arguments) -> list[Parameter]:
    positional = [Parameter(it.arg, Parameter.POSITIONAL_ONLY) for it in spec.posonlyargs]
    positional += [Parameter(it.arg, Parameter.POSITIONAL_OR_KEYWORD) for it in spec.args]
    required = len(positional) - len(spec.defaults)
    return [
        *positional[:required],
        *(it.replace(default=None) for it in positional[required:]),
        *([Parameter(spec.vararg.arg, Parameter.VAR_POSITIONAL)] if spec.vararg else []),
        *(
            Parameter(it.arg, Parameter.KEYWORD_ONLY, default=default or Parameter.empty)
            for it, default in zip(spec.kwonlyargs, spec.kw_defaults, strict=True)
        ),
        *([Parameter(spec.kwarg.arg, Parameter.VAR_KEYWORD)] if spec.kwarg else []),
    ]


def _miscalls(tree: ast.Module, name: str, signature: Signature) -> bool:
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    named = (call for call in calls if ast.unparse(call.func).rpartition(".")[2] == name)
    return not all(_may_fit(call, signature) for call in named)


def _may_fit(call: ast.Call, signature: Signature) -> bool:
    keywords = {it.arg: None for it in call.keywords if it.arg}
    if len(keywords) < len(call.keywords) or any(isinstance(it, ast.Starred) for it in call.args):
        return True
    try:
        signature.bind(*call.args, **keywords)
    except TypeError:
        return False
    return True
