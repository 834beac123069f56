"""A SKILL.md is text that an agent reads. No agent runs here, so no step can be shown."""

from .probing import serve, unavailable

if __name__ == "__main__":
    serve(lambda request: lambda step: unavailable("only the agent itself can load a SKILL.md"))
