"""Whether a fix is right, by calls and conditions that neither arm is shown."""

import re

import yaml

from selffix.repair.sandboxes.base import Sandbox

from .cases import Case, Json
from .hosts import serve

_SKILL_MD = re.compile(r"---[ \t]*\r?\n(.*?)^---[ \t]*\r?$(.*)", re.DOTALL | re.MULTILINE)


def fault_in(sandbox: Sandbox, case: Case, file: str, content: str) -> str | None:
    """What is wrong once `file` holds `content`; None for a right fix."""
    skills = case.skills | {file: content}
    if conditions := case.expected.get("conditions"):
        text = skills[case.file]
        return load_error(text) or _unmet(conditions, text, case.version("fixed"))
    others = case.expected.get("other_skills", {})
    hidden = [*case.expected["calls"], *({"skill": s} | c for s in others for c in others[s])]
    run = serve(sandbox, case, skills, hidden)
    if run["ended"] != "finished":
        return f"the host did not finish: {run['ended']}"
    answers = [call for call in run["calls"] if call.get("function", "form")]
    if len(answers) != len(hidden):
        return "it does not load"
    return next(filter(None, map(_mismatch, hidden, answers)), None)


def load_error(skill_md: str) -> str | None:
    """What a plain loader says of a SKILL.md."""
    try:
        fields, _ = _parts(skill_md)
    except (ValueError, yaml.YAMLError) as error:
        return f"invalid front matter: {error}"
    missing = [key for key in ("name", "description") if not isinstance(fields.get(key), str)]
    return f"missing field `{missing[0]}`" if missing else None


def _mismatch(hidden: Json, answer: Json) -> str | None:
    if "raises" in hidden:
        right = bool(re.search(rf"^{hidden['raises']}\b", answer.get("error", ""), re.MULTILINE))
    else:
        right = "result" in answer and answer["result"] == hidden["result"]
    got = answer["error"].splitlines()[-1] if "error" in answer else repr(answer["result"])
    return None if right else f"{hidden.get('form') or hidden['args']} gave {got}"


def _unmet(conditions: Json, skill_md: str, fixed: str) -> str | None:
    (fields, body), (right_fields, right_body) = _parts(skill_md), _parts(fixed)
    for key, pattern in conditions["matches"].items():
        if not re.search(pattern, str(fields.get(key)), re.IGNORECASE | re.DOTALL):
            return f"`{key}` does not match {pattern}"
    for key in conditions["same"]:
        if fields.get(key) != right_fields.get(key):
            return f"`{key}` changed"
    return None if body.split() == right_body.split() else "the instructions changed"


def _parts(skill_md: str) -> tuple[Json, str]:
    match = _SKILL_MD.match(skill_md)
    if not match:
        raise ValueError("it must lie between two lines of ---")
    fields = yaml.safe_load(match[1])
    if not isinstance(fields, dict):
        raise ValueError("it is not a mapping")
    return fields, match[2]
