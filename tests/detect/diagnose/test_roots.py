import pytest

from selffix.detect.diagnose.failures import failure_in
from tests.detect.diagnose.bench import printed

LOST = "ImportError: cannot import name 'fetch' from 'shared' (/srv/skills/shared.py)"
IMPORT = "from shared import fetch"


def outline(incidents):
    return [(it.file, it.affected, it.count) for it in incidents]


def loading(skill):
    return f"/srv/skills/{skill}.py", "<module>", IMPORT


@pytest.mark.parametrize(
    "traceback",
    [
        lambda skill: printed(
            (f"/srv/skills/{skill}.py", "handle", "fetch()"),
            ("/srv/skills/shared.py", "fetch", "1 / 0"),
        ),
        lambda skill: printed(
            loading(skill),
            error='  File "/srv/skills/shared.py", line 1\n    def f(\nSyntaxError: invalid syntax',
        ),
        lambda skill: printed(loading(skill), error=LOST),
        lambda skill: f"failed to load skill {skill}: {LOST}",
    ],
    ids=["runtime", "syntax", "lost name", "lost name in words"],
)
def test_skills_that_fail_through_a_shared_module_make_one_incident(bench, traceback):
    bench.write({"shared.py": "", "a.py": IMPORT, "b.py": IMPORT})
    incidents = bench.incidents(traceback("a"), traceback("b"))
    assert outline(incidents) == [("shared.py", ("a.py", "b.py"), 2)]


def test_a_name_that_only_one_skill_asks_for_is_its_own_slip(bench):
    bench.write({"shared.py": "", "a.py": IMPORT, "b.py": "import shared"})
    assert outline(bench.incidents(printed(loading("a"), error=LOST))) == [("a.py", ("a.py",), 1)]


def test_a_lisp_skill_that_misses_its_dependency_is_not_to_blame(bench):
    block = "#+begin_src lisp\n{}\n#+end_src\n"
    user = "#+DEPENDS_ON: base\n" + block.format("(ask)")
    bench.write({"base.org": block.format("(defun ask () 1)\n(")})
    bench.write(dict.fromkeys(["one.org", "two.org", "own.org"], user))
    log = """READER ERROR in skill 'base': end of file on #<STREAM {1004}>
LOADER ERROR in skill 'one': Package ORG-AGENT.SKILLS.BASE does not exist.
LOADER ERROR in skill 'two': The function ORG-AGENT.SKILLS.TWO::ASK is undefined.
LOADER ERROR in skill 'own': The variable LIMTI is unbound.
"""
    assert outline(bench.incidents_in(log, host="org-agent")) == [
        ("base.org", ("base.org", "one.org", "two.org"), 3),
        ("own.org", ("own.org",), 1),
    ]


@pytest.mark.parametrize(
    ("other_call", "blamed"),
    [("fetch(2)", "shared.py"), ("fetch(2, 3)", "a.py"), ("fetch(*pair)", "a.py")],
)
def test_a_signature_is_to_blame_only_if_it_fits_several_callers_no_more(bench, other_call, blamed):
    files = {
        "shared.py": "def fetch(x, y, *, z=1): pass",
        "a.py": "import shared\nshared.fetch(1)",
        "b.py": f"{IMPORT}\n{other_call}",
    }
    bench.write(files)
    error = "TypeError: fetch() missing 1 required positional argument: 'y'"
    text = printed(("/srv/skills/a.py", "handle", "shared.fetch(1)"), error=error)
    [incident] = bench.incidents(text)
    assert (incident.file, incident.affected) == (blamed, ("a.py",))
    assert incident.id == failure_in(text, files).id
