"""Answer an agent's calls: list the incidents, and keep an investigation for each that it opens."""

import json
import traceback
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from selffix.core.errors import RefusedError, SelffixError, UsageError
from selffix.core.masking.masker import Masker
from selffix.core.records.tickets import UNSOLVED, Ticket
from selffix.core.text import without_middle
from selffix.core.wording import Json, counted
from selffix.detect.readable import newest_files, not_understood
from selffix.repair.draft.prompt import as_data
from selffix.repair.sandboxes.choose import open_sandbox
from selffix.sidecar.catch_up import catch_up
from selffix.sidecar.mcp.investigation import Investigation
from selffix.sidecar.mcp.tools import check_call
from selffix.store.workspace import Workspace
from selffix.views import queries
from selffix.views.public_json import PublicJson

_MOST_LISTED, _TEXT_CHARS = 20, 900
_LISTED = ("id", "skill", "file", "line", "kind", "count", "last_seen", "state", "repairable")


class Answer(NamedTuple):
    """A tool's masked result, or why the call failed."""

    text: str
    failed: bool = False


class Desk:
    """All that an agent can do. Calls about one incident must come one at a time."""

    def __init__(self, workspace: Workspace, warn: Callable[[str], None]) -> None:
        self._workspace, self._warn = workspace, warn
        self._sandbox = cache(lambda: open_sandbox(workspace.settings, warn))
        self._open: dict[str, Investigation] = {}

    def answer(self, agent: str, tool: str, arguments: dict[str, Any]) -> Answer:
        """Carry out one call of the named agent. No failure rises from here."""
        try:
            check_call(tool, arguments)
            if tool == "incidents":
                return Answer(self._incidents())
            return Answer(self._investigate(agent, tool, arguments))
        except (SelffixError, OSError) as error:
            code = error.code if isinstance(error, SelffixError) else "system"
            reason = as_data(self._masked(str(error)), "The reason, which may quote logs and code")
            return Answer(f"Not done: {code}.\n{reason}", failed=True)
        except Exception as error:  # noqa: BLE001 (the agent keeps its server and its edits)
            self._warn(self._masked(traceback.format_exc()))
            return Answer(
                f"A bug in selffix; please report it: {type(error).__name__}", failed=True
            )

    def _incidents(self) -> str:
        warnings = dict.fromkeys([*catch_up(self._workspace), *self._blind_spots()])
        unsolved = queries.incidents(self._workspace, *UNSOLVED)
        unsolved.sort(key=lambda it: (not it["repairable"], it["state"] == "proposed"))
        listing = {
            "incidents": list(map(_brief, unsolved[:_MOST_LISTED])),
            "not_listed": len(unsolved[_MOST_LISTED:]),
            "warnings": list(map(self._masked, warnings)),
        }
        skills = self._workspace.settings.skills
        lead = f"{counted(len(unsolved), 'unsolved incident')} in {skills}."
        if any(it["repairable"] for it in unsolved):
            lead += " Open a repairable one with `incident`. One that is `proposed` has a fix."
        return f"{lead}\n{as_data(json.dumps(listing, indent=1))}"

    def _blind_spots(self) -> Iterator[str]:
        """Why an empty list may not mean that all is well."""
        settings = self._workspace.settings
        if not (self._workspace.watched or any(map(newest_files, settings.log))):
            yield "No log was found, so only a scan's faults are listed; see `selffix doctor`."
        for pattern in settings.log:
            yield from (error.message for error in islice(not_understood(settings, pattern), 1))

    def _investigate(self, agent: str, tool: str, arguments: dict[str, Any]) -> str:
        id = arguments["incident"]
        ticket = self._workable(id)
        if id in self._open and (why := self._open[id].why_outdated(ticket)):
            del self._open[id]
            if tool != "incident":
                cure = "Your edits and test are dropped; call `incident` to start anew"
                raise RefusedError("stale", f"{why}. {cure}")
        if id not in self._open:
            self._open[id] = Investigation(self._workspace, ticket, self._sandbox(), agent)
        investigation = self._open[id]
        if tool == "incident":
            return investigation.brief()
        result = investigation.use(tool, {k: v for k, v in arguments.items() if k != "incident"})
        if tool == "stop":
            del self._open[id]
        return result

    def _workable(self, id: str) -> Ticket:
        """Return the incident's ticket, or raise with the reason why it takes no draft."""
        ticket = self._ticket(id)
        if ticket is None:  # The id may be from `selffix diagnose`, and the logs not yet read.
            catch_up(self._workspace)
            ticket = self._ticket(id)
        if ticket is None:
            raise UsageError("unknown-id", f"no incident {id[:40]!r}; `incidents` lists them")
        incident = ticket.incident
        if (state := ticket.state) in ("dismissed", "closed"):
            raise RefusedError(state, f"incident {id} is {state}: {self._shown(ticket)['note']}")
        if not (incident.repairable and incident.file):
            why = self._shown(ticket)["advice"] or "it belongs to no skill"
            if incident.is_disputable:
                why += f". If the skill is at fault, the user can say so: `selffix retry {id}`"
            raise RefusedError("not-repairable", f"no draft can mend incident {id}: {why}")
        if incident.gutted:
            cure = f"the user can go back to the earlier version: `selffix revert {id}`"
            raise RefusedError("gutted", f"a draft would make up the text that was lost; {cure}")
        return ticket

    def _ticket(self, id: str) -> Ticket | None:
        with self._workspace.store.read() as tx:
            return tx.tickets.get(id)

    def _shown(self, ticket: Ticket) -> Json:
        return PublicJson(self._workspace.settings).ticket(ticket)

    def _masked(self, text: str) -> str:
        return Masker(self._workspace.settings).sendable(text)


def _brief(incident: Json) -> Json:
    texts = {
        "summary": incident["summary"],
        "note": incident["note"] or incident["advice"] or "",
        "evidence": "".join(incident["evidence"][:1]),
    }
    facts = {name: incident[name] for name in _LISTED}
    return facts | {name: without_middle(text, _TEXT_CHARS) for name, text in texts.items()}
