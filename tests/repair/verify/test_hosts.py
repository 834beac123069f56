from selffix.core.records.verdicts import Snapshot
from selffix.core.settings import Settings
from tests.repair.verify.support import CASES, SEARCHING, case_subject, check, verified

APP = "divide/divide.py"


def test_an_appdaemon_app_loads_only_with_the_hosts_python(appdaemon_python):
    broken, good = (
        (CASES / "hosts" / f"appdaemon-{run}" / "skills" / APP).read_text()
        for run in ("syntax", "good")
    )
    snapshot = Snapshot(file=APP, files={APP: broken})
    without = verified(snapshot, good)
    assert (without.verdict, without.proof) == ("pass", "parsed")
    assert "--host-python" in check(without, "load").detail
    settings = SEARCHING.but(host_python=appdaemon_python)
    assert verified(snapshot, good, settings).proof == "loads"


def test_docker_tells_a_right_fix_from_one_that_exhausts_memory(default_image):
    settings = Settings(sandbox="docker", image=default_image, limits={"memory_mb": 128})
    case = CASES / "repair/bin_collection"
    snapshot = case_subject(case, "skills")
    right = (case / "fixed" / snapshot.file).read_text()
    greedy = (CASES / "gate/bin_collection-runaway_memory/new" / snapshot.file).read_text()
    assert verified(snapshot, right, settings).proof == "reproduced"
    verdict = verified(snapshot, greedy, settings)
    assert verdict.verdict == "reject"
    assert "out of memory" in verdict.findings[0].message
