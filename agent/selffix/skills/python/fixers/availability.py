"""Keep the fixers from importing what the host's version of Python lacks."""

import ast

from selffix.skills.python.recovery import recovered_tree
from selffix.skills.python.version import Version

_ADDED = {
    (3, 10): "itertools.pairwise",
    (3, 11): "datetime.UTC enum.StrEnum tomllib wsgiref.types",
    (3, 14): "annotationlib compression concurrent.interpreters string.templatelib",
}
_REMOVED = {
    (3, 12): "asynchat asyncore distutils imp smtpd",
    (3, 13): """aifc audioop cgi cgitb chunk crypt imghdr lib2to3 mailcap msilib nis nntplib
        ossaudiodev pipes sndhdr spwd sunau telnetlib uu xdrlib""",
}


def is_available(original: str, draft: str, version: Version | None) -> bool:
    """Whether that version, if it is known, can meet each import that the draft adds."""
    if version is None:
        return True
    lists = [names for since, names in _ADDED.items() if version < since]
    lists += [names for since, names in _REMOVED.items() if version >= since]
    lacking = tuple(f"{name}." for names in lists for name in names.split())
    return not any(f"{name}.".startswith(lacking) for name in _imports(draft) - _imports(original))


def _imports(text: str) -> set[str]:
    return {
        f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
        for node in ast.walk(recovered_tree(text))
        if isinstance(node, ast.Import) or (isinstance(node, ast.ImportFrom) and not node.level)
        for alias in node.names
    }
