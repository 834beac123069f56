"""A draft that guesses at a name or an option is no `pass`, whoever wrote it."""

import pytest

from selffix.core.records.drafts import Draft
from selffix.core.records.verdicts import Options, Snapshot
from selffix.core.settings import Settings
from selffix.repair.gate.rules import judge
from selffix.repair.snapshot import snapshot_of
from selffix.skills.catalog import Catalog
from tests.repair.gate.drafts import FAILURE, edited, ruling

NAME, OPTION = {"caution no-guessed-name"}, {"caution no-guessed-option"}


def failure(message, line, file="orders.py"):
    return FAILURE.but(message=message, line=line, file=file, inputs=(), error_type="KeyError")


@pytest.mark.parametrize("source", ["mechanical", "model", "person"])
@pytest.mark.parametrize(
    ("missing", "was", "now", "found"),
    [
        ("altitude", "altitude", "latitude", NAME),
        ("altitude", "altitude", "latitude  # not altitude", NAME),
        ("altitude", "altitude", "(altitude := latitude)", NAME),
        ("min_x", "min_x", "max_x", NAME),
        ("x1", "box.x1", "box.x2", NAME),
        ("username", 'box["username"]', 'box["surname"]', NAME),
        ("username", 'box["username"]', 'box.get("username", box["surname"])', NAME),
        ("group_id", "group_id", "user_id", NAME),
        ("latitdue", "latitdue", "box", NAME),
        ("latitdue", "latitdue", "latitude", set()),
        ("minuets", "minuets", "minutes", set()),
        ("temp", 'box["temp"]', 'box["temperature"]', set()),
        ("xrange", "xrange(3)", "range(3)", set()),
        ("get_level", "box.get_level()", "box.read_level()", set()),
        ("max_x", 'box["max_x"]', 'box.get("max_x", 0)', set()),
    ],
)
def test_a_near_name_that_means_something_else(source, missing, was, now, found):
    old = f"def f(latitude, max_x, minutes, user_id, box):\n    return user_id + {was}\n"
    incident = failure(f"'{missing}' is missing", 2)
    assert ruling(old, edited(old, was, now), incident=incident, source=source) == found


@pytest.mark.parametrize(("typed", "found"), [("min-level", NAME), ("max-levle", set())])
def test_a_near_lisp_symbol(typed, found):
    old = f"(defun f (max-level) (+ 1 {typed}))\n"
    incident = failure(f"The variable {typed.upper()} is unbound.", None, "a.lisp")
    assert ruling(old, edited(old, typed, "max-level"), "a.lisp", incident) == found


APP = """import os
class Heating:
    def initialize(self):
        self.heater = self.args["heater"]
        self.minimum = self.args["min_temp"]
        print(self.minimum, os.environ["HOME"])
"""
READ = 'self.minimum = self.args["min_temp"]'
SET = Options(owner="shed", holder="args", names=("heater", "frost_temp", "max_temp"))


def findings(lines, *options, message="'min_temp'", old=APP, was=READ):
    incident = failure(message, 5)
    snapshot = Snapshot(
        file="orders.py", files={"orders.py": old}, incident=incident, options=options
    )
    content = edited(old, was, lines.replace("\n", "\n        "))
    found = judge(snapshot, Draft(file="orders.py", content=content, source="person"), Settings())
    return {f"{finding.severity} {finding.rule}" for finding in found}


DEFAULTS = [
    'self.minimum = self.args.get("min_temp", 7)',
    'self.minimum = self.args.get("min_temp") or 7',
    'self.minimum = self.args.setdefault("min_temp", 7)',
    'self.minimum = self.args["min_temp"] if "min_temp" in self.args else 7',
    f"try:\n    {READ}\nexcept KeyError:\n    self.minimum = 7",
    f'if "min_temp" in self.args:\n    {READ}\nelse:\n    self.minimum = 7',
    f'if "min_temp" not in self.args:\n    self.args["min_temp"] = 7\n{READ}',
    'self.minimum = self.args.get("min_temp")\nif self.minimum is None:\n    self.minimum = 7',
    'given = self.args\nself.minimum = given.get("min_temp", 7)',
    'self.minimum = {"min_temp": 7, **self.args}["min_temp"]',
    'self.minimum = os.environ.get("MIN_TEMP", "7")',
    'self.minimum = os.getenv("MIN_TEMP", default="7")',
    'self.minimum = (self.config or {}).get("min_temp", 7)',
    'self.minimum = self.settings.get("min_temp", 7)',
    'self.minimum = getattr(self.bot_config, "MIN_TEMP", 7)',
]


@pytest.mark.parametrize("message", ["'min_temp'", "'NoneType' object is not subscriptable"])
@pytest.mark.parametrize("lines", DEFAULTS)
def test_an_invented_default(lines, message):
    assert findings(lines, message=message) == findings(lines, SET, message=message) == OPTION


@pytest.mark.parametrize(
    ("lines", "found"),
    [
        ("self.minimum = 7", OPTION),
        ('self.minimum = self.args.get("min_temp")', OPTION),
        ('self.minimum = self.args["low_temp"]', OPTION),
        ('self.minimum = self.args["heater"]', OPTION),
        ('self.minimum = self.args["max_temp"]', NAME),
        ('self.minimum = self.args["frost_temp"]', set()),
        ('self.minimum = self.args.get("frost_temp", 7)', set()),
        ('self.minimum = self.args.get("min_temp", self.args["frost_temp"])', set()),
    ],
)
def test_only_an_option_that_is_set_may_take_the_place_of_a_missing_one(lines, found):
    assert findings(lines, SET) == found


def test_an_option_must_be_known_to_be_set_for_every_instance():
    moved = 'self.minimum = self.args["frost_temp"]'
    assert findings(moved) == OPTION
    assert findings(moved, SET, SET.but(owner="barn", names=("heater", "min_temp"))) == OPTION


def test_the_authors_own_default_is_no_guess():
    old = f'{APP}        print(self.args.get("min_temp", 5))\n'
    assert findings('self.minimum = self.args.get("min_temp", 5)', SET, old=old) == set()


@pytest.mark.parametrize("now", ["show(total)", "if total > 1:\n        show(total)"])
def test_a_line_that_is_mended_to_read_like_another_is_not_deleted(now):
    old = "def f(show, total):\n    show(total)\n    total += 1\n    show(totl)\n"
    incident = failure("name 'totl' is not defined", 4)
    assert ruling(old, edited(old, "show(totl)", now), incident=incident) == set()


def skill(name, body="Do it."):
    return f"---\nname: {name}\ndescription: Does a job.\n---\n{body}\n"


@pytest.mark.parametrize(
    ("host", "name", "others", "passes"),
    [
        ("agent-skills", "acme-builds", {}, True),
        ("agent-skills", "other", {"a/SKILL.md": skill("a", "Any other job.")}, True),
        ("agent-skills", "other", {"a/SKILL.md": skill("a", "Use $other first.")}, False),
        ("agent-skills", "acme-builds", {"a/notes.md": "Then acme-builds runs."}, False),
        ("agent-skills", "acme-builds", {"a/builds/SKILL.md": skill("a-builds")}, False),
        ("agent-skills", "acme-builds", {"a/SKILL.md": skill("builds")}, False),
        ("codex", "acme-builds", {}, False),
        ("codex", "Builds", {}, False),
    ],
)
def test_a_skill_takes_its_folders_name_only_if_that_breaks_nothing(
    tmp_path, host, name, others, passes
):
    for file, text in {"builds/SKILL.md": skill(name), **others}.items():
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).write_text(text)
    settings = Settings(skills=tmp_path, host=host, older_host=True)
    snapshot = snapshot_of(Catalog(settings), "builds/SKILL.md")
    found = judge(
        snapshot, Draft(file=snapshot.file, content=skill("builds"), source="model"), settings
    )
    assert {(it.rule, it.severity) for it in found} == (
        set() if passes else {("same-name", "caution")}
    )
