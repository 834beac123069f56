"""Replace a name that the standard library has dropped by its successor."""

import ast

from selffix.core.records.drafts import Case
from selffix.core.text import BOM, left_of, newline_of
from selffix.skills.python import nodes
from selffix.skills.python.edits import Edit, add_imports, apply, span
from selffix.skills.python.fixers import references
from selffix.skills.python.fixers.spelling import bound_names
from selffix.skills.python.fixers.stdlib import members

BUILTINS = {
    "basestring": "str",
    "raw_input": "input",
    "unichr": "chr",
    "unicode": "str",
    "xrange": "range",
}
MODULES = {
    "ConfigParser": "configparser",
    "Cookie": "http.cookies",
    "HTMLParser": "html.parser",
    "Queue": "queue",
    "SocketServer": "socketserver",
    "StringIO": "io",
    "Tkinter": "tkinter",
    "__builtin__": "builtins",
    "cPickle": "pickle",
    "cookielib": "http.cookiejar",
    "copy_reg": "copyreg",
    "httplib": "http.client",
    "urlparse": "urllib.parse",
}
_ABSTRACT = """AsyncGenerator AsyncIterable AsyncIterator Awaitable Callable Collection Container
Coroutine Generator Hashable ItemsView Iterable Iterator KeysView Mapping MappingView MutableMapping
MutableSequence MutableSet Reversible Sequence Set Sized ValuesView"""
_QUOTING = ("quote", "quote_plus", "unquote", "unquote_plus", "urlencode")
MEMBERS = {
    **{f"collections.{name}": f"collections.abc.{name}" for name in _ABSTRACT.split()},
    **{f"urllib.{name}": f"urllib.parse.{name}" for name in _QUOTING},
    "base64.decodestring": "base64.decodebytes",
    "base64.encodestring": "base64.encodebytes",
    "cgi.escape": "html.escape",
    "cgi.parse_qs": "urllib.parse.parse_qs",
    "cgi.parse_qsl": "urllib.parse.parse_qsl",
    "configparser.SafeConfigParser": "configparser.ConfigParser",
    "fractions.gcd": "math.gcd",
    "inspect.getargspec": "inspect.getfullargspec",
    "itertools.ifilter": "builtins.filter",
    "itertools.ifilterfalse": "itertools.filterfalse",
    "itertools.imap": "builtins.map",
    "itertools.izip": "builtins.zip",
    "itertools.izip_longest": "itertools.zip_longest",
    "os.getcwdu": "os.getcwd",
    "string.letters": "string.ascii_letters",
    "string.lowercase": "string.ascii_lowercase",
    "string.uppercase": "string.ascii_uppercase",
    "sys.maxint": "sys.maxsize",
    "time.clock": "time.perf_counter",
}
CAVEATS = {
    "fractions.gcd": " Its result is never negative, as the old one's could be.",
    "time.clock": " It counts time asleep too, as the old one did only on Windows.",
}
_VIEWS = {f"{old}{new}": new for old in ("iter", "view") for new in ("items", "keys", "values")}
METHODS = {
    **dict.fromkeys(("dict", "defaultdict", "OrderedDict", "Counter"), _VIEWS),
    **{name: {"readfp": "read_file"} for name in ("ConfigParser", "RawConfigParser")},
    **{name: {"isAlive": "is_alive"} for name in ("Thread", "Timer")},
    **{name: {"getiterator": "iter"} for name in ("Element", "ElementTree")},
    "array": {"tostring": "tobytes", "fromstring": "frombytes"},
}
"""By the last part of the type's name."""
OUTDATED = {
    *BUILTINS,
    *MODULES,
    *(name.rpartition(".")[2] for name in MEMBERS),
    *(name for methods in METHODS.values() for name in methods),
}

Fix = tuple[str, str] | None
_SAME_FIELDS = {"args", "varargs", "defaults"}


def member(case: Case, tree: ast.Module, owner: str, name: str) -> Fix:
    """Replace all of a module's lost members, as each would be the next to fail."""
    if not (new := MEMBERS.get(f"{owner}.{name}")):
        return None
    text = case.original
    moves = ((*old.rpartition("."), now) for old, now in MEMBERS.items())
    lost = {gone: now for home, _, gone, now in moves if home == owner}
    edits, needed, lines = [], set(), []
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module == owner and not node.level:
            edits.append(_new_import(text, node, lost))
        elif (
            isinstance(node, ast.Attribute)
            and node.attr in lost
            and references.dotted(tree, node.value) == owner
        ):
            edits.append(_new_use(text, tree, node, owner, lost[node.attr]))
            needed.add(lost[node.attr].rpartition(".")[0])
            lines.append(node.lineno)
    if not any(edits) or None in edits:
        return None
    text = apply(text, (edit for some in edits for edit in some or ()))
    said = f"`{owner}.{name}` is now `{new.removeprefix('builtins.')}`."
    mended = _importing(text, tree, needed - {owner, "builtins"}, min(lines, default=0))
    return (mended, said + CAVEATS.get(f"{owner}.{name}", "")) if mended else None


def method(case: Case, tree: ast.Module, owner: str, name: str) -> Fix:
    """Replace a method that the standard class `owner` has lost."""
    text, kind = case.original, owner.rpartition(".")[2]
    found = references.failing_attributes(case, tree, name)
    calls = [n for n in ast.walk(tree) if isinstance(n, ast.Call) and n.func in found]
    if new := METHODS.get(kind, {}).get(name):
        # The old `iteritems` gave an iterator, and a view is none.
        if any(ast.unparse(call) in _advanced(tree) for call in calls):
            return None
        edits = [references.new_attribute(text, node, new) for node in found]
    elif (kind, name) == ("Element", "getchildren") and "list" not in bound_names(tree):
        new = "list(element)"
        owners = ((call, node.value) for call in calls for node in found if node is call.func)
        edits = [Edit(*span(text, c), f"list({text[slice(*span(text, o))]})") for c, o in owners]
    elif kind == "Task" and name in ("all_tasks", "current_task"):
        new = f"asyncio.{name}"
        tasks = (node for node in found if ast.unparse(node.value) == "asyncio.Task")
        edits = [Edit(*span(text, node), new) for node in tasks]
    else:
        return None
    return apply(text, edits), f"`{kind}.{name}` is now `{new}`."


def module(case: Case, tree: ast.Module, _owner: str, name: str) -> Fix:
    """Replace a standard module that was renamed."""
    new = MODULES.get(name)
    text = new and with_module(case.original, tree, name, new)
    return (text, f"`{name}` is now `{new}`.") if text else None


def with_module(text: str, tree: ast.Module, old: str, new: str) -> str | None:
    """Import `new` for `old`, if it has everything that the file asks of it."""
    edits, asked = [], set()
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module == old and not node.level:
            edits.append(references.new_source(text, node, new))
            asked |= {alias.name for alias in node.names}
        elif isinstance(node, ast.Import):
            for alias in (alias for alias in node.names if alias.name == old):
                edits += references.new_alias(text, tree, alias, new)
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            asked |= {node.attr} if references.dotted(tree, node.value) == old else set()
    return apply(text, edits) if asked and asked <= members(new) else None


def _advanced(tree: ast.Module) -> set[str]:
    """Expressions that are kept in a variable or handed to `next`."""
    kept = [node.value for node in ast.walk(tree) if isinstance(node, ast.Assign)]
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    advanced = [arg for call in calls if ast.unparse(call.func) == "next" for arg in call.args]
    return {ast.unparse(node) for node in (*kept, *advanced)} if advanced else set()


def _new_use(
    text: str, tree: ast.Module, node: ast.Attribute, owner: str, new: str
) -> list[Edit] | None:
    home, _, name = new.rpartition(".")
    parents = nodes.parents_in(tree)
    call = parents[node]
    if name == "getfullargspec" and getattr(parents.get(call), "attr", "") not in _SAME_FIELDS:
        return None
    if home == owner:
        return [references.new_attribute(text, node, name)]
    if home == "builtins" and name in bound_names(tree):
        return None
    edits = [Edit(*span(text, node), new.removeprefix("builtins."))]
    if new == "html.escape":  # It escapes quotes too, unless told not to.
        if not isinstance(call, ast.Call) or call.keywords or len(call.args) != 1:
            return None
        end = span(text, call)[1] - 1
        edits.append(Edit(end, end, ", quote=False"))
    return edits


def _new_import(text: str, node: ast.ImportFrom, lost: dict[str, str]) -> list[Edit] | None:
    if not any(alias.name in lost for alias in node.names):
        return []
    homes: dict[str, list[str]] = {}
    for alias in node.names:
        new = lost.get(alias.name, f"{node.module}.{alias.name}")
        if new in ("html.escape", "inspect.getfullargspec"):
            return None  # These need each call changed or checked.
        home, _, name = new.rpartition(".")
        bound = alias.asname or alias.name
        homes.setdefault(home, []).append(name if name == bound else f"{name} as {bound}")
    start, end = span(text, node)
    indent = left_of(text, start).lstrip(BOM)
    if "#" in text[start:end] or indent.strip():
        return None
    between = newline_of(text) + indent
    statements = (f"from {home} import {', '.join(names)}" for home, names in homes.items())
    return [Edit(start, end, between.join(statements))]


def _importing(text: str, tree: ast.Module, modules: set[str], line: int) -> str | None:
    """None if the file has another meaning for the name of one of these modules."""
    plain = [a for n in tree.body if isinstance(n, ast.Import) for a in n.names if not a.asname]
    present = {alias.name for alias in plain}
    taken = bound_names(tree) - {name.partition(".")[0] for name in present}
    if any(name.partition(".")[0] in taken for name in modules):
        return None
    missing = modules - present
    # `import collections.abc` binds `collections` too, so it can take that import's place.
    for alias in plain:
        if inner := next((name for name in missing if name.startswith(f"{alias.name}.")), None):
            start, end = span(text, alias)
            if text[start:end] == alias.name and len(missing) == 1:
                return apply(text, [Edit(start, end, inner)])
    statements = [f"import {name}" for name in sorted(missing)]
    return add_imports(text, statements, needed_at=line) if statements else text
