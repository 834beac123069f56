"""A SKILL.md is text that an agent reads. No agent runs here, so no step can be shown."""

from __future__ import annotations

from .probing import Json, serve


def answer(step: Json) -> Json:
    return {"outcome": "unavailable", "message": "only the agent itself can load a SKILL.md"}


if __name__ == "__main__":
    serve(lambda request: answer)
