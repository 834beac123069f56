import pytest

from selffix.core.records.incidents import Incident
from selffix.detect.diagnose.grouping import merge, summarise
from tests.detect.diagnose.bench import Bench, events_of
from tests.support import CASES

ASK, GUARD = "org-skill-ask.org", "org-skill-guard.org"
SYMBOL = "OPENCORTEX.SKILLS.ORG-SKILL-ASK::CHECK-RATE-LIMIT"
ENGAGED = "PERCEIVE: EVENT (USER-INPUT)\nSYSTEM 1: Engaging skill 'asker'\n\n"
REJECTED = "SYSTEM 2: REJECTED by skill 'skill-guard'. Logic violation detected.\n"
INTERCEPTED = "DETERMINISTIC: Intercepted by skill 'skill-guard'\n"
UNREADABLE = "READER ERROR in skill 'org-skill-guard': end of file on #<STREAM {1004}>\n"


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path)
    for file, name in {ASK: "asker", GUARD: "skill-guard"}.items():
        bench.write({file: f"#+begin_src lisp\n(defskill :{name} :priority 1)\n#+end_src\n"})
    return bench


@pytest.fixture
def read(bench):
    return lambda log, **settings: bench.incidents_in(log, host="org-agent", **settings)


def outline(incidents):
    return [(it.file, it.kind, it.count, it.repairable) for it in incidents]


@pytest.mark.parametrize(
    ("era", "syntax", "load", "unrepairable"),
    [
        (
            "march",
            "eof noend quote readeval",
            "depq notext pkg undeftop wrongkeys",
            [(None, "runtime", 3, False), ("org-skill-reject.org", "rejection", 1, False)],
        ),
        (
            "may",
            "eof extra noend quote readeval",
            "notext pkg undeftop wrongkeys",
            [(None, "rejection", 1, False)],
        ),
    ],
)
def test_the_real_logs(era, syntax, load, unrepairable):
    folder = CASES / "hosts" / f"org-agent-{era}"
    incidents = summarise(events_of(folder / "skills", "org-agent", folder / "host.log")).incidents
    stems = {"syntax": syntax, "load": load, "runtime": "undefbody"}
    wanted = [(f"org-skill-{s}.org", k, 1, True) for k in stems for s in stems[k].split()]
    assert sorted(outline(it for it in incidents if it.repairable)) == sorted(wanted)
    assert outline(it for it in incidents if not it.repairable) == unrepairable


@pytest.mark.parametrize("case", [str, str.lower, str.upper])
@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ("LOADER ERROR in skill 'org-skill-ask': Syntax Error: illegal sharp macro", "syntax"),
        ("LOADER ERROR in skill 'org-skill-ask': Syntax Error: Package X does not exist.", "load"),
        ("LOADER WARNING in 'org-skill-ask': unmatched close parenthesis", "syntax"),
        (f"LOADER WARNING in 'org-skill-ask': The variable {SYMBOL} is unbound.", "load"),
        ("LOADER ERROR in skill 'org-skill-ask': no file /opt/selffix/data", "load"),
        ("LOADER WARNING: Skill 'org-skill-ask' failed to load.", "load"),
        ("KERNEL: Timing out skill org-skill-ask...", "load"),
        ("HARNESS: Timing out skill org-skill-ask...", "load"),
        ("BOOT FAILURE: Mandatory skill 'org-skill-ask' failed.", "load"),
        ("Syntax error in org-skill-ask.org", "syntax"),
        ("SYSTEM 1: skill 'asker' hallucinated a tool", "bad-output"),
        ("ERROR: skill 'asker' gave up", "runtime"),
        (
            f"SYSTEM ERROR: The value NIL is not of type NUMBER when binding {SYMBOL[:-11]}",
            "runtime",
        ),
    ],
)
def test_a_line_that_names_a_skill_blames_it(read, line, kind, case):
    log = f"PERCEIVE: EVENT (USER-INPUT)\n{case(line)}\n"
    assert outline(read(log)) == [(ASK, kind, 1, True)]


CRASHES = [
    "SYSTEM ERROR (inject-stimulus): {}",
    "SYSTEM ERROR: {}",
    "ASYNC ERROR: {}",
    "ASYNC SYSTEM ERROR: {}",
    "PIPELINE CRASH: {} - Initiating Micro-Rollback.",
    "METABOLISM CRASH [HEARTBEAT]: {}",
    "FATAL LISP ERROR: {}\nBacktrace for: #<THREAD>\n0: (ERROR X)\n1: (SB-IMPL::RUN)",
    "┌────┐\n│  ERROR: UNDEFINED-FUNCTION\n│  Details: {}\n└────┘",
    "ERROR: UNDEFINED-FUNCTION\nDetails: {}",
]


@pytest.mark.parametrize("crash", CRASHES)
def test_a_crash_blames_the_skill_whose_symbol_it_names(read, crash):
    [it] = read(crash.format(f"The function\n     {SYMBOL}\n     is undefined."))
    assert (it.file, it.kind, it.repairable) == (ASK, "runtime", True)
    assert it.message == f"The function {SYMBOL} is undefined."


@pytest.mark.parametrize("crash", CRASHES)
def test_a_crash_inside_the_host_blames_no_skill(read, crash):
    log = ENGAGED + crash.format("The variable ORG-AGENT::*SKILL-ASK* is unbound.")
    assert outline(read(log)) == [(None, "runtime", 1, False)]


def test_two_undefined_functions_are_two_faults(bench, read):
    bench.write({"org-skill-s3.org": "#+begin_src lisp\n(defskill :s3)\n#+end_src\n"})
    line = "SYSTEM ERROR: The function ORG-AGENT.SKILLS.ORG-SKILL-S3::{} is undefined.\n"
    assert [it.count for it in read("".join(map(line.format, ["GET", "PUT", "GET"])))] == [2, 1]


def test_a_warning_that_repeats_a_loader_error_adds_nothing(read):
    log = UNREADABLE + " LOADER WARNING: Skill 'org-skill-guard' failed to load.\n"
    assert outline(read(log)) == [(GUARD, "syntax", 1, True)]


@pytest.mark.parametrize(
    "log",
    [
        "SYSTEM RECOVERY: Stimulus dropped to prevent kernel panic.",
        "CRITICAL ERROR: Initiating Micro-Rollback.\nMEMORY ERROR - Snapshot 0 not found.",
        "DISPATCH ERROR: No actuator for NIL\nACT ERROR: No actuator registered for ':SYSTEM'",
        "SYSTEM 1: Backend OPENAI failed. Falling back...",
        "PROBABILISTIC: Backend GROQ failed: Error 400, request rejected",
        "GATEWAY [Telegram] ERROR: connection refused",
        "ACTUATOR [System] - Skill org-skill-ask hot-reloaded.",
        "; caught ERROR:\n;   The LET binding spec (A 1 2) is malformed.",
        "SYSTEM ERROR: cannot evaluate (progn :selffix (load-skill-from-org x))",
        f'ACTUATOR [System] - Evaluating: (progn "selffix" (error "x"))\n{INTERCEPTED}',
        'SYSTEM 1 Suggestion: (:text "an ERROR in skill-guard was REJECTED")',
        f'SYSTEM 1 Suggestion: (:text "I saw \\"this\\" :)\n\n{UNREADABLE}{REJECTED}")',
        f"SYSTEM 1 Suggestion: Your log says\n\n{UNREADABLE}\nwhich is a syntax error.",
        f"SYSTEM 1 Suggestion: Your log says\n```\n{REJECTED}```",
    ],
)
def test_lines_that_are_no_incident(read, log):
    assert read(ENGAGED + log) == []


@pytest.mark.parametrize(
    ("reply", "then", "kind"),
    [
        ('(:text "one\ntwo")', REJECTED, "rejection"),
        ('(:text "no bracket"', REJECTED, "rejection"),
        ("Sure!", REJECTED, "rejection"),
        ('(:text "cut sh', "SYSTEM 1 ERROR: Could not parse response as Lisp plist.", "bad-output"),
        ("Sure!", "SYSTEM 1 ERROR: Invalid output format from LLM.", "bad-output"),
    ],
)
def test_what_follows_a_reply_is_read_and_quotes_it(read, reply, then, kind):
    [it] = read(f"{ENGAGED}SYSTEM 1 Suggestion: {reply}\n\n{then}")
    assert (it.file, it.kind, it.summary) == (ASK, kind, then.strip())
    assert reply in it.evidence[0]


@pytest.mark.parametrize(
    "refusal",
    [
        REJECTED,
        REJECTED.lower(),
        INTERCEPTED * 4,
        f"SECURITY VIOLATION: unauthorized command\n{INTERCEPTED}" * 4,
        f"SYSTEM 2 [GLOBAL]: Action blocked.\n{REJECTED}",
        "GATE [Decide]: no action\n",
        "ACT BLOCKED: shell\n",
        "POLICY VIOLATION: no reason given\n",
    ],
)
def test_a_refusal_blames_the_proposer_once_it_keeps_happening(read, refusal):
    assert outline(read((ENGAGED + refusal) * 2)) == [(ASK, "rejection", 2, False)]
    assert outline(read((ENGAGED + refusal) * 3)) == [(ASK, "rejection", 3, True)]
    assert read(ENGAGED + refusal, pain={"rejections": 1})[0].repairable


def test_refusals_add_up_across_readings(bench):
    known, seen = None, []
    for event in bench.events_in((ENGAGED + REJECTED) * 3, host="org-agent"):
        known = Incident.model_validate_json(merge(known, event.incident).model_dump_json())
        seen.append((known.repairable, bool(known.advice)))
    assert seen == [(False, True), (False, True), (True, False)]


def test_with_no_proposer_the_gate_is_not_blamed(read):
    [it] = read(ENGAGED + "GATE [Perceive]: EVENT (USER-INPUT)\n" + INTERCEPTED * 20)
    assert outline([it]) == [(None, "rejection", 5, False)]
    assert "which skill proposed" in it.advice


@pytest.mark.parametrize(
    ("log", "wanted"),
    [
        ("HARNESS: Jailing skill 'org-skill-ask' in package X", ("loaded", ASK)),
        ("LOADER: Evaluating code for 'org-skill-ask' in package X", ("loaded", ASK)),
        ("LOADER: Loading .lisp skill 'org-skill-ask' in package X", ("loaded", ASK)),
        ("DISPATCH: Target X\n LOADER: Boot Complete. [Ready: 2] [Failed: 0]", ("started", None)),
        ("SYSTEM 2: Verified (Implicitly safe for skill 'asker').", ("success", ASK)),
        (
            f"{ENGAGED}SYSTEM 2: Verified by skill 'skill-guard'.\n"
            "SYSTEM 2: Verified by skill 'asker'.",
            ("success", ASK),
        ),
    ],
)
def test_activity(bench, log, wanted):
    [event] = bench.events_in(log, host="org-agent")
    assert (event.kind, event.entry and event.entry.file) == wanted


@pytest.mark.parametrize("envelope", ["Mar  1 10:00:00 box sbcl[7]: {}\n", "agent-1  | {}\r\n"])
@pytest.mark.parametrize("era", ["march", "may"])
def test_a_journal_or_container_changes_nothing(tmp_path, era, envelope):
    folder = CASES / "hosts" / f"org-agent-{era}"
    lines = (folder / "host.log").read_text().splitlines()
    (tmp_path / "wrapped.log").write_text("".join(map(envelope.format, lines)))
    plain, wrapped = (
        [
            (it.id, it.count)
            for it in summarise(events_of(folder / "skills", "org-agent", log)).incidents
        ]
        for log in (folder / "host.log", tmp_path / "wrapped.log")
    )
    assert wrapped == plain


def test_a_tangled_copy_does_not_hide_its_org_file(bench, read):
    bench.write({"org-skill-ask.lisp": "(defskill :asker :priority 1)\n"})
    log = f"LOADER WARNING in 'org-skill-ask': end of file\n{ENGAGED}{REJECTED}"
    assert [it.file for it in read(log)] == [ASK, ASK]
