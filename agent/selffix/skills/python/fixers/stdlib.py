"""Where in the standard library a name comes from."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

_WELL_KNOWN = {
    "abc": "ABC abstractmethod",
    "collections": "ChainMap Counter OrderedDict defaultdict deque namedtuple",
    "collections.abc": "Awaitable Callable Generator Iterable Iterator Mapping Sequence",
    "concurrent.futures": "ThreadPoolExecutor",
    "contextlib": "asynccontextmanager contextmanager suppress",
    "copy": "deepcopy",
    "dataclasses": "asdict dataclass field",
    "datetime": "UTC date datetime time timedelta timezone",
    "decimal": "Decimal InvalidOperation ROUND_DOWN ROUND_HALF_EVEN ROUND_HALF_UP",
    "enum": "Enum IntEnum StrEnum",
    "fractions": "Fraction",
    "functools": "cached_property lru_cache partial reduce wraps",
    "glob": "glob",
    "heapq": "heapify heappop heappush nlargest nsmallest",
    "http": "HTTPStatus",
    "io": "BytesIO StringIO",
    "itertools": "accumulate chain combinations groupby islice pairwise permutations zip_longest",
    "json": "JSONDecodeError",
    "math": "atan2 ceil cos floor gcd hypot isclose isnan pi radians sin sqrt",
    "operator": "attrgetter itemgetter",
    "pathlib": "Path PurePath",
    "pprint": "pformat pprint",
    "random": "choice randint random randrange shuffle uniform",
    "statistics": "mean median stdev",
    "textwrap": "dedent",
    "time": "monotonic perf_counter sleep",
    "types": "SimpleNamespace",
    "typing": "Any Dict List Literal NamedTuple Optional Set Tuple TypedDict TypeVar Union",
    "urllib.parse": "parse_qs quote_plus unquote urlencode urljoin urlparse",
    "uuid": "UUID uuid4",
    "zoneinfo": "ZoneInfo",
}
_HOMES = {name: module for module, names in _WELL_KNOWN.items() for name in names.split()}
_ACTS_ON_IMPORT = {"antigravity", "idlelib", "this", "turtledemo"}
_TIMEOUT_SECONDS = 30

# Prints the modules that dotted names need, and fails if one does not exist. It runs in an
# isolated interpreter, where no skill can stand in for a standard module.
_RESOLVE = """
import importlib, inspect, sys
for use in sys.argv[2:]:
    dotted = use.removesuffix("()")
    path = sys.argv[1]
    found = importlib.import_module(path)
    print(path)
    for part in dotted.split("."):
        path += "." + part
        if inspect.ismodule(found) and not hasattr(found, part):
            importlib.import_module(path)
        found = getattr(found, part)
        if inspect.ismodule(found) and found.__name__ == path:
            print(path)
        # `date.today` is asked of the class, but `date.year` of some variable.
        assert not inspect.isdatadescriptor(found)
    assert not (use.endswith("()") and inspect.ismethoddescriptor(found))
"""
_MEMBERS = "import pkgutil, sys; print(*dir(pkgutil.resolve_name(sys.argv[1])))"


@dataclass(frozen=True)
class NameUse:
    """One occurrence of a name."""

    attributes: tuple[str, ...]
    arguments: int | None
    """How many it is called with; None if it is not called."""
    awaited: bool
    as_type: bool

    def spelt(self, *start: str) -> str:
        """As a dotted name, with `()` if it is called without arguments."""
        return ".".join((*start, *self.attributes)) + ("()" if self.arguments == 0 else "")


def standard_import(name: str, uses: list[NameUse], host: Path | None) -> list[str]:
    """Return the statements that make all these uses work, or none. `host` is the Python to ask."""
    python = (host and shutil.which(str(host.absolute()))) or sys.executable
    is_module = name in sys.stdlib_module_names and name not in _ACTS_ON_IMPORT
    if is_module and all(use.attributes and "__main__" not in use.attributes for use in uses):
        needed = _ask(python, _RESOLVE, name, *(use.spelt() for use in uses))
        deepest = [m for m in needed if not any(other.startswith(f"{m}.") for other in needed)]
        if deepest:
            return [f"import {module}" for module in sorted(deepest)]
    homes = {_home(name, use) for use in uses}
    home = homes.pop() if len(homes) == 1 else None
    if home and _ask(python, _RESOLVE, home, *(use.spelt(name) for use in uses)):
        return [f"from {home} import {name}"]
    return []


def _home(name: str, use: NameUse) -> str | None:
    if use.awaited and not use.attributes:
        return "asyncio" if name == "sleep" else None
    if name == "time" and use.arguments == 0 and not use.attributes:
        return "time"
    # A bare `date` or `mean` is far more often a variable that was never set.
    bare = not use.attributes and use.arguments is None and not use.as_type
    return None if bare and name.islower() and name != "pi" else _HOMES.get(name)


def members(dotted: str) -> set[str]:
    """Return the attributes of a standard module or class; none if there is no such thing."""
    return _ask(sys.executable, _MEMBERS, dotted) if _is_harmless(dotted) else set()


def lacks(module: str, uses: list[str]) -> bool:
    """Whether this is a standard module in which one of these dotted names does not exist."""
    harmless = uses and all(_is_harmless(f"{module}.{use}".removesuffix("()")) for use in uses)
    return bool(harmless) and not _ask(sys.executable, _RESOLVE, module, *uses)


def _is_harmless(dotted: str) -> bool:
    parts = dotted.split(".")
    return parts[0] in sys.stdlib_module_names - _ACTS_ON_IMPORT and "__main__" not in parts


def _ask(python: str, script: str, *arguments: str) -> set[str]:
    command = [python, "-I", "-S", "-c", script, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=_TIMEOUT_SECONDS)
    return set() if done.returncode else set(done.stdout.split())
