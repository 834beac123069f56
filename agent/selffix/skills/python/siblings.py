"""Find the modules that a script expects beside it, and that are not there.

`import tables` may mean a lost file or a package that has yet to be installed, and only the first
is the skill's fault.
"""

import ast
import re
import shutil
import sys
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path, PurePosixPath

from selffix.core.errors import UsageError
from selffix.core.interpreter import inspect_python
from selffix.core.settings import Settings
from selffix.skills.outline import Problem, Severity
from selffix.skills.python.source import tree_of

_LOCAL = re.compile(
    r"_\w+|scripts|lib|src|core|shared|config|constants|settings|models|paths|base"
    r"|(?:\w+_)?(?:utils?|helpers?|common|lib|core|config|paths|client)"
)
# Popular packages that nobody installs under the name that they are imported by.
_RENAMED = """Bio Crypto OpenSSL PIL attr bs4 cv2 dateutil docx dotenv faiss fitz gi git google
googleapiclient jwt magic markdown mpl_toolkits odf pkg_resources pptx psycopg2 serial skimage
sklearn slugify win32com yaml"""
_POPULAR = """aiohttp anthropic boto3 click defusedxml django fastapi feedparser flask httpx imageio
jinja2 jsonschema lxml matplotlib mcp networkx numpy openai openpyxl pandas pdf2image pdfplumber
playwright plotly polars psutil pyarrow pydantic pypdf PyPDF2 pytest reportlab requests rich scipy
seaborn selenium setuptools sqlalchemy statsmodels sympy tabulate tensorflow toml tomli torch tqdm
transformers typer typing_extensions urllib3"""


def missing(
    file: str, text: str, files: Sequence[str], told: str, settings: Settings
) -> Iterator[Problem]:
    """Yield a problem for each import of the script that nothing would satisfy."""
    known = set(files)
    told = "\n".join([told, *re.findall(r"(?m)^#.*|\binstall .*", text)])
    for line, level, module in _imports(text):
        if severity := _how_missing(file, level, module, known, told, settings):
            where = "not in the skill" if severity == "fault" else "not in the skill, nor installed"
            message = f"it imports `{'.' * level}{module}`, which is {where}"
            yield Problem(line=line, code="missing-module", message=message, severity=severity)


def _how_missing(
    file: str, level: int, module: str, files: Set[str], told: str, settings: Settings
) -> Severity | None:
    above, top = PurePosixPath(file).parents, module.partition(".")[0]
    if level:
        is_there = level > len(above) or _exists(above[level - 1], module, files)
        return None if is_there else "fault"
    if top in sys.stdlib_module_names or top in f"__main__ {_RENAMED} {_POPULAR}".split():
        return None
    # A script may put any folder of its skill on the path, or another skill's.
    beside = PurePosixPath(file).parts[0] + "/"
    homes = {
        *above,
        *(up for it in files if it.startswith(beside) for up in PurePosixPath(it).parents),
    }
    if any(_exists(home, module, files) for home in homes) or _is_installed(top, settings):
        return None
    if re.search(rf"\b{top}\.py\b", told) or ("." in module and _exists(above[0], top, files)):
        return "fault"
    named = rf"(?<![\w/.]){top.replace('_', '[-_.]?')}\b"
    if _LOCAL.fullmatch(top):
        return None if re.search(rf"(?i)install .*{named}", told) else "fault"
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


def _exists(folder: PurePosixPath, module: str, files: Set[str]) -> bool:
    path = str(folder / module.replace(".", "/"))
    return any(
        it.startswith((f"{path}/", f"{path}.")) and it.endswith((".py", ".so", ".pyd"))
        for it in files
    )


def _is_installed(name: str, settings: Settings) -> bool:
    folders = _package_folders(settings.host_python or shutil.which("python3"))
    return any(any(it.glob(f"{name}*")) for it in folders) or find_spec(name) is not None


@cache
def _package_folders(python: Path | str | None) -> tuple[Path, ...]:
    with suppress(UsageError):  # The sandbox reports it, and `scan` needs no sandbox.
        found = inspect_python(Path(python or sys.executable))
        return (*found.packages, *filter(None, [found.user_site]))
    return ()
