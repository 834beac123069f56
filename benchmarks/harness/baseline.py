"""The arm to beat: one call to the model, and its answer taken unchecked."""

import json
import re
import time

from selffix.repair.draft import provider
from selffix.repair.draft.dialect import Dialect
from selffix.repair.draft.responses import Responses

from .cases import Case, Json
from .judge import load_error

_SYSTEM = "You are a careful programmer who fixes bugs."
_PROMPT = """\
The file {file} is failing.

```
{source}```

{evidence}

Fix the cause of the failure and change nothing else.
Reply with the complete corrected file in one fenced code block."""
_BLOCK = re.compile(r"^[ \t]*(`{3,})[^\n`]*\n(.*?)^[ \t]*\1`*[ \t]*$", re.DOTALL | re.MULTILINE)


def ask_once(case: Case, model: str, api_base: str | None, deadline_s: float) -> Json:
    source = case.skills[case.file]
    prompt = _PROMPT.format(file=case.file, source=source, evidence=_evidence(case))
    request = provider.Request.single(_SYSTEM, prompt, max_tokens=len(source) // 2 + 512)
    dialect = Dialect.of(model)
    started = time.monotonic()
    reply = provider.complete(dialect, api_base, request, deadline_s, Responses())
    seconds = time.monotonic() - started
    block = _BLOCK.search(reply.text)
    offers = [{"file": case.file, "content": block[2], "verdict": "unchecked"}] if block else []
    spent = {"calls": 1, "tokens": reply.tokens or 0, "seconds": seconds}
    return {"offers": offers, "reply": reply.text, **spent}


def _evidence(case: Case) -> str:
    """What selffix is given, less the routine lines that a person would not paste."""
    logs = case.logs
    if not logs:
        return f"The error:\n{load_error(case.skills[case.file])}"
    lines = [line for line in logs["host.log"].splitlines() if line and " INFO " not in line]
    records = map(json.loads, logs.get("calls.jsonl", "").splitlines())
    if calls := [_shown(record) for record in records if record["function"]]:
        lines += ["", "Recent calls:", *calls]
    return "\n".join(["The log:", *lines])


def _shown(record: Json) -> str:
    arguments = [*map(repr, record["args"]), *(f"{k}={v!r}" for k, v in record["kwargs"].items())]
    ending = "failed" if "error" in record else f"returned {record['result']!r}"
    return f"{record['skill']}.{record['function']}({', '.join(arguments)}) {ending}"
