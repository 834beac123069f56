"""Tell what log records mean for the skills, and group the failures into incidents.

Start at `diagnoser`, which turns records into events. `blame`, `failures` and `locate` tie a
failure to a skill file, `fingerprint` gives it an id, and `grouping` merges those with one id.
"""

from selffix.core.records.incidents import Diagnosis
from selffix.detect.diagnose.diagnoser import Diagnoser
from selffix.detect.diagnose.excerpt import diagnose_excerpt
from selffix.detect.diagnose.failures import failure_in
from selffix.detect.diagnose.grouping import impact, merge, summarise

__all__ = [
    "Diagnoser",
    "Diagnosis",
    "diagnose_excerpt",
    "failure_in",
    "impact",
    "merge",
    "summarise",
]
