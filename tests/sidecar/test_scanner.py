from tests.support.site import DIVIDES, GUARDED, MENDED, TYPO, ZERO, Beats

GARBLED = MENDED.replace("if number > 100:", "if number >>>> ?? 100")


def test_a_skill_that_breaks_in_silence_is_offered_its_last_healthy_version(site):
    site.write("half.py", MENDED)
    beats = Beats(site)
    site.write("half.py", GARBLED)
    (proposal,) = beats.until(site.pending)
    offered = proposal["source"], proposal["verdict"], proposal["content"]
    assert offered == ("revert", "caution", MENDED)


def test_a_revert_is_still_offered_when_the_budget_is_spent(site, model):
    site.use(model)
    site.configure(budget={"calls_per_day": 0})
    site.write("share.py", GUARDED)
    beats = Beats(site)
    site.write("share.py", DIVIDES.replace("total / people", "1.0 * total / people / 1"))
    site.fail("share.py", "total / people", ZERO)
    assert beats.until(site.pending)[0]["content"] == GUARDED


def test_a_version_that_failed_or_has_the_failing_line_is_not_gone_back_to(site):
    site.write("share.py", DIVIDES + "\nLIMIT = 1\n")
    beats = Beats(site)
    for limit in (2, 3):
        site.write("share.py", DIVIDES + f"\nLIMIT = {limit}\n")
        site.fail("share.py", "total / people", ZERO)
        beats.beat()
    assert (site.pending(), site.incidents()[0]["state"]) == ([], "stuck")
    with beats.workspace.store.read() as tx:
        assert "LIMIT = 1" in tx.versions.last_healthy("share.py", site.read("share.py"))


def test_the_scan_and_the_log_tell_of_one_incident_also_after_a_restart(site):
    site.write("half.py", GARBLED)
    Beats(site)
    site.say("could not load skill half: invalid syntax", "ERROR")
    assert Beats(site).repairs == 0
    assert [(incident["kind"], incident["line"]) for incident in site.incidents()] == [
        ("syntax", 5)
    ]


def test_a_fault_that_has_not_hurt_costs_nothing(site):
    site.write("half.py", TYPO)
    assert (Beats(site).repairs, site.incidents()) == (0, [])
