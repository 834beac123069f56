"""The tools that a model is offered, as it is told of them. `workbench` does what they say."""

import json
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from selffix.core.errors import RefusedError
from selffix.repair.draft.provider import ToolCall


class Read(BaseModel):
    """Show up to 400 lines of a file of the skill, with your edits, or of an installed package."""

    path: str = Field(description="A file of the skill, or one like `requests/models.py`.")
    first_line: int = 1
    last_line: int = 0


class Search(BaseModel):
    """List the lines that hold a text, in the skill's files or in an installed package."""

    text: str = Field(min_length=1, description="Exact text. Separate alternatives with `|`.")
    path: str = Field(
        "", description="A package, such as `requests`, or a file. Default: the skill."
    )


class Run(BaseModel):
    """Run a script in the skill's language in the sandbox, with your edits, and show its output."""

    code: str


class Test(BaseModel):
    """Save the test, replacing the last, and run it on the original and on your edits, if any."""

    code: str = Field(description="A pytest module or a script. SELFFIX_SKILLS names the skills.")


class Edit(BaseModel):
    """Replace a text that occurs exactly once in an existing file of the skill."""

    path: str
    old: str
    new: str


class Submit(BaseModel):
    """Have your edits judged, with the saved test. A `pass` ends the work."""

    cause: str = Field(description="What caused the failure, in one sentence for the reviewer.")


class Stop(BaseModel):
    """End the work: with a question, as the skill is not at fault, or `done` with what is kept."""

    reason: Literal["question", "not_the_skills_fault", "done"]
    message: str = Field("", description="The question, or what is at fault, for a person.")


Tool = Read | Search | Run | Test | Edit | Submit | Stop
_TOOLS: dict[str, type[Tool]] = {
    tool.__name__.lower(): tool for tool in (Read, Search, Run, Test, Edit, Submit, Stop)
}


def offered(*, runs_code: bool) -> list[dict[str, Any]]:
    """Describe the tools as a request lists them."""
    tools = [(name, it) for name, it in _TOOLS.items() if runs_code or it not in (Run, Test)]
    return [{"type": "function", "function": _described(*tool)} for tool in tools]


def _described(name: str, tool: type[Tool]) -> dict[str, Any]:
    """Only with the keys that every provider takes."""
    schema = tool.model_json_schema()
    properties = {
        field: {key: said[key] for key in ("type", "enum", "description") if key in said}
        for field, said in schema["properties"].items()
    }
    parameters = {"type": "object", "properties": properties, "required": schema["required"]}
    return {"name": name, "description": schema["description"], "parameters": parameters}


def parse(call: ToolCall) -> Tool:
    """Return the tool with its arguments. Raises RefusedError with what is wrong."""
    if call.name not in _TOOLS:
        raise RefusedError("bad-call", f"there is no such tool; use one of {', '.join(_TOOLS)}")
    try:
        return _TOOLS[call.name].model_validate_json(call.arguments)
    except ValidationError as error:
        problems = (": ".join([*map(str, it["loc"]), it["msg"]]) for it in error.errors())
        raise RefusedError("bad-call", f"bad arguments: {'; '.join(problems)}") from None


def spelt(arguments: str) -> str:
    """Return a tool's arguments as a person would read them."""
    try:
        pairs = [(name, str(value)) for name, value in json.loads(arguments).items()]
    except (ValueError, AttributeError, RecursionError):
        return arguments
    return "\n".join(name + (":\n" if "\n" in text else ": ") + text for name, text in pairs)
