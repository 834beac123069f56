from tests.support import ROOT

CHECKS = ["skills", "state", "logs", "reload", "sandbox", "model", "health"]


def test_warnings_alone_do_not_fail(site):
    result = site.run("doctor", f"--skills={ROOT}/skills/python/skills", f"--log={ROOT}/logs/*.log")

    lines = [line.split()[:2] for line in result.out.splitlines()]
    assert result.code == 0
    assert ["ok", "sandbox"] in lines
    assert ["warning", "model"] in lines


def test_one_failure_hides_no_other_check(site):
    site.skills.rmdir()
    site.configure(log=[])
    result = site.run("doctor", "--json")

    printed = result.json
    statuses = {check["name"]: check["status"] for check in printed["checks"]}
    assert (result.code, printed["ok"]) == (3, False)
    assert list(statuses) == CHECKS
    assert [name for name in CHECKS if statuses[name] == "failed"] == ["skills", "logs"]
