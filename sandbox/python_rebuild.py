"""Make Python values again from a capture's JSON. No constructor of a skill's or a host's runs."""

from __future__ import annotations

import functools
import types
from collections import OrderedDict, deque
from importlib import import_module
from typing import Any, Callable

from .probing import Json
from .python_missing import Missing, MissingError, PartOfDict

_BASES: dict[str, Any] = {
    it.__name__: it
    for it in (OrderedDict, dict, list, tuple, set, frozenset, deque, str, bytes, int, float)
}
_ADDS: dict[Any, Any] = {
    **{it: it.__setitem__ for it in (OrderedDict, dict)},
    **{list: list.append, deque: deque.append, set: set.add},
}
_UNDER_WAY = object()


class Rebuilder:
    """Rebuilds the values of one capture, each shared one once.

    `load` returns a skill's module, and `function` one of its functions with these free variables.
    """

    def __init__(
        self,
        shared: list[Any],
        load: Callable[[str], Any],
        function: Callable[[str, str, dict[str, Any]], Any],
    ) -> None:
        self._shared, self._load, self._function = shared, load, function
        self._made: dict[int, Any] = {}

    def value(self, node: Any, what: str) -> Any:
        """Return the value, with a `Missing` in place of each part that cannot be made."""
        if not isinstance(node, (dict, list)):
            return node
        if (made := self._made.get(id(node), self)) is not self:
            return Missing(what) if made is _UNDER_WAY else made
        self._made[id(node)] = _UNDER_WAY
        known = len(MissingError.raised)
        try:
            made = self._make(node, what)
        except (Exception, MissingError):  # noqa: BLE001 - whoever needs it will say so
            del MissingError.raised[known:]
            made = Missing(what, node.get("class") if isinstance(node, dict) else None)
        self._made[id(node)] = made
        return made

    def _make(self, node: Any, what: str) -> Any:
        if isinstance(node, list):
            return self._fill(node, [], node, what)
        if "$" not in node:
            return self._fill(node, {}, node, what)
        kind = node["$"]
        if kind == "shared":
            return self.value(self._shared[node["index"]], what)
        if kind in _BASES:
            return self._plain(node, what)
        if kind == "missing":
            return Missing(what, node["class"])
        if kind == "class":
            return self._find(node["class"])
        if kind == "object":
            return self._object(node, what)
        if kind == "function":
            free = {name: self.value(it, name) for name, it in node["fields"].items()}
            return self._function(node["class"]["file"], node["class"]["name"], free)
        parts = [self.value(it, what) for it in node["items"]]
        if kind in _MAKERS:
            return _MAKERS[kind](*parts)
        make = self._find(node["class"])
        return _FROM_CLASS[kind](make, *parts) if kind in _FROM_CLASS else make(*parts)

    def _fill(self, node: Any, empty: Any, items: Any, what: str) -> Any:
        """The container is known before its items are, as one of them may lead back to it."""
        self._made[id(node)] = empty
        if isinstance(items, dict):
            empty.update({key: self.value(it, f"{what}[{key!r}]") for key, it in items.items()})
        elif isinstance(empty, dict):
            for key, value in items:
                key = self.value(key, f"a key of {what}")
                empty[key] = self.value(value, f"an item of {what}")
        else:
            empty.extend(self.value(it, f"{what}[{n}]") for n, it in enumerate(items))
        return empty

    def _plain(self, node: Json, what: str) -> Any:
        kind = _BASES[node["$"]]
        if kind is int or kind is float:
            return int(node["text"], 16) if kind is int else float(node["text"])
        if kind is str or kind is bytes:
            data = node["text"].encode(node["encoding"])
            return data if kind is bytes else data.decode(errors="surrogatepass")
        if kind is dict:
            empty = PartOfDict() if node["more"] else {}
            getattr(empty, "__dict__", {})["what"] = what
            return self._fill(node, empty, node["items"], what)
        items = [self.value(it, f"{what}[{n}]") for n, it in enumerate(node["items"])]
        return kind(items + [Missing(f"the rest of {what}")] * min(node.get("more", 0), 100_000))

    def _object(self, node: Json, what: str) -> Any:
        base = _BASES.get(node.get("base", ""))
        try:
            kind = self._find(node["class"])
        except (ImportError, AttributeError):
            kind = _stand_in(node, base or (Exception if "args" in node else object), what)
        given = [] if base is None or base in _ADDS else [self.value(node["content"], what)]
        made = self._made[id(node)] = _native(kind).__new__(kind, *given)
        if base in _ADDS:
            if type(content := self.value(node["content"], what)) is PartOfDict:
                return content
            for item in content.items() if isinstance(content, dict) else zip(content):
                _ADDS[base](made, *item)
        if "args" in node:
            made.args = self.value(node["args"], f"{what}.args")
        for name, field in node["fields"].items():
            _set(made, name, self.value(field, f"{what}.{name}"))
        return made

    def _find(self, place: Json) -> Any:
        if place.get("module") == "__main__":
            raise ImportError(place["module"])
        if place == {"module": "builtins", "name": "NoneType"}:
            return type(None)
        found = self._load(place["file"]) if "file" in place else import_module(place["module"])
        return functools.reduce(getattr, place["name"].split("."), found)


def _native(kind: type) -> Any:
    """The nearest base class that makes its instances without running Python code."""
    natives = (it for it in kind.__mro__ if "__new__" in vars(it))
    return next(it for it in natives if isinstance(it.__new__, types.BuiltinFunctionType))


def put(holder: Any, path: list[str], value: object) -> None:
    """Set an attribute or key that lies at this path within a rebuilt value."""
    for name in path[:-1]:
        holder = holder[name] if type(holder) is dict else getattr(holder, name)
    if type(holder) is dict:
        holder[path[-1]] = value
    else:
        _set(holder, path[-1], value)


def _set(made: object, name: str, value: object) -> None:
    slot = next((vars(it)[name] for it in type(made).__mro__ if name in vars(it)), None)
    if isinstance(slot, types.MemberDescriptorType):
        if value is not None or not isinstance(made, OSError):
            slot.__set__(made, value)
    else:
        object.__getattribute__(made, "__dict__")[name] = value


def _stand_in(node: Json, base: type, what: str) -> type:
    """A class for an object of the host's that cannot be imported. Its methods are missing."""
    members = node.get("members")

    def member(_: object, name: str) -> Missing:
        if name.startswith("__") or (members and not {name, "__getattr__"} & {*members}):
            raise AttributeError(f"{kind.__name__!r} object has no attribute {name!r}")
        return Missing(f"{what}.{name}")

    def special(name: str) -> Any:
        return lambda _, *args: getattr(Missing(what), name)(*args)

    own = {name: special(name) for name in members or _LIKELY if name in _SPECIAL_METHODS}
    own = {name: it for name, it in own.items() if not hasattr(base, name)}
    kind = type(node["class"]["name"].rpartition(".")[2], (base,), {**own, "__getattr__": member})
    return kind


_LIKELY = ("__getitem__", "__iter__", "__contains__", "__call__")
_SPECIAL_METHODS = {
    *_LIKELY,
    "__setitem__",
    "__len__",
    "__enter__",
    "__exit__",
    "__lt__",
    "__add__",
}


def _moment(kind: Any, text: str, zone: Any = None, fold: int = 0) -> Any:
    made = kind.fromisoformat(text)
    return made.replace(tzinfo=zone, fold=fold) if zone or fold else made


def _stream(kind: Any, content: Any, position: int) -> Any:
    made = kind(content)
    made.seek(position)
    return made


def _element(kind: Any, tag: Any, attributes: Any, text: Any, tail: Any, children: Any) -> Any:
    made = kind(tag, attributes)
    made.text, made.tail = text, tail
    made.extend(children)
    return made


def _match(pattern: Any, text: Any, start: int, end: int) -> Any:
    found = (it(text, start) for it in (pattern.match, pattern.fullmatch))
    return next(it for it in found if it and it.end() == end)


def _headers(kind: Any, pairs: Any) -> Any:
    inner = getattr(import_module("multidict"), kind.__name__.removesuffix("Proxy"))
    made = inner([tuple(it) for it in pairs])
    return made if inner is kind else kind(made)


_MAKERS: dict[str, Callable[..., Any]] = {
    "logging.Logger": lambda name: import_module("logging").getLogger(name),
    "builtins.method": types.MethodType,
    "builtins.builtin_function_or_method": getattr,
    "builtins.module": import_module,
    "builtins.mappingproxy": types.MappingProxyType,
    "builtins.dict_keys": lambda *keys: dict.fromkeys(keys).keys(),
    "builtins.dict_values": lambda *values: dict(enumerate(values)).values(),
    "builtins.dict_items": lambda *pairs: dict(pairs).items(),
    "re.Pattern": lambda *parts: import_module("re").compile(*parts),
    "re.Match": _match,
    "_thread.lock": lambda: import_module("threading").Lock(),
    "_thread.RLock": lambda: import_module("threading").RLock(),
}
_FROM_CLASS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("datetime.datetime", "datetime.date", "datetime.time"), _moment),
    **dict.fromkeys(("_io.StringIO", "_io.BytesIO"), _stream),
    **dict.fromkeys(("multidict.MultiDict", "multidict.MultiDictProxy"), _headers),
    "functools.partial": lambda kind, function, args, named: kind(function, *args, **named),
    "xml.Element": _element,
}
