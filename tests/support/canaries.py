"""A session full of private words, and all that selffix stores, sends and shows of it."""

import json

from tests.support.model import fenced

SCRIPT = "share/scripts/share.py"
SHARES = "import sys\n\nprint(sys.argv[1], 6 / int(sys.argv[2]))\n"
GUARDED = SHARES.replace("int(sys.argv[2])", "(int(sys.argv[2]) or 1)")
CANARY = "canary"
OWN = "sparrow"
"""An argument of the skill's own script. Wherever this is found, a canary could have been."""


class Canaries:
    def __init__(self, site, skills, model, inbox):
        self._site, self._model, self._inbox = site, model, inbox
        files = {
            skills / "share/SKILL.md": "---\nname: share\ndescription: Shares.\n---\nRun it.\n",
            skills / SCRIPT: SHARES,
            skills / "greet/SKILL.md": "---\nname: greet\ndescription: Greets.\n---\nRun it.\n",
            skills / "greet/greet.sh": "set -u\necho $nmae\n",
            site.folder / "notes.txt": "canary of a file\n  canary: indented\nError: canary\n",
            site.folder / "mine.py": "raise KeyError('canary of another script')\n",
        }
        for path, text in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        run, show = f"python3 {skills / SCRIPT}", f"cat {site.folder}/notes.txt"
        self.commands = [
            f"{show}; echo canary of a command; false",
            f"{run} {OWN} 0",
            f"{show} && {run} {OWN} 0; {show}",
            f"python3 {site.folder}/mine.py; {run} {OWN} 0 2>&1 | tail # canary of a comment",
            f"{show}; bash {skills}/greet/greet.sh; {show}; false",
        ]
        self.chat = (
            "ERROR canary of the chat\nTraceback (most recent call last):\n"
            f'  File "{skills / SCRIPT}", line 3, in <module>\nTypeError: canary in a traceback'
        )
        site.use(model)
        site.configure(notify={"urls": [inbox.url("ok")], "digest_s": 0})
        for _ in range(2):
            model.reply(
                lambda prompt: fenced(GUARDED if "ZeroDivision" in prompt else "echo Ada\n")
            )

    def check(self, until, own_log):
        """Wait `until` a sidecar has dealt with the session, then look everywhere."""
        site = self._site
        until(lambda: len(site.pending()) == 2)
        until(lambda: self._inbox.posts)
        assert {it["file"] for it in site.incidents()} == {SCRIPT, "greet/greet.sh"}
        ids = [it["id"] for it in site.incidents()]
        bundles = [site.folder / site.json("bundle", id)["path"] for id in ids]
        state = [file for file in site.settings.state_dir.rglob("*") if file.is_file()]
        commands = [("diagnose",), ("status",), ("queue",), ("report",), ("trail",)]
        places = {
            "state": b"".join(file.read_bytes() for file in state).decode(errors="replace"),
            "prompts": json.dumps(self._model.requests),
            "bundles": "".join(file.read_text() for file in bundles),
            "commands": json.dumps([site.json(*command) for command in commands]),
            "notifications": json.dumps(self._inbox.posts),
            "own log": own_log(),
        }
        assert [name for name, text in places.items() if CANARY in text] == []
        assert all(OWN in places[name] for name in ("state", "prompts", "bundles"))
        assert all("share" in text for text in places.values())
