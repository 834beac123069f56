"""People, a host, git and a sidecar, in any order. The machine keeps its own account of what each
did, and holds selffix to its promises by that account alone.
"""

import subprocess
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from unittest import mock

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from selffix.core.errors import RefusedError
from selffix.core.records.drafts import Draft
from selffix.core.records.incidents import Diagnosis
from selffix.core.records.proposals import OPEN
from selffix.review import actions
from selffix.review.propose import propose
from tests.support.model import ScriptedModel, fenced
from tests.support.site import DIVIDES, GUARDED, MENDED, NAME_ERROR, TYPO, ZERO, Beats, Clock

SECRET = "ghp_" + "k3Vq9ZtX1bLm7RwY5cNd2HsJ8fGa4PeU6oTi"
CALLS_PER_DAY, DAY_S = 2, 86_400
NEW_WAY = "TypeError: unsupported operand type(s)"


@dataclass(frozen=True)
class Skill:
    broken: str
    mended: str
    faulty_line: str
    error: str


SKILLS = {
    "half.py": Skill(TYPO, MENDED, "return numbr // 2", NAME_ERROR),
    "share.py": Skill(DIVIDES, GUARDED, "return total / people", f"{ZERO} (token {SECRET})"),
}
skills = st.sampled_from(sorted(SKILLS))
picks = st.integers(0, 3)
sequels = st.sampled_from(["succeeds", "fails", "is silent"])


@dataclass
class Swap:
    """An approval that changed files, and what the host has said of those skills since."""

    before: dict[str, str]
    after: dict[str, str]
    loaded: bool = False
    succeeded: bool = False
    failed: bool = False
    disturbed: bool = False
    undone: bool = False


class Machine(RuleBasedStateMachine):
    def __init__(self, site, reached):
        super().__init__()
        self.site, self.model, self.reached = site, ScriptedModel(), reached
        self.files, self.swaps, self.turned_down = {}, {}, []
        self.calls, self.failures, self.edits = [], Counter(), 0
        site.use(self.model)
        site.configure(
            sandbox="none",
            watch={"beat_s": 5},
            probation={"duration_s": 8},
            budget={"calls_per_day": CALLS_PER_DAY},
            drafting={"reproduce": False},
        )
        for _ in range(100):
            self.model.reply(self._answer)
        self._commit_both_branches()
        self.clock = Clock()
        self.beats = Beats(site, self.clock)

    def teardown(self):
        with self.beats.workspace.store.read() as tx:
            self.reached.update(entry.event for entry in tx.trail.after(0))
        self.beats.close()
        self.model.close()

    @initialize(pick=picks, then=sequels, edited=st.sampled_from([True, False, False]))
    def both_skills_fail_and_one_fix_is_tried(self, pick, then, edited):
        for file in SKILLS:
            self.the_host_fails(file, anew=False)
        self.the_sidecar_beats(0)
        self.a_person_approves(pick)
        self.the_host_takes_the_latest_fix(then)
        if edited:
            self.people_decide_while_others_edit(0)

    @rule(file=skills, anew=st.booleans())
    def the_host_fails(self, file, anew):
        skill = SKILLS[file]
        if not anew and f"{skill.faulty_line}\n" in self.files[file]:
            self.site.fail(file, skill.faulty_line, skill.error)
        else:
            self.site.fail(file, "return", NEW_WAY)
        self.site.say("carrying on")
        self.failures[file] += 1
        for swap in self._swaps_of(file):
            swap.failed = True

    @rule(file=skills, loads=st.booleans(), succeeds=st.booleans())
    def the_host_works(self, file, loads, succeeds):
        name = file.removesuffix(".py")
        if loads:
            self.site.say(f"loaded skill {name}")
        if succeeds:
            self.site.say(f"{name} answered in 0.1 ms")
        self.site.say("carrying on")
        for swap in self._swaps_of(file):
            swap.loaded |= loads
            swap.succeeded |= succeeds and swap.loaded

    @precondition(lambda self: self.swaps)
    @rule(then=sequels)
    def the_host_takes_the_latest_fix(self, then):
        file = list(list(self.swaps.values())[-1].after)[-1]
        self.the_host_works(file, loads=True, succeeds=then == "succeeds")
        if then == "fails":
            self.the_host_fails(file, anew=True)
        self.the_sidecar_beats(10)

    @rule(seconds=st.sampled_from([0, 10, 3600, 2 * DAY_S]))
    def the_sidecar_beats(self, seconds):
        self.beats.beat()
        if seconds:
            self.beats.skip(seconds)
        self._after_beats()

    @rule()
    def the_sidecar_restarts(self):
        self.beats.close()
        self.beats = Beats(self.site, self.clock)
        self._after_beats()

    @rule(file=skills, mends=st.booleans())
    def a_person_edits(self, file, mends):
        self.edits += 1
        text = SKILLS[file].mended if mends else self.files[file]
        self._others_write(file, f"{text}\n\nEDIT_{self.edits} = {self.edits}\n")
        self.site.write(file, self.files[file])

    @rule(branch=st.sampled_from(["broken", "mended"]))
    def git_checks_out(self, branch):
        self._git("checkout", "--force", branch)
        for file, skill in SKILLS.items():
            self._others_write(file, getattr(skill, branch))

    @precondition(lambda self: self._proposals())
    @rule(pick=picks)
    def a_person_approves(self, pick):
        self._approve(self._pick(pick, "pending"))

    def _approve(self, proposal):
        fix, id = proposal.fix, proposal.id
        done = self._twice(lambda: actions.approve(self.beats.workspace, id, "reviewer"))
        if proposal.state == "pending":
            assert done == (fix.originals.items() <= self.files.items())
            if done:
                assert (fix.originals, fix.changes) not in self.turned_down
                for file, text in fix.changes.items():
                    self._others_write(file, text)
                self.swaps[id] = Swap(fix.originals, fix.changes)
                self.reached["several files"] += bool(fix.others)

    @rule(file=skills, then=st.sampled_from(["approves", "edits one", "is killed", "waits"]))
    def a_person_proposes_a_change_of_both(self, file, then):
        self.edits += 1
        changes = {
            it: f"{text}\n\nBOTH_{self.edits} = {self.edits}\n" for it, text in self.files.items()
        }
        draft = Draft(file=file, content="", source="person").with_changes({file: ""} | changes)
        try:
            nothing = Diagnosis(incidents=[], calls=[])
            id = propose(self.beats.workspace, draft, nothing, None, "reviewer", print).id
        except RefusedError:
            return
        if then == "edits one":
            self.a_person_edits(file, mends=False)
        elif then == "is killed":
            self._kill_between_the_files(id)
        if then != "waits":
            self._approve(next(it for it in self._proposals() if it.id == id))

    def _kill_between_the_files(self, id):
        killed = mock.patch("selffix.review.swap.files._sync", side_effect=KeyboardInterrupt)
        with killed, pytest.raises(KeyboardInterrupt):
            actions.approve(self.beats.workspace, id, "reviewer")
        assert sum(self.site.read(file) != text for file, text in self.files.items()) == 1
        self.the_sidecar_restarts()
        self.each_file_holds_what_a_person_wrote_or_approved()
        self.reached["killed between files"] += 1

    @precondition(lambda self: self._proposals())
    @rule(pick=picks)
    def a_person_rejects(self, pick):
        proposal = self._pick(pick, "pending")
        if self._twice(lambda: actions.reject(self.beats.workspace, proposal.id, "reviewer", "no")):
            assert proposal.id not in self.swaps
            self.turned_down.append((proposal.fix.originals, proposal.fix.changes))

    @precondition(lambda self: self.swaps)
    @rule(pick=picks)
    def a_person_rolls_back(self, pick):
        id, swap = list(self.swaps.items())[-1 - pick % len(self.swaps)]
        done = self._twice(lambda: actions.roll_back(self.beats.workspace, id, "reviewer", ""))
        assert done or swap.disturbed, "the way back is gone"
        if done and not swap.undone:
            self._undo(swap)

    @precondition(lambda self: self._proposals())
    @rule(pick=picks)
    def people_decide_while_others_edit(self, pick):
        for file in SKILLS:
            self.a_person_edits(file, mends=False)
        self.a_person_approves(pick)
        if self.swaps:
            self.a_person_rolls_back(pick)

    @invariant()
    def each_file_holds_what_a_person_wrote_or_approved(self):
        found = {path.name for path in self.site.skills.iterdir()} - {".git"}
        assert {file: self.site.read(file) for file in found} == self.files

    @invariant()
    def a_skill_has_one_open_proposal(self):
        files = [file for it in self._proposals() if it.state in OPEN for file in it.fix.files]
        assert len(files) == len(set(files))

    @invariant()
    def nothing_is_claimed_without_evidence(self):
        for proposal in self._proposals():
            assert proposal.fix.verdict.proof == "parsed"
            assert proposal.state != "healed" or self.swaps[proposal.id].succeeded
            assert proposal.state != "probation" or self.swaps[proposal.id].loaded

    @invariant()
    def the_model_is_asked_within_the_cap_and_hears_no_secret(self):
        spans = zip(self.calls, self.calls[CALLS_PER_DAY:], strict=False)
        assert all(last - first >= DAY_S for first, last in spans)
        assert not any(SECRET in prompt for prompt in self.model.prompts)

    def _answer(self, _prompt):
        self.calls.append(self.clock.time())
        guard = f"return total / people if people else {len(self.calls)} * 0"
        lines = self.files["share.py"].splitlines()
        return fenced("\n".join(f"    {guard}" if "return" in line else line for line in lines))

    def _after_beats(self):
        for proposal in self._proposals():
            swap = self.swaps.get(proposal.id)
            if proposal.state == "rolled-back" and not swap.undone:
                assert swap.failed, "rolled back for no reason"
                self._undo(swap)
        with self.beats.workspace.store.read() as tx:
            incidents = [ticket.incident for ticket in tx.tickets.all()]
        for file in SKILLS:
            assert sum(i.count for i in incidents if i.file == file) == self.failures[file]

    def _undo(self, swap):
        # Where others have put the earlier bytes back already, there is nothing to write.
        for file, before in swap.before.items():
            assert self.files[file] in (swap.after[file], before), "rolled back over an edit"
            self._others_write(file, before)
        self.turned_down.append((swap.before, swap.after))
        swap.undone = True

    def _others_write(self, file, text):
        for swap in self._swaps_of(file):
            swap.disturbed |= text != self.files[file]
        self.files[file] = text

    def _twice(self, action):
        """Whether it was done. Repeating it gives the same answer and changes nothing."""
        results = []
        for _ in range(2):
            done = False
            with suppress(RefusedError):
                done = bool(action())
            with self.beats.workspace.store.read() as tx:
                stats = [(self.site.skills / file).stat().st_ctime_ns for file in SKILLS]
                results.append((done, tx.trail.last_id(), stats))
        assert results[0] == results[1]
        return done

    def _pick(self, pick, state):
        """Mostly one in that state, as the others are only refused."""
        proposals = self._proposals()
        suited = [proposal for proposal in proposals if proposal.state == state]
        among = suited if suited and pick < 3 else proposals
        return among[pick % len(among)]

    def _proposals(self):
        with self.beats.workspace.store.read() as tx:
            return tx.proposals.all()

    def _swaps_of(self, file):
        return [swap for swap in self.swaps.values() if file in swap.after]

    def _commit_both_branches(self):
        self._git("init")
        for branch in ("mended", "broken"):
            self._git("checkout", "-b", branch)
            self.files = {file: getattr(skill, branch) for file, skill in SKILLS.items()}
            for file, text in self.files.items():
                self.site.write(file, text)
            self._git("add", ".")
            self._git("commit", "-m", branch)

    def _git(self, *arguments):
        author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        command = ["git", *author, "-C", self.site.skills, *arguments]
        subprocess.run(command, check=True, capture_output=True)
