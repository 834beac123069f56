"""Print health for a person: trouble first, and the rest in brief."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime

from rich.text import Text

from selffix.cli.display import local_time, node_name, place_of
from selffix.cli.terminal import badge, escaped, grid, indented, out, say
from selffix.core.wording import Json, files_told, fixes_held, shortened, span, with_agent

_NAME_WIDTH = 26
_BRIEF = 200


def show_health(shown: Json, limit: int | None) -> None:
    """Print the JSON of health, with at most `limit` items of each list."""
    out.print(Text.assemble(("Health: ", "bold"), _badge(shown["health"]["state"])))
    for reason in shown["health"]["reasons"]:
        indented(reason["detail"], 2)
    if shown["budget"] is not None:
        _list("Unsolved incidents", shown["incidents"], _incident, limit)
        if shown["dismissed"]:
            _list("Dismissed incidents", shown["dismissed"], _dismissed, limit)
        _list("Open proposals", shown["proposals"], _proposal, limit)
        if shown["sidecar"]["state"] != "elsewhere":
            _skills(shown, limit)
        _budget(shown["budget"])
    if shown["fleet"]:
        _list("Fleet", shown["fleet"], _member, limit)
    _sidecar(shown["sidecar"], shown["time"])


def _list(title: str, items: list[Json], show: Callable[[Json], None], limit: int | None) -> None:
    say(f"\n{title}: {len(items)}", "bold")
    for item in items[:limit]:
        show(item)
    _rest(items, limit)


def _rest(items: list[Json], limit: int | None) -> None:
    if limit is not None and len(items) > limit:
        say(f"  and {len(items) - limit} more; --all shows them", "dim")


def _incident(it: Json) -> None:
    place = place_of(it) or "no one file"
    reach = f", {len(it['affected'])} skills" if len(it["affected"]) > 1 else ""
    facts = f"{it['severity']}, {it['kind']}, {it['count']}x{reach}, {it['state']}"
    facts += ", edited since" * it["edited_since"]
    indented(f"{it['id']}  {place}  {facts}", 2, "cyan")
    indented(shortened(it["summary"], _BRIEF), 4)
    indented(it["note"] or it["advice"] or "", 4, "yellow")


def _dismissed(it: Json) -> None:
    indented(f"{it['id']}  {it['file'] or 'no one file'}  {it['count']}x  {it['note']}", 2, "dim")


def _proposal(it: Json) -> None:
    source = with_agent(it["source"], it["agent"])
    facts = f"{it['state']}, {source}, proof {it['proof']}, {it['verdict']}"
    indented(f"{it['id']}  {files_told(it)}  {facts}", 2, "cyan")
    indented(shortened(it["note"] or it["summary"], _BRIEF), 4)
    parts = ", ".join(f"{node_name(part)} {part['state']}" for part in it["rollout"])
    indented(shortened(parts, _BRIEF), 4, "dim")


def _member(it: Json) -> None:
    seen = f"{it['role']}, {it['state']}, last seen {local_time(it['last_seen'])}"
    indented(f"{it['name']}  {seen}", 2, "cyan")
    indented(shortened(it["detail"], _BRIEF), 4)


def _skills(shown: Json, limit: int | None) -> None:
    skills, window_s = shown["skills"], shown["window_s"]
    counts = Counter(skill["state"] for skill in skills)
    say(f"\nSkills: {len(skills)}, with the calls of the last {span(window_s)}", "bold")
    indented(", ".join(f"{count} {state}" for state, count in counts.items()), 2)
    heading = ("skill", "state", "calls", "errors", "p95", "fixes held")
    _table(heading, [_skill(skill, shown["proposals"]) for skill in skills[:limit]])
    _rest(skills, limit)
    for skill in skills[:limit]:
        if skill["state"] in ("quarantined", "drifted", "probation"):  # No incident tells of it.
            indented(f"{skill['name']}: {skill['detail']}", 2, "yellow")


def _skill(it: Json, proposals: list[Json]) -> list[Text]:
    name = escaped(it["name"])
    name.truncate(_NAME_WIDTH, overflow="ellipsis")
    figures = (
        str(it["calls"]),
        "-" if it["error_rate"] is None else f"{it['error_rate']:.1%}",
        "-" if it["p95_ms"] is None else span(it["p95_ms"] / 1000),
        fixes_held(it, proposals) or "-",
    )
    return [name, _badge(it["state"]), *map(escaped, figures)]


def _budget(budget: Json) -> None:
    out.print(Text.assemble(("\nBudget step: ", "bold"), _badge(budget["step"])))
    _table(("cap", "used", "limit", "forces"), [_cap(cap) for cap in budget["caps"]])


def _cap(it: Json) -> list[Text]:
    figures = (f"{round(it[name], 4):,.10g}" for name in ("used", "limit"))
    forces = _badge(it["step"]) if it["breached"] else escaped("-")
    return [escaped(it["name"]), *map(escaped, figures), forces]


def _sidecar(sidecar: Json, now: str) -> None:
    since = sidecar["stopped"] or sidecar["started"]
    verb = "stopped" if sidecar["stopped"] else "started"
    facts = f" (pid {sidecar['pid']}, {verb} {local_time(since)})" if since else ""
    if sidecar["state"] == "elsewhere":
        facts = " (this machine is no node; each node's `status` shows its sidecar and skills)"
    out.print(Text.assemble(("\nSidecar: ", "bold"), _badge(sidecar["state"]), facts))
    _table(("loop", "state", "every", "last tick"), [_loop(it, now) for it in sidecar["loops"]])


def _loop(it: Json, now: str) -> list[Text]:
    last = "none yet"
    if it["last_tick"]:
        age = datetime.fromisoformat(now) - datetime.fromisoformat(it["last_tick"])
        last = f"{span(max(round(age.total_seconds()), 0))} ago"
    return [escaped(it["name"]), _badge(it["state"]), escaped(span(it["period_s"])), escaped(last)]


def _badge(state: str) -> Text:
    return badge(state, otherwise="yellow")


def _table(heading: Sequence[str], rows: list[list[Text]]) -> None:
    if rows:
        titles = [escaped(title, "dim") for title in heading]
        grid([(Text(), *row) for row in (titles, *rows)])
