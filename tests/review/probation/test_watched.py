"""A fix heals only if the watched function is seen to do its work, on a host that logs nothing."""

import pytest

from tests.support.site import Beats

GIVES = """
import logging
USUAL = 20
def handle(reply):
    temp = reply["temp"]
    return temp
"""
SETS = """
state = {}
def handle(reply):
    state.update(temp=reply["temp"])
"""
NEW = "{'current': {'temp': 3}}"
TRIES = 'try:\n        temp = reply["temp"]\n    except KeyError:\n        temp = {}'
MENTIONS = """try:
        temp = reply["temp"]
    except KeyError as error:
        logging.warning("the new shape: %s", error)
        temp = reply["current"]["temp"]"""
HELPED = """temp_of(reply)
    return temp
def temp_of(reply):
    try:
        return reply["temp"]
    except KeyError:
        return 1"""
STREAMS = """
def stream(reply):
    while reply:
        yield reply["temp"]
    return
def handle(reply):
    return next(stream(reply))
"""
FIXES = [
    (GIVES, 'reply["temp"]', 'reply["current"]["temp"]', NEW, "healed"),
    (GIVES, 'temp = reply["temp"]', TRIES.format('reply["current"]["temp"]'), NEW, "healed"),
    (GIVES, 'temp = reply["temp"]', TRIES.format("None"), NEW, "unverified"),
    (GIVES, 'temp = reply["temp"]', TRIES.format("0"), NEW, "unverified"),
    (GIVES, 'temp = reply["temp"]', TRIES.format("None"), "{'temp': 1}", "healed"),
    (GIVES, 'reply["temp"]', 'reply.get("temp")', NEW, "unverified"),
    (GIVES, 'reply["temp"]', 'reply.get("temp", -1)', NEW, "unverified"),
    (
        GIVES,
        "    temp =",
        '    if "temp" not in reply:\n        return "n/a"\n    temp =',
        NEW,
        "unverified",
    ),
    (GIVES, 'temp = reply["temp"]', TRIES.format('float("nan")'), NEW, "unverified"),
    (
        GIVES,
        'temp = reply["temp"]',
        TRIES.replace("temp = {}", 'return f"no: {reply}"'),
        NEW,
        "unverified",
    ),
    (GIVES, 'temp = reply["temp"]', MENTIONS, NEW, "healed"),
    (GIVES, 'reply["temp"]', 'reply["temp"] if "temp" in reply else USUAL', NEW, "unverified"),
    (GIVES, 'reply["temp"]\n    return temp', HELPED, NEW, "unverified"),
    (STREAMS, 'reply["temp"]', 'reply["current"]["temp"]', NEW, "healed"),
    (SETS, 'reply["temp"]', 'reply["current"]["temp"]', NEW, "healed"),
    (SETS, 'reply["temp"]', 'reply.get("temp")', NEW, "unverified"),
    (SETS, "    state.up", '    if "temp" in reply:\n        state.up', NEW, "unverified"),
    (GIVES, 'reply["temp"]', 'reply["current"]["temp"]', "{'current': {}}", "rolled-back"),
]


@pytest.mark.parametrize(("skill", "old", "new", "later", "ending"), FIXES)
def test_how_probation_ends_after_a_restart(host, skill, old, new, later, ending):
    site = host.site
    site.configure(watch={"beat_s": 1000})
    site.json("pause")
    beats = Beats(site)
    host.run(f"import skill; call(skill.handle, {NEW})", skill)
    beats.until(site.incidents)
    (site.folder / "draft.py").write_text(site.read("skill.py").replace(old, new))
    id = site.json("propose", "draft.py", "--file", "skill.py")["id"]
    site.json("approve", id)

    host.run(f"import skill; call(skill.handle, {later})")
    beats.until(lambda: site.state(id) != "awaiting-reload")
    beats.skip(301)
    assert site.state(id) == ending


def test_a_failure_of_the_old_code_in_another_process_is_not_laid_to_the_fix(host):
    site = host.site
    site.configure(watch={"beat_s": 1000})
    beats = Beats(site)
    host.run(f"import skill; call(skill.handle, {NEW})", GIVES)
    (proposal,) = beats.until(site.pending)
    old_failure = host.file.read_text()
    site.json("approve", proposal["id"])

    host.run(f"import skill; skill.handle({NEW})")
    with host.file.open("a") as file:
        file.write(old_failure)
    beats.until(lambda: site.state(proposal["id"]) != "awaiting-reload")
    beats.skip(301)
    assert site.state(proposal["id"]) == "healed"


def test_only_a_few_successes_are_written_and_then_the_plain_code_is_back(any_host):
    code = f"""
        import skill
        plain = skill.handle.__code__
        skill.handle({{"temp": 1}})
        call(skill.handle, {NEW})
        assert skill.handle.__code__ is not plain
        for number in range(1000): skill.handle({{"temp": number + 2}})
        assert skill.handle.__code__ is plain
    """
    any_host.run(code, GIVES)
    assert [it["result"] for it in any_host.successes] == [2, 3, 4]
