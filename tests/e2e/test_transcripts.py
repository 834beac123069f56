"""What the real agents write, and what selffix keeps of it."""

from tests.support.canaries import Canaries
from tests.support.site import until


def test_nothing_of_a_real_session_but_the_skills_own_runs_is_stored_or_sent(
    agent, site, model, inbox, monkeypatch
):
    monkeypatch.setenv("HOME", str(agent.home))
    canaries = Canaries(site, agent.skills, model, inbox)
    found = site.json("init", agent.home, "--host", agent.name)["settings"]
    # The tests' OpenClaw keeps its log in its home, and not with every other's.
    logs = [str(agent.home / log) for log in found["log"] if not log.startswith("/")]
    logs += [str(agent.home / log) for log in ("openclaw*.log", ".hermes/logs/*.log")]
    site.configure(host=agent.name, skills=str(agent.home / found["skills"]), log=logs)
    site.watch()
    agent.run(*canaries.commands, prompt=canaries.chat, answer=canaries.chat)
    canaries.check(until, site.watch_output)
    assert "not understood" not in site.watch_output()
