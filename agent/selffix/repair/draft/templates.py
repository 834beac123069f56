"""Render the prompt templates: the user's own, or else the built-in ones."""

import re
from collections.abc import Mapping
from pathlib import Path

from selffix.core.errors import UsageError


def render(name: str, variables: Mapping[str, object], overrides: Path | None) -> str:
    import jinja2  # A mechanical fix does not wait for it.

    if overrides and not overrides.is_dir():
        message = f"the prompts folder {overrides} does not exist; mend drafting.prompts"
        raise UsageError("bad-prompt", message)
    own = jinja2.FileSystemLoader([overrides] if overrides else [], encoding="utf-8-sig")
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([own, jinja2.PackageLoader("selffix.prompts", "")]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["fence"] = _fence
    try:
        return environment.get_template(name).render(variables)
    except Exception as error:
        if not overrides:
            raise
        line = f", line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else ""
        message = f"the prompt {overrides / name}{line} is broken: {error}; mend or remove it"
        raise UsageError("bad-prompt", message) from error


def _fence(text: str, language: str = "text") -> str:
    """A block whose fence is longer than any in the text, which therefore cannot close it."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    body = text.rstrip("\n")
    return f"{fence}{language}\n{body}\n{fence}"
