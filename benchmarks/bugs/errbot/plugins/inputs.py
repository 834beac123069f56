import subprocess
from pathlib import Path

from rig import manifest, start, write

PLUGIN = """\
from errbot import BotPlugin, botcmd


class Garden(BotPlugin):
    @botcmd
    def fruit(self, message, arguments):
        return {!r}
"""


def git(*arguments):
    who = ["-c", "user.name=Ann", "-c", "user.email=ann@example.org"]
    subprocess.run(["git", *who, *arguments], check=True, capture_output=True)


def publish(fruit):
    write("upstream", {"garden.py": PLUGIN.format(fruit), "garden.plug": manifest("Garden")})
    git("-C", "upstream", "add", ".")
    git("-C", "upstream", "commit", "-m", fruit)


git("init", "-b", "master", "upstream")
publish("plums")
bot = start("Plugins")
repos, plugins = bot.bot.repo_manager, bot.bot.plugin_manager
git("clone", "upstream", str(Path(repos.plugin_dir, "garden")))
repos.add_plugin_repo("garden", str(Path("upstream").resolve()))
plugins.update_plugin_places(repos.get_all_repos_paths())
plugins.activate_plugin("Garden")
