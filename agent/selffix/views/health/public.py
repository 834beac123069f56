"""Health as scripts see it. Names here are never changed or removed (see docs/health.md)."""

from selffix.core.settings import Settings
from selffix.core.wording import Json
from selffix.views.health.records import Health
from selffix.views.public import Public
from selffix.views.queries import with_rollout


def health_json(health: Health, settings: Settings) -> Json:
    public = Public(settings)
    # These first: they teach `public` the secrets that the other texts may repeat.
    incidents = [public.ticket(ticket) for ticket in health.incidents]
    proposals = [with_rollout(public, proposal) for proposal in health.proposals]
    shown = health.model_dump(mode="json", exclude={"incidents", "proposals"})
    for item in (*shown["reasons"], *shown["skills"], *shown["fleet"]):
        item["detail"] = item["detail"] and public.mask(item["detail"])
    for loop in shown["sidecar"]["loops"]:
        loop["troubles"] = [public.mask(trouble) for trouble in loop["troubles"]]
    verdict = {
        "state": health.state,
        "sidecar": health.state_of("sidecar"),
        "skills": health.state_of("skills"),
        "reasons": shown.pop("reasons"),
    }
    return {"health": verdict, **shown, "incidents": incidents, "proposals": proposals}
