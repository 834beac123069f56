"""Tell what log records mean for the skills, and group the failures into incidents."""

from selffix.diagnose.diagnoser import Diagnoser
from selffix.diagnose.excerpt import diagnose_excerpt
from selffix.diagnose.failures import failure_in
from selffix.diagnose.grouping import impact, merge, summarise
from selffix.records.incidents import Diagnosis

__all__ = [
    "Diagnoser",
    "Diagnosis",
    "diagnose_excerpt",
    "failure_in",
    "impact",
    "merge",
    "summarise",
]
