"""Find the modules that a script expects beside it, and that are not there.

`import tables` may mean a lost file or a package that has yet to be installed, and only the first
is the skill's fault.
"""

import ast
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from selffix.core.errors import UsageError
from selffix.core.interpreter import inspect_python
from selffix.core.regexes import regex
from selffix.core.settings import Settings
from selffix.skills.outline import Problem, Severity
from selffix.skills.python.source import tree_of

_LOCAL = regex(
    r"_\w+|scripts|lib|src|core|shared|config|constants|settings|models|paths|base"
    r"|(?:\w+_)?(?:utils?|helpers?|common|lib|core|config|paths|client)"
)
# Skills seldom trouble to ask for these, or do so under another name.
_POPULAR = """aiohttp anthropic attr Bio boto3 bs4 click Crypto cv2 dateutil defusedxml django docx
dotenv faiss fastapi feedparser fitz flask gi git google googleapiclient httpx imageio jinja2
jsonschema jwt lxml magic markdown matplotlib mcp mpl_toolkits networkx numpy odf openai openpyxl
OpenSSL pandas pdf2image pdfplumber PIL pkg_resources playwright plotly polars pptx psutil psycopg2
pyarrow pydantic pypdf PyPDF2 pytest pytz reportlab requests rich scipy seaborn selenium serial
setuptools skimage sklearn slugify sqlalchemy statsmodels sympy tabulate tensorflow toml tomli torch
tqdm transformers typer typing_extensions urllib3 win32com yaml"""


class _Modules(NamedTuple):
    """The modules and packages of a folder, without extensions."""

    paths: set[str]
    endings: set[str]
    """How each could be imported, were the right folder on the path."""

    def holds(self, folder: PurePosixPath, module: str) -> bool:
        return str(folder / module.replace(".", "/")) in self.paths


def missing(
    file: str, text: str, files: Sequence[str], told: str, settings: Settings
) -> Iterator[Problem]:
    """Yield a problem for each import of the script that nothing would satisfy."""
    modules, above = _modules(tuple(files)), PurePosixPath(file).parents
    told = "\n".join([told, *re.findall(r"(?m)^#.*|\binstall .*", text)])
    sets_path = "sys.path" in text or "PYTHONPATH" in told
    for line, level, module in _imports(text):
        homes, top = above[level - 1 : level] if level else above, module.partition(".")[0]
        if not homes or any(modules.holds(home, module) for home in homes):
            continue
        if not level and (_is_package(top, settings) or (sets_path and module in modules.endings)):
            continue
        is_own = level or modules.holds(above[0], top) or re.search(rf"\b{top}\.py\b", told)
        if severity := "fault" if is_own else _by_its_name(top, told):
            message = f"it imports `{'.' * level}{module}`, which is not in the skill"
            message += ", nor installed" * (severity == "warning")
            yield Problem(line=line, code="missing-module", message=message, severity=severity)


def _by_its_name(name: str, told: str) -> Severity | None:
    """None for a package that the skill asks for."""
    named = rf"(?<![\w/.]){name.replace('_', '[-_.]?')}\b"
    if _LOCAL.fullmatch(name):
        return None if re.search(rf"(?im)(?:install .*{named}|^{named}[<=>~])", told) else "fault"
    return None if re.search(f"(?i){named}", told) else "warning"


def _imports(text: str) -> Iterator[tuple[int, int, str]]:
    """Not those under `try` or `if`, which may be optional."""
    tree = tree_of(text)
    waiting = list(tree.body) if tree else []
    for statement in waiting:
        if isinstance(statement, ast.FunctionDef):
            waiting += statement.body
        elif isinstance(statement, ast.Import):
            yield from ((statement.lineno, 0, alias.name) for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom) and statement.module:
            yield statement.lineno, statement.level, statement.module


@lru_cache(maxsize=2)  # Every script of a folder asks it of the same names.
def _modules(files: tuple[str, ...]) -> _Modules:
    code = [PurePosixPath(file) for file in files if file.endswith((".py", ".so", ".pyd"))]
    paths = {it.with_name(it.name.partition(".")[0] or it.name) for it in code}
    paths |= {folder for it in code for folder in it.parents}
    endings = {".".join(it.parts[start:]) for it in paths for start in range(len(it.parts))}
    return _Modules(set(map(str, paths)), endings)


def _is_package(name: str, settings: Settings) -> bool:
    if name in sys.stdlib_module_names or name in f"__main__ {_POPULAR}".split():
        return True
    installed = _installed(settings.host_python or shutil.which("python3") or sys.executable)
    return name in installed or find_spec(name) is not None


@cache
def _installed(python: Path | str) -> set[str]:
    with suppress(UsageError):  # The sandbox reports it, and `scan` needs no sandbox.
        found = inspect_python(Path(python))
        folders = (*found.packages, *filter(None, [found.user_site]))
        return {path.name.partition(".")[0] for folder in folders for path in folder.iterdir()}
    return set()
