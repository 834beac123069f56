"""Real coding agents draft through `selffix mcp`, added by the lines that the manual gives."""

import os
import re
import shlex
import sys
from pathlib import Path

from tests.support import ROOT
from tests.support.agents_model import Call

SKILL = """---
name: mean
description: Print the mean of some numbers; of none, 0.
---
Run `python3 scripts/mean.py NUMBER...`.
"""
SCRIPT = """import sys

numbers = [float(word) for word in sys.argv[1:]]
print(sum(numbers) / len(numbers))
"""
OLD, NEW = "/ len(numbers)", "/ len(numbers) if numbers else 0"
PATIENCE = {
    ".codex/config.toml": "mcp_optional_startup_grace_ms = 60000",
    ".hermes/config.yaml": "mcp_discovery_timeout: 60",
}
# Two of the agents keep a server's tools out of the request, to be looked up or called by proxy.
LISTING = {
    "claude-code": [
        Call("ToolSearch", {"query": "selffix", "max_results": 10}),
        Call("mcp__selffix__incidents", {}),
    ],
    "openclaw": [Call("tool_call", {"id": "selffix__incidents", "args": {}})],
}


def add_server(agent, site):
    manual = (ROOT / "docs/mcp.md").read_text()
    program = agent.name.removesuffix("-code")
    [line] = re.findall(rf"(?m)^{program} (mcp add .*)", manual)
    line = line.replace("$(which selffix)", str(Path(sys.executable).with_name("selffix")))
    agent.command(*shlex.split(line.replace("$PWD", str(site.folder))), typed="y\n")
    # A session of one prompt has to wait for the server.
    agent.env["CLAUDE_CODE_MCP_STARTUP_WAIT_MS"] = "60000"
    for file, setting in PATIENCE.items():
        if (path := agent.home / file).exists():
            path.write_text(f"{setting}\n{path.read_text()}")


def install_skill(agent, script):
    agent.write(agent.skills / "mean/SKILL.md", SKILL)
    return agent.write(agent.skills / "mean/scripts/mean.py", script)


def about_the_incident(tool, **arguments):
    def with_its_id(results):
        return {"incident": re.search(r'"id": "(\w+)"', "".join(results))[1], **arguments}

    return Call(f"mcp__selffix__{tool}", with_its_id)


def test_an_agent_finds_its_own_crash_and_queues_a_proved_fix(site, make_agent, default_image):
    agent = make_agent("claude-code")
    script = install_skill(agent, SCRIPT)
    # Bubblewrap needs a second user id, which the agent's namespace lacks.
    agent.env["DOCKER_HOST"] = os.environ["DOCKER_HOST"]
    assert "ZeroDivisionError" in agent.run(f"python3 {script}").results[0]
    flags = ("--force", "--state", "state", "--sandbox", "docker", "--config", "selffix.toml")
    site.json("init", agent.home / ".claude", *flags)
    site.json("mcp", "--install-skill", agent.skills)
    add_server(agent, site)

    session = agent.run(
        Call("Skill", {"skill": "selffix"}),
        *LISTING[agent.name],
        about_the_incident("incident"),
        about_the_incident("edit", path="mean/scripts/mean.py", old=OLD, new=NEW),
        about_the_incident("propose", cause="There may be no numbers."),
    )

    assert "Repair a skill with selffix" in str(session.requests[1])
    assert "Verdict: pass, proof reproduced" in session.results[-1]
    [proposal] = site.pending()
    assert (proposal["source"], proposal["agent"]) == ("agent", "claude-code")
    assert (proposal["verdict"], proposal["proof"]) == ("pass", "reproduced")
    assert script.read_text() == SCRIPT
    site.json("approve", proposal["id"])
    again = agent.run(f"python3 {script}", *LISTING[agent.name])
    assert again.results[0].strip() == "0"
    # The tracebacks that the server showed the agent are in its transcript, and are no failures.
    assert [it["count"] for it in site.incidents()] == [1]


def test_the_manuals_line_gives_each_agent_the_incidents(site, agent):
    install_skill(agent, SCRIPT.replace("[1:]]", "[1:]"))
    site.configure(skills=str(agent.skills), host="agent-skills")
    add_server(agent, site)
    session = agent.run(*LISTING.get(agent.name, [Call("incidents", {})]))
    assert "mean/scripts/mean.py" in session.results[-1]
