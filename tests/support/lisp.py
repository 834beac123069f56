"""Small Org skills, and incidents as the Lisp host's log gives them."""

from selffix.core.records.incidents import Incident
from selffix.core.records.verdicts import Snapshot
from tests.support import ROOT

EXAMPLE = ROOT / "skills/org-agent"
LAMPS = (EXAMPLE / "skills/org-skill-lamps.org").read_text()
REFINED = LAMPS.replace("(:brightness 40)", "(:percent 40)")
FILE = "org-skill-a.org"
REGISTERS = "(defskill :skill-a :trigger (lambda (context) context))"


def org(code, registers=REGISTERS, header="#+TITLE: A"):
    return f"{header}\n#+begin_src lisp\n{code}\n{registers}\n#+end_src\n"


def logged(kind, message, file=FILE, **fields):
    usual = {"id": "1", "skill": "a", "count": 1, "repairable": True, "summary": message}
    return Incident(file=file, kind=kind, message=message, **usual | fields)


def skill(text, incident=None, others=None, **fields):
    return Snapshot(file=FILE, files={FILE: text} | (others or {}), incident=incident, **fields)
