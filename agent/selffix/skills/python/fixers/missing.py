"""A name that a module, a class or a function does not have: it was renamed, or is misspelt."""

import ast
import re
from collections.abc import Callable, Iterator

from selffix.core.records.drafts import Case, Draft
from selffix.skills.format import mended
from selffix.skills.python.fixers import misspelt, renamed
from selffix.skills.python.source import tree_of
from selffix.skills.python.syntax import syntax_problems
from selffix.skills.python.version import Version

_Mender = Callable[[Case, ast.Module, str, str], renamed.Fix]
"""From the owner and the name that it lacks, to the mended text and an explanation."""

_OWNER, _NAME = r"'(?P<owner>[\w.]+)'", r"'(?P<name>\w+)'"
_OF_MODULES = (renamed.member, misspelt.member)
_OF_OBJECTS = (renamed.method, misspelt.attribute)
_MENDERS: dict[str, tuple[_Mender, ...]] = {
    f"module {_OWNER} has no attribute {_NAME}": _OF_MODULES,
    f"cannot import name {_NAME} from {_OWNER}": _OF_MODULES,
    f"{_OWNER} object has no attribute {_NAME}": _OF_OBJECTS,
    f"type object {_OWNER} has no attribute {_NAME}": _OF_OBJECTS,
    f"No module named (?P<owner>){_NAME}": (renamed.module, misspelt.module),
    rf"(?P<owner>[\w.]+)\(\) got an unexpected keyword argument {_NAME}": (misspelt.keyword,),
}


def mend_missing_name(case: Case, version: Version | None) -> Iterator[Draft]:
    """Yield a draft that replaces the name which the incident says is missing."""
    message = case.incident.message or case.incident.summary
    tree = tree_of(case.original)
    for pattern, menders in _MENDERS.items():
        if tree and (said := re.search(pattern, message)):
            for mender in menders:
                fix = mender(case, tree, said["owner"], said["name"])
                if fix and fix[0] != case.original and not syntax_problems(fix[0], version):
                    yield mended(case, *fix)
                    return
