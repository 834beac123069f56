"""An agent that runs a skill's commands in the user's own folder."""

import pytest

from tests.support.scripts import HEAD


class Runs:
    def __init__(self, scripts):
        self._scripts, self.site = scripts, scripts.site
        self.work = scripts.folder = self.site.folder / "work"
        self.work.mkdir()
        self.tell, self.incidents = scripts.log, scripts.incidents

    def skill(self, body, files):
        """Write the skill `tool`, and return its SKILL.md."""
        for file, text in files.items():
            self._scripts.write(file, text)
        self._scripts.write("SKILL.md", f"{HEAD}\n{body}\n")
        return self.site.read("tool/SKILL.md")

    def run(self, command, times=1):
        """Return its exit code. `@` stands for the skill's folder."""
        command = command.replace("@", f"{self.site.skills}/tool")
        done = self._scripts.run(command)
        for _ in range(times - 1):
            self.tell(command, done.stdout, done.returncode)
        return done.returncode

    def proposals(self):
        return self.site.run("replay", "--json").json["proposals"]

    def check(self, file, text):
        return self._scripts.check(file.removeprefix("tool/"), text)


@pytest.fixture
def runs(scripts):
    return Runs(scripts)
