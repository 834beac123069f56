"""An agent's work on one incident, at the same workbench and under the same rules as a model's."""

import json
import shlex
from typing import Any

from selffix.core.errors import RefusedError
from selffix.core.records.proposals import Proposal
from selffix.core.records.tickets import Ticket
from selffix.core.records.verdicts import Verdict
from selffix.core.settings import Settings
from selffix.repair.draft import tools
from selffix.repair.draft.context import RepairContext, one_line
from selffix.repair.draft.opening import with_tools_at_hand
from selffix.repair.draft.prompt import Prompt, as_data
from selffix.repair.draft.provider import ToolCall
from selffix.repair.draft.rungs import mechanical
from selffix.repair.draft.scope import Scope
from selffix.repair.draft.workbench import Workbench
from selffix.repair.gate.rules import unchangeable
from selffix.repair.sandboxes.base import Sandbox
from selffix.repair.snapshot import snapshot_for_repair
from selffix.repair.verify.static_problems import as_strict_as_the_log
from selffix.review import edits
from selffix.sidecar import attempts
from selffix.sidecar.attempts import Attempt
from selffix.skills.catalog import Catalog
from selffix.store.transitions import Move, move_ticket_if_legal
from selffix.store.workspace import Workspace

_ATTEMPTS = 100
"""`drafting.attempts` saves model calls. An agent costs only sandbox time, which has its caps."""


class Investigation:
    """One incident's case, with the edits and the test that the agent has made so far."""

    def __init__(self, workspace: Workspace, ticket: Ticket, sandbox: Sandbox, agent: str) -> None:
        """Raises RefusedError if the incident can take no draft."""
        self._workspace, self._agent = workspace, agent
        self._attempt = _packed(workspace, ticket)
        case = self._attempt.case
        settings = as_strict_as_the_log(case, _for_an_agent(workspace.settings))
        if obstacle := unchangeable(case, settings):
            raise RefusedError("protected", obstacle)
        charged = attempts.ChargedSandbox(sandbox, workspace, self._attempt)
        self._context = RepairContext(case, settings, charged, progress=lambda _: None)
        self._bench = Workbench(self._context)
        if self._context.look_for_fault() is False and not (case.insisted and case.hint):
            gone = f"{case.file} no longer has this failure"
            with workspace.store.write() as tx:
                move_ticket_if_legal(tx, case.incident.id, Move.GONE, gone)
            raise RefusedError("gone", gone)

    def why_outdated(self, ticket: Ticket) -> str | None:
        """Return what has happened since the case was packed that a draft must answer to."""
        attempt = self._attempt
        now = Catalog(self._workspace.settings).hashes(attempt.skill_file, attempt.case.file)
        if changed := sorted({name for name, _ in now.items() ^ attempt.hashes.items()}):
            return f"{', '.join(changed)} changed on disk"
        with self._workspace.store.read() as tx:
            refused = attempts.recall(tx, ticket, attempt).case.refused
        known = attempt.case.refused
        turned_down = any(it.by != "selffix" and it not in known for it in refused)
        return "a fix of this skill was turned down meanwhile" if turned_down else None

    def brief(self) -> str:
        """Return the case as a model is first told it, and the way to a proof."""
        context = self._context
        prompt = Prompt(context, with_tools_at_hand(Scope(context.case), context.settings))
        return context.tell(prompt.for_agent(edited=list(self._bench.copy.changes)))

    def use(self, name: str, arguments: dict[str, Any]) -> str:
        """Carry out one call, and return its masked result. Both go into the transcript."""
        context, spelt = self._context, json.dumps(arguments)
        tool = tools.parse(ToolCall("", "submit" if name == "propose" else name, spelt))
        context.hear(tools.spelt(spelt), name)
        try:
            words, data = self._do(name, tool)
        except RefusedError as error:
            raise RefusedError(error.code, context.answer(error.message, name)) from None
        told = context.answer(data or words, name)
        return f"{words}\n{as_data(told)}".lstrip() if data else words

    def _do(self, name: str, tool: tools.Tool) -> tuple[str, str]:
        """Return selffix's own words, and the text from elsewhere that goes with them."""
        match tool:
            case tools.Submit():
                return self._submit(tool.cause, queue=name == "propose")
            case tools.Stop():
                return self._stop(tool), ""
        self._bench.allow_repeats()  # An agent may have dropped earlier results to save room.
        return "", self._bench.use(tool)

    def _submit(self, cause: str, *, queue: bool) -> tuple[str, str]:
        taken = "" if self._bench.copy.changes else self._take_mechanical_fix()
        draft = self._bench.draft(cause)
        verdict = self._bench.judge(draft)
        findings = self._bench.findings(draft)
        words = f"{taken}Verdict: {verdict.verdict}, proof {verdict.proof or 'none'}."
        if verdict.verdict == "reject":
            words += " Nothing is queued. Your edits are still in place; mend them, and try again."
            if queue:
                raise RefusedError("rejected", f"{words}\n{findings}")
            return words, findings
        if not queue:
            return f"{words} {_advice(verdict)}Nothing is queued until you `propose`.", findings
        # It was judged as a model's draft, so no rule can treat it more kindly than one.
        fix = self._attempt.bound.fix(self._context.case, draft, verdict)
        fix = fix.but(source="agent", agent=self._agent, transcript=self._context.transcript)
        proposal = edits.queue_once(self._workspace, fix, self._actor)
        self._clear_hint()
        return f"{words} {_advice(verdict)}{self._queued(proposal)}", findings

    def _take_mechanical_fix(self) -> str:
        """Without a `watch` nothing else tries one, and no `edit` can reach a BOM."""
        mechanical(self._context)
        for candidate in self._context.candidates:
            if candidate.draft.source == "mechanical" and not candidate.verdict.unproven:
                for file, text in candidate.draft.changes.items():
                    self._bench.copy.put(file, text)
                return "You had no edits, so selffix's rule-made fix is now in your copy. "
        return ""

    def _clear_hint(self) -> None:
        """A reviewer's words are kept only until a drafter has read them."""
        case = self._context.case
        with self._workspace.store.write() as tx:
            if (ticket := tx.tickets.get(case.incident.id)) and ticket.hint == case.hint:
                tx.tickets.put(ticket.but(hint=""))

    def _queued(self, proposal: Proposal) -> str:
        settings = self._workspace.settings
        where = ["--skills", str(settings.skills), "--state", str(settings.state_dir)]
        review = shlex.join(["selffix", "review", proposal.queued_id, *where])
        return (
            f"It is queued as proposal {proposal.id}. The skill has not changed, and the decision"
            f" is the user's alone. Tell them to run: {review}"
        )

    def _stop(self, tool: tools.Stop) -> str:
        if tool.reason == "done":
            return "Your edits and test are dropped. What was proposed stays in the queue."
        said = self._bench.stop_of(tool).describe()
        with self._workspace.store.write() as tx:
            id = self._context.case.incident.id
            tx.trail.add("agent-stopped", one_line(said, 700), actor=self._actor, incident=id)
            if (ticket := tx.tickets.get(id)) and ticket.state in ("open", "stuck"):
                tx.tickets.put(ticket.but(note=said, transcript=self._context.transcript))
        return "Your edits and test are dropped, and your words are noted. Tell the user too."

    @property
    def _actor(self) -> str:
        """No name that a client gives makes this a person's, or one of selffix's own."""
        return f"agent:{self._agent}"


def _advice(verdict: Verdict) -> str:
    if verdict.unproven and verdict.is_flawless:
        return "That is the best there is without the reporter's own test. "
    if verdict.lacks_proof:
        return "It is unproven: a `test` that reproduces the failure would prove it. "
    return "Improve it if a finding is right. " if verdict.verdict == "caution" else ""


def _for_an_agent(settings: Settings) -> Settings:
    return settings.but(drafting=settings.drafting.but(attempts=_ATTEMPTS, reproduce=True))


def _packed(workspace: Workspace, ticket: Ticket) -> Attempt:
    """Pack the case. Its own allowance does not bind, as `ChargedSandbox` pays as it goes."""
    catalog, file = Catalog(workspace.settings), ticket.incident.file
    assert file is not None
    with workspace.store.read() as tx:
        edits.refuse_quarantined(tx, [file])
        edits.rivals_of(tx, [catalog.skill_file(file)], ticket.incident)
    snapshot = snapshot_for_repair(catalog, file, ticket.incident)
    with workspace.store.read() as tx:
        attempt = attempts.recall(tx, ticket, attempts.pack(tx, catalog, ticket, snapshot))
    return attempt.but(case=attempt.case.but(capped=()))
