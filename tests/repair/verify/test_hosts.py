from selffix.core.records.verdicts import Subject
from selffix.core.settings import Settings
from tests.repair.verify.support import CASES, case_subject, check, verified

APP = "divide/divide.py"


def test_an_appdaemon_app_loads_only_with_the_hosts_python(appdaemon_python):
    broken, good = (
        (CASES / "hosts" / f"appdaemon-{run}" / "skills" / APP).read_text()
        for run in ("syntax", "good")
    )
    subject = Subject(file=APP, files={APP: broken})
    without = verified(subject, good)
    assert (without.verdict, without.proof) == ("pass", "parsed")
    assert "--host-python" in check(without, "load").detail
    settings = Settings(sandbox="bubblewrap", host_python=appdaemon_python)
    assert verified(subject, good, settings).proof == "loads"


def test_docker_tells_a_right_fix_from_one_that_exhausts_memory(default_image):
    settings = Settings(sandbox="docker", image=default_image, limits={"memory_mb": 128})
    case = CASES / "repair/bin_collection"
    subject = case_subject(case, "skills")
    right = (case / "fixed" / subject.file).read_text()
    greedy = (CASES / "gate/bin_collection-runaway_memory/new" / subject.file).read_text()
    assert verified(subject, right, settings).proof == "reproduced"
    verdict = verified(subject, greedy, settings)
    assert verdict.verdict == "reject"
    assert "out of memory" in verdict.findings[0].message
