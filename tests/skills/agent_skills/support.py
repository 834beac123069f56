from selffix.core.records.drafts import Case, Usage
from selffix.core.records.incidents import Incident
from selffix.core.settings import Settings
from selffix.skills.agent_skills.format import AgentSkillsFormat
from tests.support import ROOT

CASES = ROOT / "tests/cases"
FORMAT = AgentSkillsFormat()
FILE = "divide/SKILL.md"
FIELDS = "name: divide\ndescription: Divides two numbers.\n"
BODY = "\n# Divide\n\nAsk first.\n\n---\n\n```sh\n# no heading\n```\n\n## Rules\n\nRound down.\n"
GOOD = f"---\n{FIELDS}---\n{BODY}"


def with_fields(fields):
    return f"---\n{fields}\n---\n{BODY}"


def described(value):
    return with_fields(f"name: divide\ndescription: {value}")


def problems(text, host="agent-skills", file=FILE, **more):
    settings = Settings(host=host, **more)
    return FORMAT.parse(file, text, settings) + FORMAT.lint({file: text}, settings)[file]


def case_of(text, file=FILE, line=None):
    incident = Incident(
        id="1", skill="a", file=file, kind="syntax", summary="", count=1, repairable=True, line=line
    )
    return Case(file=file, files={file: text}, incident=incident, allowance=Usage())
