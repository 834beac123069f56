"""What a Python file can do to the world, under whatever name it reaches for it."""

import ast
import re
from collections.abc import Iterator

from selffix.skills.outline import Capability, Fact
from selffix.skills.vocabulary import command_facts

# A dotted name has a power if it, or a module above it, matches.
_NAMES: dict[Capability, str] = {
    "process": r"subprocess|multiprocessing|pty|pexpect|sh|plumbum|webbrowser"
    r"|(?:os|posix)\.(?:system|popen|exec\w+|(?:posix_)?spawn\w*|fork\w*|kill\w*|startfile)"
    r"|asyncio\.(?:create_)?subprocess\w*",
    "shell": r"(?:os|posix)\.(?:system|popen)|subprocess\.get(?:status)?output"
    r"|asyncio\.create_subprocess_shell",
    "network": r"socket(?!\.(?:timeout|\w*error|gethostname))|socketserver|urllib[23]|httpx|aiohttp"
    r"|requests|urllib\.(?:request|urlopen)|http\.(?:client|server)|(?:ftp|smtp|imap|pop|telnet)lib"
    r"|xmlrpc|websockets?|paramiko|pycurl|boto3|paho|asyncio\.(?:open_connection|start_server)",
    "eval": r"eval|exec|compile|__import__|__builtins__|runpy|ctypes|code\.Interactive\w+"
    r"|(?:pickle|marshal|dill)\.loads?|yaml\.unsafe_load"
    r"|importlib\.(?:import_module|machinery|util\.spec_from_file_location)",
    "deletion": r"(?:os|posix)\.(?:remove|removedirs|unlink|rmdir|truncate)|shutil\.rmtree",
    "write": r"os\.(?:renames?|replace|chmod|chown|symlink|link|write|open)"
    r"|shutil\.(?:copy\w*|move)",
    "environment": r"os\.(?:environb?|getenvb?|putenv)|dotenv|keyring",
}
_METHODS: dict[str, Capability] = {
    **dict.fromkeys(("unlink", "rmdir"), "deletion"),
    **dict.fromkeys(("write_text", "write_bytes", "chmod", "symlink_to"), "write"),
    **dict.fromkeys(("__subclasses__", "__globals__"), "eval"),
}
_IMPORTERS = ("__import__", "importlib.import_module")
_POWERFUL_MODULES = ("os", "shutil", "builtins", "importlib")
_LONGEST_CHAIN = 30


class NameResolver:
    """Turns an expression into the dotted name that it stands for, following imports."""

    def __init__(self, all_nodes: list[ast.AST]) -> None:
        self.aliases = {
            node.arg if isinstance(node, ast.arg) else node.name: ""
            for node in all_nodes
            if isinstance(node, ast.arg | ast.FunctionDef | ast.ClassDef)
            and getattr(node, "name", "") not in ("eval", "exec")
        }
        self.starred: list[str] = []
        for node in all_nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self.aliases[node.id] = ""
        for node in all_nodes:
            self._learn(node)

    def _learn(self, node: ast.AST) -> None:
        match node:
            case ast.Import():
                for alias in node.names:
                    top = alias.name.partition(".")[0]
                    self.aliases[alias.asname or top] = alias.name if alias.asname else top
            case ast.ImportFrom(module=module, names=[ast.alias(name="*")]):
                self.starred.append(module or "")
            case ast.ImportFrom(module=module):
                self.aliases |= {it.asname or it.name: f"{module}.{it.name}" for it in node.names}
            case ast.Assign(targets=[ast.Name(id=name)]) if dotted := self.of(node.value):
                self.aliases[name] = dotted

    def of(self, node: ast.AST, depth: int = 0) -> str:
        """Return the dotted name; empty if the expression has none."""
        if depth > _LONGEST_CHAIN:
            return ""
        match node:
            case ast.Name(id=name):
                starred = (f"{module}.{name}" for module in self.starred)
                return self.aliases.get(name, next(filter(_capabilities_of, starred), name))
            case (
                ast.Attribute(value=owner, attr=name)
                | ast.Call(func=ast.Name(id="getattr"), args=[owner, ast.Constant(str(name)), *_])
            ):
                above = self.of(owner, depth + 1)
                return above and f"{above}.{name}".removeprefix("builtins.")
            case ast.Call(args=[ast.Constant(value=str(name)), *_]):
                return name if self.of(node.func, depth + 1) in _IMPORTERS else ""
            case ast.Subscript(slice=ast.Constant(value=str(name))):
                return name if self.of(node.value, depth + 1) == "sys.modules" else ""
        return ""


def capabilities(all_nodes: list[ast.AST], names: NameResolver) -> Iterator[Fact]:
    """Yield a fact for each capability that these nodes use or import."""
    # Of `socket.timeout`, only the whole counts; so it is with an import by a literal name.
    inner = {node.value for node in all_nodes if isinstance(node, ast.Attribute)}
    inner |= {node.func for node in all_nodes if isinstance(node, ast.Call) and names.of(node)}
    for node in all_nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from _imported(node)
        if not isinstance(node, ast.expr):
            continue
        if node not in inner and (dotted := names.of(node)):
            yield from (
                Fact("capability", node.lineno, it, dotted) for it in _capabilities_of(dotted)
            )
        if isinstance(node, ast.Attribute) and node.attr in _METHODS:
            yield Fact("capability", node.lineno, _METHODS[node.attr], node.attr)
        if isinstance(node, ast.Call):
            yield from _called(node, names)


def _capabilities_of(dotted: str) -> list[Capability]:
    return [
        capability
        for capability, name in _NAMES.items()
        if re.match(rf"(?:{name})(?:\.|$)", dotted)
    ]


def _imported(node: ast.Import | ast.ImportFrom) -> Iterator[Fact]:
    above = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
    for dotted in (above + alias.name for alias in node.names):
        yield from (
            Fact("imported-capability", node.lineno, it, dotted, mild=True)
            for it in _capabilities_of(dotted)
        )


def _called(call: ast.Call, names: NameResolver) -> Iterator[Fact]:
    callee, line = names.of(call.func), call.lineno
    keywords = {keyword.arg: keyword.value for keyword in call.keywords}
    if "process" in _capabilities_of(callee):
        if "shell" in keywords and getattr(keywords["shell"], "value", True):
            yield Fact("capability", line, "shell", "shell=True")
        yield from _command(" ".join(_strings(*call.args[:1])), line)
    elif callee == "open" or getattr(call.func, "attr", "") == "open":
        modes = _strings(*call.args, *keywords.values())
        if any(re.fullmatch(r"[wax][bt+]*|r[bt]?\+b?", mode) for mode in modes):
            yield Fact("capability", line, "write", "open")
    elif callee in ("getattr", "vars") and call.args and not names.of(call):
        module = names.of(call.args[0])
        if module in _POWERFUL_MODULES:
            yield Fact("capability", line, "eval", f"{callee}({module}, ...)")


def _command(command: str, line: int) -> Iterator[Fact]:
    if program := re.match(r"(?:\S*/)?([A-Za-z][\w.-]*)", command):
        yield Fact("reach", line, f"the program `{program[1]}`")
    yield from command_facts(command, line)


def _strings(*roots: ast.AST) -> list[str]:
    constants = (node for root in roots for node in ast.walk(root) if type(node) is ast.Constant)
    return [node.value for node in constants if isinstance(node.value, str)]
