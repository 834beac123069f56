"""What the standard library has renamed or removed, and what does the same today."""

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
