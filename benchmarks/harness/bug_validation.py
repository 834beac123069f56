"""Show that a case measures what it should, before any model is tried on it."""

import json
import subprocess
import sys

from .bug_cases import Bug, failing_line, sham_drafts
from .installs import Install, installed


def flaws_of(bug: Bug) -> tuple[list[str], str]:
    """Return what is wrong with the case, and what selffix makes of its log."""
    with installed(bug, bug.broken) as broken, installed(bug, bug.fixed) as fixed:
        log = broken.trigger()
        line = failing_line(bug, log)
        if line is None or bug.error not in log:
            return [f"the log shows no {bug.error} through {bug.file}:\n{log[-3000:]}"], "not asked"
        shams = sham_drafts(broken.read(bug.file), line)
        bad: dict[str, dict[str, str]] = {"the broken release": {}}
        bad |= {f"the {k} draft": {bug.file: shams[k]} for k in shams}
        flaws = [f"the judge accepts {name}" for name in bad if not broken.fault(bad[name])]
        if fault := fixed.fault({}):
            flaws.append(f"the judge refuses the fixed release:\n{fault}")
        return flaws, _diagnosis(broken, log)


def _diagnosis(install: Install, log: str) -> str:
    (install.folder / "host.log").write_text(log, "utf-8")
    command = [sys.executable, "-m", "selffix", "diagnose", "host.log", "--json"]
    command += ["--skills", str(install.skills), "--host", install.bug.profile]
    run = subprocess.run(command, cwd=install.folder, capture_output=True, text=True)
    try:
        incidents = json.loads(run.stdout)["incidents"]
    except (ValueError, KeyError):
        return f"failed: {(run.stdout + run.stderr)[-500:]}"
    return ", ".join(f"{it['file']} ({it['kind']})" for it in incidents) or "no incident"
