"""`selffix review` runs in this process, on a real pty whose other end a thread types at."""

import os
import select
import shlex
import sys
import termios
from concurrent.futures import ThreadPoolExecutor

import pytest

from selffix.cli.app import run
from selffix.cli.commands.review import keys
from selffix.review import actions
from selffix.store.workspace import Workspace
from tests.support import several
from tests.support.site import MENDED, NAME_ERROR, TYPO

MENU = "[q] quit > "


class Person:
    def __init__(self, terminal):
        self.terminal, self.screen, self._read = terminal, "", 0

    def type(self, text):
        os.write(self.terminal, text.encode())

    def see(self, text):
        while text not in self.screen[self._read :]:
            assert select.select([self.terminal], [], [], 60)[0], self.screen
            self.screen += os.read(self.terminal, 65536).decode(errors="replace")
        self._read = self.screen.index(text, self._read) + len(text)

    def press(self, key, prompt=MENU):
        self.see(prompt)
        self.type(key)


@pytest.fixture
def sit(site, monkeypatch):
    site.configure(sandbox="none")
    monkeypatch.setattr(keys, "_QUIET_S", 0.02)

    def sit(act, *arguments, ahead=""):
        ours, theirs = os.openpty()
        person, before = Person(ours), termios.tcgetattr(theirs)
        person.type(ahead)

        def acting():
            try:
                act(person)
                person.see("for review")
            except BaseException:
                os.close(ours)  # Hang up, or the command would wait for ever.
                raise

        with (
            ThreadPoolExecutor() as threads,
            os.fdopen(theirs) as stdin,
            os.fdopen(theirs, "w", buffering=1, closefd=False) as stdout,
            monkeypatch.context() as patch,
        ):
            acted = threads.submit(acting)
            patch.setattr(sys, "stdin", stdin)
            patch.setattr(sys, "stdout", stdout)
            code = run(["review", *arguments])
            acted.result()
            assert (code, termios.tcgetattr(theirs)) == (0, before)
        os.close(ours)
        return person.screen

    return sit


def queue_of(site, *names):
    for name in names:
        site.write(f"{name}.py", TYPO)
        site.fail(f"{name}.py", "numbr", NAME_ERROR)
    site.json("replay", "--enqueue")
    return [proposal["id"] for proposal in site.pending()]


def editor(monkeypatch, script):
    monkeypatch.setenv("VISUAL", f"sh -c {shlex.quote(script)} editor")


def test_each_key_decides_one_proposal(site, sit, model):
    ids = queue_of(site, "a", "b", "c", "d")
    site.use(model)

    def act(person):
        person.press("a")
        person.press("r")
        person.press("\x04", "go back): ")
        person.press("r")
        person.press("too blunt\n", "go back): ")
        person.press("h")
        person.press("keep floats\n", "go back): ")
        person.press("s")

    screen = sit(act)
    assert "+        return number // 2" in screen
    assert "1 approved, 1 rejected, 1 sent back, 1 skipped. Waiting for review" in screen
    shown = [site.json("show", id) for id in ids]
    assert site.read(shown[0]["file"]) == MENDED
    assert [it["state"] for it in shown[1:]] == ["rejected", "rejected", "pending"]
    assert shown[1]["note"] == "too blunt" and "keep floats" in shown[2]["note"]


@pytest.mark.parametrize("leave", ["q", "\x04"])
def test_a_key_that_was_typed_ahead_approves_nothing(site, sit, leave):
    id = site.propose()
    sit(lambda person: person.press(leave), ahead="a")
    assert site.state(id) == "pending"


def test_what_went_stale_or_was_decided_meanwhile_is_skipped(site, sit):
    first, second = queue_of(site, "a", "b")
    file = site.json("show", second)["file"]

    def act(person):
        person.see(MENU)
        site.write(file, TYPO + "# Edited.\n")
        person.type("a")
        person.see(MENU)
        actions.reject(Workspace.join(site.settings), first, "another", "no")
        person.type("a")

    screen = sit(act, second[:6])
    assert f"{second} is stale by now" in screen and f"{first} is rejected by now" in screen
    assert site.read(file) == TYPO + "# Edited.\n"


def test_a_rejected_edit_is_reopened_and_a_good_one_is_shown_next(site, sit, monkeypatch):
    old = site.propose()
    editor(
        monkeypatch,
        'if grep -q "> (99" "$1"; then sed -i "s/> (99/> 99 + 1/" "$1";'
        ' else sed -i "s/> 100/> (99/" "$1"; fi; stat -c "%a %n" "$1" > seen',
    )

    def act(person):
        person.press("e")
        person.see("did not pass")
        person.press("e", "back to the proposal > ")
        person.see("+    if number > 99 + 1:")
        person.press("q")

    sit(act)
    (new,) = site.pending()
    assert (new["source"], site.state(old)) == ("person", "stale")
    mode, path = (site.folder / "seen").read_text().split()
    assert mode == "600" and path.endswith("/half.py")
    assert list((site.folder / "state/edits").iterdir()) == []


@pytest.mark.parametrize("status", [0, 1])
def test_an_edit_that_is_not_queued_is_kept(site, sit, monkeypatch, status):
    id = site.propose()
    editor(monkeypatch, f'echo "def (" >> "$1"; exit {status}')

    def act(person):
        person.press("e")
        person.press("\x04", MENU if status else "back to the proposal > ")

    screen = sit(act)
    (kept,) = (site.folder / "state/edits").glob("*/half.py")
    assert kept.read_text() == MENDED + "def (\n" and str(kept) in screen
    assert site.state(id) == "pending"


def test_without_a_terminal_it_names_the_commands_for_scripts(site):
    result = site.run("review")
    assert result.code == 2
    assert "selffix queue" in result.err and "selffix approve" in result.err
    assert not (site.folder / "state").exists()


def test_the_editor_gets_every_file_of_a_fix(site, sit, monkeypatch):
    several.proposed(site)
    editor(monkeypatch, 'sed -i \'s/"[.]"/","/\' "$3"')

    def act(person):
        person.press("e")
        person.see('"EUR", ",")')
        person.press("q")

    sit(act)
    [new] = site.pending()
    assert [it["content"] in several.MOVED.values() for it in new["edits"]] == [True, True, False]


def test_a_proposal_is_rejected_and_its_incident_dismissed_for_a_time(site, sit):
    id = site.propose()

    def act(person):
        person.press("d")
        person.press("7d\n", "such as 7d")
        person.press("retired\n", "The reason")

    assert "1 dismissed" in sit(act)
    shown = site.json("show", id)
    dismissal = shown["incident_now"]["dismissal"]
    assert (shown["state"], dismissal["reason"]) == ("rejected", "retired") and dismissal["until"]
