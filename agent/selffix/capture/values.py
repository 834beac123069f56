"""Take down Python values as bounded, tagged JSON, without running any code of a skill's.

What JSON has no form for is an object whose "$" names its kind; docs/capture.md lists them. What
is nearest to the skill's code is taken first, and what there is no room for is `missing`.
"""

from __future__ import annotations

import gc
import sys
from collections import OrderedDict, deque
from heapq import heappop, heappush
from itertools import count, islice
from types import (
    BuiltinFunctionType,
    FunctionType,
    GetSetDescriptorType,
    MemberDescriptorType,
    ModuleType,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from selffix.capture.frames import Skills

    Json = dict[str, Any]

_MOST_VALUES, _MOST_CHARS, _MOST_ITEMS, _MOST_FIELDS = 4000, 128 * 1024, 1000, 300
_MOST_DEPTH, _LONGEST_KEY = 24, 500
# What it costs to step to an attribute that the code names, to another, and to an item.
_NAMED, _OWN, _FOREIGN, _ITEM, _FARTHEST = 0.5, 1.0, 2.5, 0.25, 7.0
_NEAR, _ONLY_FOR_THE_NEAR = 3.0, 3200
_BODIES = ("content", "body", "headers", "data")
_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8
_CONTAINERS = (OrderedDict, dict, list, tuple, set, frozenset, deque, str, bytes, int, float)
_PLAIN_BASES = ("AST", "SimpleNamespace", "defaultdict", "Generic")
# What these hold is bound to the running process, or is the host's store of secrets.
_LIVE_PACKAGES = frozenset(
    """asyncio concurrent multiprocessing os queue selectors socket ssl subprocess threading weakref
    _weakrefset logging""".split()
)
_LIVE_CLASSES = frozenset(
    """requests.Session aiohttp.ClientSession aiohttp.BaseConnector httpx.BaseClient
    urllib3.RequestMethods urllib3.ConnectionPool requests.BaseAdapter http.HTTPConnection
    homeassistant.AuthManager homeassistant.Store homeassistant.Secrets""".split()
)
# These hold every other skill's data too, so only what the code names is taken.
_HUBS = frozenset(("homeassistant.HomeAssistant", "appdaemon.AppDaemon"))
_mro, _members, _flags, _size, _module, _name = (
    vars(type)[it].__get__
    for it in ("__mro__", "__dict__", "__flags__", "__basicsize__", "__module__", "__qualname__")
)


def is_definition(value: object) -> bool:
    """Whether loading the skill gives this value again: a module, class, function or logger."""
    kind = type(value)
    if issubclass(kind, (type, ModuleType, BuiltinFunctionType)) or _name(kind) == "Logger":
        return True
    return kind is FunctionType and "<locals>" not in value.__qualname__  # type: ignore[attr-defined]


class _Kind:
    """What the values of one class are made of."""

    def __init__(self, kind: type, skills: Skills) -> None:
        bases = _mro(kind)
        self.names = [f"{str(_module(it)).partition('.')[0]}.{_name(it)}" for it in bases]
        self.place = place_of(kind, skills)
        self.is_own = "file" in self.place
        self.base = next((it for it in _CONTAINERS if issubclass(kind, it)), None)
        self.is_error = issubclass(kind, BaseException)
        self.special = next((it for it in self.names if it in _SPECIAL), None)
        self.is_live = any(
            name in _LIVE_CLASSES or name.partition(".")[0] in _LIVE_PACKAGES for name in self.names
        ) or not (self.base or self.is_error or all(map(_is_transparent, bases)))
        self.is_hub = not _HUBS.isdisjoint(self.names)
        named = next((it for it in map(_field_names, bases) if it), ())
        self.item_names = [it for it in named if type(it) is str]
        self.dict: Any = None
        self.slots: dict[str, Any] = {}
        for base in bases[:-1]:
            members = _members(base)
            if type(members.get("__dict__")) in (GetSetDescriptorType, MemberDescriptorType):
                self.dict = members["__dict__"]
            if "__slots__" in members or _name(base) in _PLAIN_BASES or base is OSError:
                slots = (it for it in members.items() if type(it[1]) is MemberDescriptorType)
                self.slots.update(it for it in slots if not it[0].startswith("__"))

    def fields(self, value: object) -> dict[str, Any]:
        found = dict.copy(self.dict.__get__(value)) if self.dict else {}
        for name, slot in self.slots.items():
            try:
                found[name] = slot.__get__(value)
            except AttributeError:
                continue
        return found


def _field_names(base: type) -> tuple[Any, ...]:
    names = _members(base).get("_fields")
    return names if type(names) is tuple else ()


def _is_transparent(base: type) -> bool:
    """Whether all that a class adds to its instances is in their attributes."""
    in_python = _flags(base) & _HEAP_TYPE and not _flags(base) & _IMMUTABLE_TYPE
    in_python = in_python and type(_members(base).get("__new__")) is not BuiltinFunctionType
    return bool(in_python) or _name(base) in _PLAIN_BASES or _size(base) == _size(object)


def place_of(kind: type, skills: Skills) -> Json:
    """Say where a class is defined: in a skill's `file`, or else in a `module`."""
    module, name = str(_module(kind)), _name(kind)
    loaded = sys.modules.get(module)
    paths = [vars(loaded).get("__file__")] if type(loaded) is ModuleType else []
    if not any(paths):  # A host need not list a skill among the modules.
        methods = (it for it in _members(kind).values() if type(it) is FunctionType)
        paths = [it.__code__.co_filename for it in methods]
    files = (skills.file_of(it) for it in paths if type(it) is str)
    if file := next(filter(None, files), None):
        return {"file": file, "name": name}
    return {"module": module, "name": name}


class Values:
    """Writes values into JSON, the nearest first. One that is met twice goes into `shared`."""

    def __init__(self, skills: Skills, words: set[str], modules: list[dict[str, Any]]) -> None:
        self.shared: list[Any] = []
        self._skills, self._modules = skills, modules
        self._words = {it.lstrip("_") for it in (*words, *_BODIES)}
        self._room, self._chars = _MOST_VALUES, _MOST_CHARS
        self._waiting: list[tuple[float, int, Any, Any, Any, int]] = []
        self._seen: dict[int, list[Any]] = {}
        self._kinds: dict[int, tuple[type, _Kind]] = {}
        self._of_a_hub: set[int] = set()
        self._order = count()
        self._cost, self._depth = 0.0, 0

    def put(self, holder: Any, key: Any, value: Any, cost: float) -> None:
        """Set `holder[key]` to the value's JSON, by the time that `finish` returns."""
        kind = type(value)
        self._room -= 1
        if kind is str and len(value) <= 200 and value.isascii():
            self._chars -= len(value)
        elif not (
            value is None
            or kind is bool
            or (kind is int and -1 << 63 < value < 1 << 63)
            or (kind is float and value - value == 0)
        ):
            waiting = (self._cost + cost, next(self._order), holder, key, value, self._depth)
            heappush(self._waiting, waiting)
            value = None
        holder[key] = value

    def finish(self) -> None:
        """Write all that is waiting, and whatever it holds."""
        while self._waiting:
            self._cost, _, holder, key, value, depth = heappop(self._waiting)
            self._depth = depth + 1
            if seen := self._seen.get(id(value)):
                holder[key] = self._reference(seen)
                continue
            try:
                far = self._cost > _FARTHEST or depth > _MOST_DEPTH
                room = self._room - _ONLY_FOR_THE_NEAR * (self._cost > _NEAR)
                node = None if far or min(room, self._chars) < 0 else self._node(value)
            except Exception:  # noqa: BLE001 - any object may be met, even a half-made one
                node = None
            holder[key] = self._missing(value) if node is None else node
            if node and type(value) is not str:
                self._seen[id(value)] = [value, holder, key, None]
        self._cost, self._depth = 0.0, 0
        self._seen.clear()  # Or they would outlive the skill's use of them.

    def _reference(self, seen: list[Any]) -> Json:
        _, holder, key, index = seen
        if index is None:
            seen[3] = index = len(self.shared)
            self.shared.append(holder[key])
            holder[key] = {"$": "shared", "index": index}
        return {"$": "shared", "index": index}

    def _missing(self, value: object) -> Json:
        kind = type(value)
        return {"$": "missing", "class": {"module": str(_module(kind)), "name": _name(kind)}}

    def _node(self, value: Any) -> Any:
        kind = type(value)
        if any(kind is it for it in _CONTAINERS[1:]):
            return self._plain(value, kind)
        if issubclass(kind, type):
            return {"$": "class", "class": place_of(value, self._skills)}
        if id(kind) not in self._kinds:
            self._kinds[id(kind)] = kind, _Kind(kind, self._skills)
        known = self._kinds[id(kind)][1]
        if kind is object:
            return self._sentinel(value)
        if known.special:
            return self._special(value, known)
        return None if known.is_live and not known.is_error else self._object(value, known)

    def _plain(self, value: Any, kind: Any) -> Any:
        if kind is dict or kind is OrderedDict:
            pairs = list(islice(kind.items(value), _MOST_ITEMS))
            if id(value) in self._of_a_hub:
                pairs = [it for it in pairs if type(it[0]) is str and it[0] in self._words]
            return self._dict(pairs, kind.__len__(value))
        if kind is str or kind is bytes:
            return self._text(value, kind)
        if kind is int:
            text = hex(int.__add__(value, 0))
            return {"$": "int", "text": text} if len(text) <= _LONGEST_KEY else None
        if kind is float:
            return {"$": "float", "text": float.__repr__(value)}
        items, size = self._items(islice(kind.__iter__(value), _MOST_ITEMS)), kind.__len__(value)
        if kind is list and len(items) == size:
            return items
        node = {"$": _name(kind), "items": items}
        return node if len(items) == size else {**node, "more": size - len(items)}

    def _text(self, value: Any, kind: Any) -> Any:
        if (size := kind.__len__(value)) > self._chars:
            return None
        self._chars -= size
        data = (
            str.encode(value, "utf-8", "surrogatepass") if kind is str else bytes(memoryview(value))
        )
        try:
            text, encoding = data.decode(), "utf-8"
        except UnicodeDecodeError:
            text, encoding = data.decode("latin-1"), "latin-1"
        if kind is str and encoding == "utf-8":
            return text
        return {"$": _name(kind), "text": text, "encoding": encoding}

    def _items(self, values: Iterable[Any], cost: float = _ITEM) -> list[Any]:
        values = list(values)[: max(self._room, 20)]
        items: list[Any] = [None] * len(values)
        for index, value in enumerate(values):
            self.put(items, index, value, cost + index / 300)
        return items

    def _dict(self, pairs: list[tuple[Any, Any]], size: int) -> Any:
        pairs = pairs[: max(self._room, 20)]
        if len(pairs) == size and all(map(_is_plain_key, pairs)):
            node: Json = {}
            for index, (key, value) in enumerate(pairs):
                self._chars -= len(key)
                self.put(node, key, value, 0 if key in self._words else _ITEM + index / 300)
            return node
        items: list[list[Any]] = [[None, None] for _ in pairs]
        for index, (key, value) in enumerate(pairs):
            self.put(items[index], 0, key, 0)
            self.put(items[index], 1, value, _ITEM + index / 300)
        return {"$": "dict", "items": items, "more": size - len(pairs)}

    def _object(self, value: Any, kind: _Kind) -> Json | None:
        node: Json = {"$": "object", "class": kind.place, "fields": {}}
        if kind.base:
            node.update(base=_name(kind.base), content=self._plain(value, kind.base))
        if kind.base is tuple and kind.item_names:
            node["names"] = kind.item_names
        if kind.is_error:
            self.put(node, "args", vars(BaseException)["args"].__get__(value), 0)
        if kind.place.get("module") == "__main__" or "<locals>" in kind.place["name"]:
            # No other process can import it, so its stand-in needs to know what it has.
            members = (name for base in _mro(type(value))[:-1] for name in _members(base))
            node["members"] = [it for it in members if type(it) is str][:_MOST_FIELDS]
        fields = kind.fields(value)
        if len(fields) > _MOST_FIELDS or node.get("content", "") is None:
            return None
        for name, field in fields.items():
            if type(name) is str and name.isascii():
                self._chars -= len(name)
                named = name.lstrip("_") in self._words or kind.base
                cost = _NAMED if named else _OWN if kind.is_own else _FOREIGN
                if kind.is_hub:
                    cost += _FARTHEST * (not named)
                    self._of_a_hub.add(id(field))
                self.put(node["fields"], name, field, cost)
        return node

    def _sentinel(self, value: object) -> Json | None:
        """A bare object is nothing but its identity, which only its name in a module keeps."""
        for module in self._modules:
            name = next((name for name, it in list(module.items()) if it is value), None)
            if name and (file := self._skills.file_of(str(module.get("__file__")))):
                return {"$": "class", "class": {"file": file, "name": name}}
        return None

    def _special(self, value: Any, kind: _Kind) -> Json | None:
        name = kind.special or ""
        if name == "builtins.function":
            return self._function(value)
        if name in ("enum.Enum", "logging.Logger"):
            parts = [kind.fields(value)["_value_" if name == "enum.Enum" else "name"]]
        elif kind.is_own:  # Its properties may be the skill's own.
            return None
        else:
            parts = list(_SPECIAL[name](value))
        return {"$": name, "class": kind.place, "items": self._items(parts, 0)}

    def _function(self, function: Any) -> Json:
        code = function.__code__
        if not (file := self._skills.file_of(code.co_filename)):
            place = {"module": str(function.__module__), "name": function.__qualname__}
            return {"$": "class", "class": place}
        place = {"file": file, "name": self._skills.name_of(code)}
        node: Json = {"$": "function", "class": place, "line": code.co_firstlineno, "fields": {}}
        for name, cell in zip(code.co_freevars, function.__closure__ or ()):
            self.put(node["fields"], name, cell.cell_contents, _NAMED)
        return node


def _is_plain_key(pair: tuple[Any, Any]) -> bool:
    key = pair[0]
    return type(key) is str and key != "$" and len(key) < _LONGEST_KEY and key.isprintable()


def _owner(method: Any) -> tuple[Any, ...]:
    owner = method.__self__
    return sys.modules["builtins"] if owner is None else owner, method.__name__


# For each class that is more than its attributes, the parts from which it can be made again.
_SPECIAL: dict[str, Any] = {
    "builtins.function": None,
    "enum.Enum": None,
    "logging.Logger": None,
    "builtins.method": lambda it: (it.__func__, it.__self__),
    "builtins.builtin_function_or_method": _owner,
    "builtins.module": lambda it: (vars(ModuleType)["__dict__"].__get__(it)["__name__"],),
    "builtins.mappingproxy": gc.get_referents,
    "builtins.dict_keys": list,
    "builtins.dict_values": list,
    "builtins.dict_items": list,
    "builtins.bytearray": lambda it: (bytes(it),),
    "builtins.complex": lambda it: (it.real, it.imag),
    "builtins.range": lambda it: (it.start, it.stop, it.step),
    "builtins.slice": lambda it: (it.start, it.stop, it.step),
    "datetime.datetime": lambda it: (it.replace(tzinfo=None).isoformat(), it.tzinfo, it.fold),
    "datetime.date": lambda it: (it.isoformat(),),
    "datetime.time": lambda it: (it.replace(tzinfo=None).isoformat(), it.tzinfo, it.fold),
    "datetime.timedelta": lambda it: (it.days, it.seconds, it.microseconds),
    "datetime.timezone": lambda it: it.__getinitargs__(),
    "zoneinfo.ZoneInfo": lambda it: (it.key,),
    "decimal.Decimal": lambda it: (str(it),),
    "pathlib.PurePath": lambda it: (str(it),),
    "uuid.UUID": lambda it: (str(it),),
    "yarl.URL": lambda it: (str(it),),
    "re.Pattern": lambda it: (it.pattern, it.flags),
    "re.Match": lambda it: (it.re, it.string, it.start(), it.end()),
    "functools.partial": lambda it: (it.func, it.args, it.keywords),
    "_io.StringIO": lambda it: (it.getvalue(), it.tell()),
    "_io.BytesIO": lambda it: (it.getvalue(), it.tell()),
    "_thread.lock": lambda it: (),
    "_thread.RLock": lambda it: (),
    "asyncio.Lock": lambda it: (),
    "xml.Element": lambda it: (it.tag, it.attrib, it.text, it.tail, list(it)),
    "multidict.MultiDict": lambda it: ([[str(key), value] for key, value in it.items()],),
    "multidict.MultiDictProxy": lambda it: ([[str(key), value] for key, value in it.items()],),
}
