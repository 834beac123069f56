"""Print incidents, proposals and verdicts for a person, from their public JSON."""

from collections.abc import Sequence
from datetime import datetime

from rich.text import Text

from selffix.cli.display_proof import HEADING, show_diff, show_test, show_transcript
from selffix.cli.terminal import badge, escaped, grid, out, say
from selffix.core.wording import (
    Json,
    files_told,
    own_example,
    proof_told,
    shortened,
    some,
    story,
    unproven,
    with_agent,
)

_VALUE_CHARS = 400
_EVIDENCE_LINES = 14
_SHOWN_FILES = 8


def local_time(stamp: str) -> str:
    """Write an ISO time in the local zone, to the second."""
    return f"{datetime.fromisoformat(stamp).astimezone():%Y-%m-%d %H:%M:%S}"


def place_of(incident: Json) -> str:
    """Return `file:line`, or as much of it as is known."""
    return ":".join(str(part) for part in (incident["file"], incident["line"]) if part)


def show_incidents(incidents: Sequence[Json], *, unfolded: bool = False) -> None:
    """Print a few lines for each incident, and any investigation of it that gave no fix."""
    if not incidents:
        say("No incidents.")
    for incident in incidents:
        facts = escaped(f"  {incident['kind']}, {incident['count']}x, ")
        place = place_of(incident) or ("several skills" if incident["affected"] else "no skill")
        heading = [escaped(incident["id"], "bold"), escaped(f"  {place}", "cyan"), facts]
        badges = badge(incident["severity"]), "  ", badge(incident.get("state", ""))
        out.print(Text.assemble(*heading, *badges))
        say(f"  {incident['summary']}")
        if incident["affected"] not in ([], [incident["file"]]):
            say(f"  affects {some(incident['affected'], _SHOWN_FILES)}")
        if remark := incident.get("note") or incident["advice"]:
            say(f"  {remark}", "yellow")
        show_transcript(incident.get("transcript", ()), whole=unfolded)


def show_incident(incident: Json, *, unfolded: bool = False) -> None:
    """Print a stored incident in full, with the investigation that gave no fix."""
    show_incidents([incident], unfolded=unfolded)
    _evidence(incident["evidence"])
    _values(incident["values"])
    _timeline(incident["timeline"])


def show_proposals(proposals: Sequence[Json]) -> None:
    """Print a few lines for each proposal."""
    for p in proposals:
        facts = escaped(f"  {with_agent(p['source'], p['agent'])}, proof {p['proof']}, ")
        heading = [
            escaped(p["id"], "bold"),
            escaped(f"  {files_told(p)}  ", "cyan"),
            badge(p["state"]),
        ]
        out.print(Text.assemble(*heading, facts, badge(p["verdict"])))
        say(f"  {p['summary']}")
        if unproven(p):
            say(f"  {proof_told(p)}", "yellow")
        if p["note"]:
            say(f"  {p['note']}", "dim")


def show_proposal(proposal: Json, *, unfolded: bool = False) -> None:
    """Print a proposal in full. A queued one has evidence and a timeline too."""
    show_proposals([proposal | {"id": proposal["id"] or "not queued"}])
    if parts := proposal.get("rollout"):
        _heading("Rollout")
        grid([(escaped(node_name(it)), badge(it["state"]), escaped(it["note"])) for it in parts])
    _evidence(proposal.get("evidence", ()))
    _values(proposal.get("values", ()))
    _heading("Change")
    say(proposal["cause"])
    show_diff(proposal)
    say("")
    show_checks(proposal)
    show_transcript(proposal.get("transcript", ()), whole=unfolded)
    _timeline(proposal.get("timeline", ()))


def _evidence(records: Sequence[str]) -> None:
    if records:
        _heading("Evidence")
        say(_shortened(records[0]), "dim")


def _values(frames: Sequence[Json]) -> None:
    for it in frames[-1:]:
        _heading(f"Values in {it['function']}, at {it['file']} line {it['line']}")
        texts = ((name, shortened(text, _VALUE_CHARS)) for name, text in it["variables"].items())
        grid([(escaped(name), escaped(text)) for name, text in texts])


def _timeline(trail: Sequence[Json]) -> None:
    if trail:
        _heading("Timeline")
        grid([_timeline_row(entry) for entry in story(trail)])


def show_checks(verdict: Json) -> None:
    """Print a verdict: first what changes, then whether it is safe, then all that was tried."""
    examples = {"Failing input": own_example(verdict), "Counterexample": verdict["counterexample"]}
    for title, example in examples.items():
        if example:
            say(title, HEADING)
            grid([(escaped(label), escaped(text)) for label, text in example.items()])
            say("")
    show_test(verdict)
    verdict = _told_once(verdict)
    if invariants := verdict["invariants"]:
        say("Invariants", HEADING)
        grid([(escaped(i["name"]), badge(i["status"]), escaped(i["detail"])) for i in invariants])
        say("")
    say("Checks", HEADING)
    grid(
        [(escaped(c["name"]), badge(c["result"]), escaped(c["detail"])) for c in verdict["checks"]]
    )
    # A lone edit's file is in the heading. A check has no heading.
    told = [edit["file"] for edit in verdict.get("edits", ())]
    for finding in verdict["findings"]:
        file = finding["file"] if [finding["file"]] != told else None
        place = ", ".join(filter(None, (file, finding["line"] and f"line {finding['line']}")))
        line = place and f" ({place})"
        message = escaped(f" {finding['rule']}{line}: {finding['message']}")
        out.print(Text.assemble(badge(finding["severity"]), message))


def node_name(part: Json) -> str:
    """Return a node's name in a rollout, marked if it is the canary."""
    return f"{part['node']} (canary)" if part["canary"] else str(part["node"])


def detail_with_actor(entry: Json) -> str:
    """Return a trail entry's detail, and who acted unless that was selffix."""
    by = "" if entry["actor"] == "selffix" else f" (by {entry['actor']})"
    return f"{entry['detail']}{by}".strip()


def _timeline_row(entry: Json) -> tuple[Text, ...]:
    return (
        escaped(local_time(entry["time"])),
        badge(entry["event"]),
        escaped(detail_with_actor(entry)),
    )


def _told_once(verdict: Json) -> Json:
    """Without the details that an example, a finding or an invariant gives already."""
    findings, invariants = verdict["findings"], verdict["invariants"]
    said = [it["message"] for it in findings] + [it["detail"] for it in invariants]
    found = [it["message"] for it in findings if it["rule"] == "counterexample"]
    shorter = dict.fromkeys(found, "an input that nobody recorded differs, as shown above")

    def detail(check: Json) -> str:
        repeated = check["result"] != "skipped" and any(check["detail"] in text for text in said)
        return "" if repeated else check["detail"].partition(", the original fails as logged")[0]

    return verdict | {
        "findings": [f | {"message": shorter.get(f["message"], f["message"])} for f in findings],
        "invariants": [i | {"detail": shorter.get(i["detail"], i["detail"])} for i in invariants],
        "checks": [check | {"detail": detail(check)} for check in verdict["checks"]],
    }


def _heading(text: str) -> None:
    say(f"\n{text}", HEADING)


def _shortened(record: str) -> str:
    lines = record.rstrip().split("\n")
    if len(lines) > _EVIDENCE_LINES + 6:
        lines[5:-_EVIDENCE_LINES] = ["  ..."]
    return "\n".join(lines)
