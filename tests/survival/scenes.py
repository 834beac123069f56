"""Sites on the brink of a swap or a rollback, which can be wound back after each kill."""

import os
import stat
import threading
from collections import Counter
from contextlib import closing, contextmanager

from selffix.core.records.drafts import Usage
from selffix.store.workspace import Workspace
from tests.support import several
from tests.support.site import DIVIDES, MENDED, NAME_ERROR, TYPO, ZERO, Beats
from tests.survival.launcher import SWAPPING

LAYOUTS = ("plain", "linked-folder", "linked-skill", "own-mount")
MODE = 0o640
OWNER = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
SPENT = Usage(calls=3, tokens=900)
NEW_WAY = "TypeError: unsupported operand type(s) for //: 'str' and 'int'"
TEXT_IN = {"pending": TYPO, "rolled-back": TYPO, "probation": MENDED}


def lay_out(site, layout):
    """Returns the real place of half.py."""
    site.write("half.py", TYPO)
    site.write("share.py", DIVIDES)
    (site.folder / "repo").mkdir()
    if layout == "linked-folder":
        site.skills.symlink_to(site.skills.rename(site.folder / "repo/skills"))
    elif layout == "linked-skill":
        link = site.skills / "half.py"
        link.symlink_to(link.rename(site.folder / "repo/half.py"))
        site.configure(roots=["repo"])
    return (site.skills / "half.py").resolve()


class Scene:
    """half.py has a proposal. share.py has an incident that waits for a person."""

    inside = SWAPPING
    until = None
    split = False
    """A kill has left some files of the proposal old and others new."""

    def __init__(self, site, layout):
        self.site, self.layout = site, layout
        self.target = lay_out(site, layout)
        self.target.chmod(MODE)
        os.chown(self.target, *OWNER)
        site.configure(reload={"command": "cp $SELFFIX_PATH loaded"}, watch={"beat_s": 0.06})
        self.store = Workspace.claim(site.settings).store
        with closing(Beats(site)) as beats:
            site.fail("half.py", "numbr", NAME_ERROR)
            site.fail("share.py", "total / people", ZERO)
            site.say("carrying on")
            beats.until(lambda: beats.repairs == 2)
            self.id = site.pending()[0]["id"]
            site.configure(sandbox="none")
            self.prepare(beats)
        with self.store.write() as tx:
            tx.spending.settle(tx.spending.reserve("earlier", SPENT), SPENT)
        self._saved = {path: path.read_bytes() for path in (self.target, site.log, self.store.path)}
        self._names = self._listing()

    def prepare(self, beats):
        pass

    def rewind(self):
        self.store.close()
        for path, content in self._saved.items():
            path.write_bytes(content)
        (self.site.folder / "loaded").write_bytes(self._saved[self.target])
        (self.site.folder / "launched.out").write_text("")
        self.failures = 1

    def play(self, launcher, **when):
        self.rewind()
        when = when or {"until": self.until}
        with self._told_on_failure(when) as story:
            launcher.start(self.site.folder, self.argv, inside=self.inside, **when)
            with self.meanwhile():
                ended = launcher.wait()
            story += [f"It printed: {ended.said}", "After the kill:", *self._files()]
            assert len(ended.steps) == when.get("step", len(ended.steps))
            self.check_the_files(recovered=False)
            self.recover()
            self.check_the_files(recovered=True)
            self.check_the_store()
        return ended

    @contextmanager
    def _told_on_failure(self, when):
        story = [f"{type(self).__name__} {self.layout} in {self.site.folder}, killed at {when}"]
        try:
            yield story
        except BaseException as error:
            story += ["Its errors:", (self.site.folder / "launched.out").read_text()]
            story += [f"Now, with {self.failures} failures of share.py logged:", *self._files()]
            error.add_note("\n".join(story))
            with self.store.read() as tx:
                trail = [f"{e.time} {e.event} {e.actor}: {e.detail}" for e in tx.trail.after(0)]
            error.add_note("\n".join(trail))
            raise

    def _files(self):
        folder, names = self.site.folder, {TYPO: "old", MENDED: "new"}
        for path in sorted({self.target, folder / "loaded", *folder.rglob(".selffix-*")}):
            text = path.read_text() if path.exists() else None
            yield f"  {path.relative_to(folder)}: {names.get(text, repr(text))}"

    @contextmanager
    def meanwhile(self):
        yield

    def state(self):
        with self.store.read() as tx:
            return tx.proposals.get(self.id).state

    def check_the_files(self, *, recovered):
        now = self.target.stat()
        assert self.site.read("half.py") in (TYPO, MENDED)
        assert (stat.S_IMODE(now.st_mode), now.st_uid, now.st_gid) == (MODE, *OWNER)
        assert (self.site.skills / "half.py").resolve() == self.target
        if recovered or self.layout != "own-mount":
            assert self._listing() == self._names
        if recovered:
            assert list(self.site.folder.rglob(".selffix-*")) == []
            assert self.site.read("half.py") == TEXT_IN.get(self.state())
            assert (self.site.folder / "loaded").read_text() == self.site.read("half.py")

    def check_the_store(self):
        with self.store.read() as tx:
            tickets = tx.tickets.unsolved()
            counts = sorted((t.incident.file, t.incident.count) for t in tickets)
            events = Counter(e.event for e in tx.trail.after(0) if e.proposal == self.id)
            spent = tx.spending.today()
        assert self.state() == self.goal
        assert counts == [("half.py", 1), ("share.py", self.failures)]
        assert events["proposed"] == 1 >= events[self.goal]
        assert (spent.calls, spent.tokens) == (SPENT.calls, SPENT.tokens)

    def _listing(self):
        return {*self.site.skills.iterdir(), *self.target.parent.iterdir()}


class Command(Scene):
    @property
    def argv(self):
        return [self.verb, self.id]

    def recover(self):
        self.site.json("queue")
        self.check_the_files(recovered=True)
        if self.state() != self.goal:
            self.site.run(*self.argv)


class Approve(Command):
    verb, goal = "approve", "probation"


class ApproveAndFailToReload(Command):
    verb, goal = "approve", "rolled-back"

    def prepare(self, beats):
        self.site.configure(reload={"command": "grep -q numbr $SELFFIX_PATH"})


class Rollback(Command):
    verb, goal = "rollback", "rolled-back"

    def prepare(self, beats):
        self.site.json("approve", self.id)


class Watch(Scene):
    """All the while, share.py fails."""

    argv = ("watch", "--json")

    @property
    def until(self):
        return f'"event": "{self.goal}"'

    @contextmanager
    def meanwhile(self):
        def fail():
            while not over.wait(0.02):
                self.site.fail("share.py", "total / people", ZERO)
                self.failures += 1

        over, host = threading.Event(), threading.Thread(target=fail)
        host.start()
        try:
            yield
        finally:
            over.set()
            host.join()
        self.site.say("carrying on")

    def recover(self):
        Beats(self.site).close()


class Auto(Watch):
    goal = "probation"

    def prepare(self, beats):
        self.site.configure(auto="loads")


class Regression(Watch):
    goal = "rolled-back"

    def prepare(self, beats):
        self.site.json("approve", self.id)
        self.site.json("pause")
        self.site.fail("half.py", "// 2", NEW_WAY)
        self.site.say("carrying on")


class Tailing(Watch):
    goal, inside, until = "pending", ("/selffix/sidecar/listener.py",), "\nstep 5 "


class Several(Scene):
    """The proposal mends half.py, and moves a helper with its two callers as well."""

    def prepare(self, beats):
        several.write(self.site)
        self.id = several.propose(self.site, {"half.py": MENDED} | several.MOVED)
        self.site.configure(reload={"command": "cp skills/half.py loaded"})
        super().prepare(beats)
        self._others = several.read(self.site)

    def rewind(self):
        super().rewind()
        several.write(self.site, self._others)

    def check_the_files(self, *, recovered):
        super().check_the_files(recovered=recovered)
        found, sides = several.read(self.site), {TYPO: several.BROKEN, MENDED: several.MOVED}
        assert all(text in (it[file] for it in sides.values()) for file, text in found.items())
        if found != sides[self.site.read("half.py")]:
            assert not recovered
            self.split = True


class ApproveSeveral(Several, Approve):
    pass


class RollbackSeveral(Several, Rollback):
    pass


class RegressionOfSeveral(Several, Regression):
    pass
