"""Coding sessions, made up from a seed, and written in each agent's layout."""

import json
import random
import sqlite3
import sysconfig
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any, NamedTuple

import zstandard

Json = dict[str, Any]
dumps = partial(json.dumps, separators=(",", ":"), ensure_ascii=False)

HOME, WORK = "/home/user/.agents/skills", "/home/user/work"
SKILLS = {
    "tally": "scripts/tally.py",
    "pdf-pages": "scripts/extract.py",
    "release-notes": "scripts/run.py",
    "sheet": "scripts/convert.py",
    "link-check": "scripts/check.py",
    "thumbnails": "scripts/main.py",
}
BROKEN = ("tally", "sheet")
_SCRIPT = "import sys\n\nprint(100 / int(sys.argv[1]))\n"
_CRASH = (
    'Traceback (most recent call last):\n  File "{}", line 3, in <module>\n'
    "    print(100 / int(sys.argv[1]))\nZeroDivisionError: division by zero\n"
)
_DOCUMENTED = {
    "pdf-pages": "pdftotext -layout FILE",
    "release-notes": "git describe --tags",
    "thumbnails": "pip install pillow",
}
_COMMANDS = (
    "ls -la src/{word}",
    "git status --short",
    "git diff -- src/{word}.py",
    "grep -rn '{word}' src | head -{n}",
    "rg -n 'def {word}' --type py",
    "sed -n '1,{n}p' src/{word}.py",
    "cat src/{word}.py",
    "cd {work} && python -m pytest tests/test_{word}.py -x -q 2>&1 | tail -{n}",
    "python3 tools/{word}_report.py --limit {n}",
    "ruff check src/{word}.py && mypy src",
    "find . -name '{word}*' -not -path './.git/*'",
    "python3 - <<'EOF'\nimport {word}\nprint({word}.__file__, {n})\nEOF",
    "npm test -- {word}",
    "make {word}",
)


class Step(NamedTuple):
    """One reply of the model, with the tool that it called, if any."""

    id: str
    time: float
    asked: str
    """What the user typed before it. Mostly nothing."""
    said: str
    tool: str = ""
    """`shell`, `read` or `edit`."""
    given: Json = {}  # noqa: RUF012
    output: str = ""
    status: int = 0
    broke: str = ""
    """The skill whose script crashed."""


def skills_in(folder: Path) -> None:
    for name, script in SKILLS.items():
        (file := folder / "skills" / name / script).parent.mkdir(parents=True)
        file.write_text(_SCRIPT)
        commands = "\n".join([_DOCUMENTED.get(name, ""), f"python3 {script} N"]).strip()
        head = f"---\nname: {name}\ndescription: Use it for {name}.\n---\n"
        (file.parents[1] / "SKILL.md").write_text(f"{head}\n```sh\n{commands}\n```\n")


@cache
def _texts() -> tuple[str, str]:
    """Python's manual, and the code of its library, in which errors are raised on every page."""
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py"))
    return " ".join(" ".join(topics.values()).split()), "".join(it.read_text() for it in files)


def _piece(dice: random.Random, text: str, median: int) -> str:
    start = dice.randrange(len(text) - 30_000)
    return text[start : start + min(30_000, int(median * dice.lognormvariate(0, 1)))]


def steps(dice: random.Random, time: float) -> Iterator[Step]:
    """A session without end. Of its tool calls 45% are commands, and 1 in 20 of those a skill's."""
    prose, code = (partial(_piece, dice, text) for text in _texts())
    while True:
        time += dice.uniform(3, 30)
        asked = prose(200) if dice.random() < 0.1 else ""
        step = Step(f"{dice.getrandbits(96):024x}", time, asked, prose(300))
        word = dice.choice(("parser", "orders", "client", "cache", "views", "errors", "billing"))
        path, kind = f"{WORK}/src/{word}.py", dice.random()
        if kind < 0.1:
            yield step._replace(said=prose(900))
        elif kind < 0.4:
            yield step._replace(tool="read", given={"file_path": path}, output=code(3000))
        elif kind < 0.595:
            given = {"file_path": path, "old_string": code(300), "new_string": code(500)}
            yield step._replace(tool="edit", given=given, output=code(600))
        elif dice.random() < 0.05:
            yield _skill_run(dice, step._replace(output=code(300)))
        else:
            command = dice.choice(_COMMANDS).format(word=word, n=dice.randrange(200), work=WORK)
            failed = dice.random() < 0.12
            output = code(600) + _CRASH.format(path) * failed
            yield step._replace(
                tool="shell", given={"command": command}, output=output, status=int(failed)
            )


def _skill_run(dice: random.Random, step: Step) -> Step:
    name = dice.choice([*SKILLS])
    script, number = f"{HOME}/{name}/{SKILLS[name]}", dice.randrange(1, 1000)
    if name in BROKEN and dice.random() < 0.4:
        step, number = step._replace(output=_CRASH.format(script), status=1, broke=name), 0
    commands = (f"python3 {script} {number}", f"cd {HOME}/{name} && python {SKILLS[name]} {number}")
    return step._replace(tool="shell", given={"command": dice.choice(commands)})


def _iso(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def _usage(step: Step) -> Json:
    names = ("input_tokens", "cached_input_tokens", "output_tokens", "reasoning", "total_tokens")
    return dict.fromkeys(names, len(step.said))


def claude_code(session: str, step: Step, first: bool) -> Iterator[Json]:
    id = f"toolu_{step.id}"
    common = {"uuid": str(uuid.UUID(step.id + "0" * 8)), "timestamp": _iso(step.time)}
    common |= {"userType": "external", "entrypoint": "cli", "cwd": WORK, "sessionId": session}
    common |= {"version": "2.1.358", "gitBranch": "main"}

    def record(role: str, content: object, **more: object) -> Json:
        message = {"role": role, "content": content}
        if role == "assistant":
            message |= {"id": f"msg_{step.id}", "type": "message", "model": "claude"}
            message |= {"stop_reason": "tool_use", "usage": _usage(step) | {"speed": "standard"}}
        head = {"parentUuid": session, "isSidechain": False, "message": message, "type": role}
        return head | more | common

    if step.asked or first:
        yield {"type": "last-prompt", "lastPrompt": step.asked[:200], "sessionId": session}
        yield record("user", step.asked)
    yield record("assistant", [{"type": "text", "text": step.said}])
    if step.tool:
        name = {"shell": "Bash", "read": "Read", "edit": "Edit"}[step.tool]
        yield record(
            "assistant", [{"type": "tool_use", "id": id, "name": name, "input": step.given}]
        )
        text = f"Exit code {step.status}\n" * step.status + step.output
        result = {"type": "tool_result", "content": text, "tool_use_id": id}
        yield record(
            "user",
            [result | {"is_error": bool(step.status)}],
            toolUseResult={"stdout": step.output, "stderr": "", "interrupted": False},
            timestamp=_iso(step.time + 1),
        )


def codex(session: str, step: Step, first: bool) -> Iterator[Json]:
    """Half of the sessions call tools from JavaScript. Files are read by commands."""
    id, ms = f"call_{step.id}", int(step.time * 1000)

    def record(type: str, kind: str, after: int = 0, /, **payload: object) -> Json:
        payload = {"type": kind, **payload, "thread_id": session, "turn_id": session}
        return {"timestamp": _iso(step.time + after), "type": type, "payload": payload}

    item, event = partial(record, "response_item"), partial(record, "event_msg")
    if step.asked or first:
        yield record("session_meta" if first else "turn_context", "", cwd=WORK)
        yield item("message", role="user", content=[{"type": "input_text", "text": step.asked}])
    yield item("message", role="assistant", content=[{"type": "output_text", "text": step.said}])
    yield event("item_completed", item={"type": "AgentMessage", "id": step.id, "text": step.said})
    if step.tool == "edit":
        patch = "*** Update File: " + "\n".join(step.given.values())
        yield item("custom_tool_call", call_id=id, name="apply_patch", input=patch)
        yield item("custom_tool_call_output", 1, call_id=id, output="Success.")
    elif step.tool:
        command = step.given.get("command") or f"nl -ba {step.given['file_path']}"
        arguments, in_code = json.dumps({"cmd": command}), session[0] < "8"
        if in_code:
            code = f"text(await tools.exec_command({arguments}));"
            yield item("custom_tool_call", call_id=id, name="exec", input=code)
        else:
            yield item("function_call", name="exec_command", arguments=arguments, call_id=id)
        run: Json = {"type": "CommandExecution", "id": f"exec-{step.id}" if in_code else id}
        run |= {"command": ["/bin/bash", "-lc", command], "cwd": f"file://{WORK}"}
        ended = {"aggregated_output": step.output, "exit_code": step.status}
        yield event(
            "item_completed", 1, item=run | ended, started_at_ms=ms, completed_at_ms=ms + 900
        )
        if in_code:
            said = dumps({"exit_code": step.status, "output": step.output})
            output = [{"type": "input_text", "text": it} for it in ("Script completed\n", said)]
            yield item("custom_tool_call_output", 1, call_id=id, output=output)
        else:
            said = f"Process exited with code {step.status}\nOutput:\n{step.output}"
            yield item("function_call_output", 1, call_id=id, output=said)
    usages = dict.fromkeys(("total_token_usage", "last_token_usage"), _usage(step))
    yield event("token_count", 1, info=usages)


def gemini(session: str, step: Step, first: bool) -> Iterator[Json]:
    """It writes a message anew at each stage of its call, and the result again for its model."""
    head = {"id": step.id, "timestamp": _iso(step.time)}
    updated = {"$set": {"lastUpdated": head["timestamp"]}}
    if first:
        yield {"sessionId": session, "projectHash": step.id, "startTime": head["timestamp"]}
        context = f"<session_context>\n- **Workspace Directories:**\n  - {WORK}\n"
        yield head | {"type": "user", "content": [{"text": context}]}
    if step.asked:
        yield from (head | {"type": "user", "content": [{"text": step.asked}]}, updated)
    reply = head | {"type": "gemini", "content": step.said, "thoughts": [], "tokens": _usage(step)}
    yield from (reply, updated)
    if step.tool:
        name = {"shell": "run_shell_command", "read": "read_file", "edit": "replace"}[step.tool]
        call, text = {"id": f"{name}_{step.id}", "name": name}, step.output
        if step.tool == "shell":
            text = f"Output: {text}" + "\nExit Code: 1" * step.status + "\nProcess Group PGID: 7"
        result = [{"functionResponse": call | {"response": {"output": text}}}]
        ended = {"status": "success", "result": result, "resultDisplay": step.output}
        for stage in ({"status": "scheduled"}, ended):
            yield reply | {"toolCalls": [call | {"args": step.given} | stage]}
        yield from (head | {"type": "user", "content": result}, updated)


def openclaw(session: str, step: Step, first: bool) -> Iterator[Json]:
    id, head = f"call_{step.id}", {"id": step.id, "parentId": session, "timestamp": _iso(step.time)}

    def record(role: str, content: object, **more: object) -> Json:
        message = {"role": role, "content": content, **more, "__openclaw": {"runId": session}}
        return {"type": "message", **head, "message": message}

    if first:
        yield {"type": "session", "version": 4, **head, "cwd": WORK}
    if step.asked:
        yield record("user", step.asked)
    name = "exec" if step.tool == "shell" else step.tool
    call = {"type": "toolCall", "id": id, "name": name, "arguments": step.given}
    parts = [{"type": "text", "text": step.said}, *[call] * bool(name)]
    yield record("assistant", parts, provider="mock", model="mock", usage=_usage(step))
    if name:
        ended = {"status": "completed", "exitCode": step.status, "aggregated": step.output}
        content, details = [{"type": "text", "text": step.output}], ended if name == "exec" else {}
        yield record("toolResult", content, toolCallId=id, toolName=name, details=details)
        yield {"type": "custom", "customType": "openclaw.cache-ttl", "data": {"key": id}, **head}


def opencode(session: str, step: Step, first: bool) -> Iterator[Json]:
    if step.asked:
        yield {"type": "text", "text": step.asked}
    yield from ({"type": "step-start"}, {"type": "text", "text": step.said})
    if step.tool:
        ms, name = int(step.time * 1000), "bash" if step.tool == "shell" else step.tool
        state = {"status": "completed", "input": step.given, "output": step.output}
        state |= {"metadata": {"output": step.output, "exit": step.status}}
        state |= {"time": {"start": ms, "end": ms + 900}}
        yield {"type": "tool", "tool": name, "callID": f"call_{step.id}", "state": state}
    yield {"reason": "tool-calls", "type": "step-finish", "tokens": _usage(step), "cost": 0}


def hermes(session: str, step: Step, first: bool) -> Iterator[Json]:
    id, name = f"call_{step.id}", {"shell": "terminal", "read": "read_file"}.get(step.tool, "patch")
    if step.asked:
        yield {"role": "user", "content": step.asked}
    function = {"name": name, "arguments": json.dumps(step.given)}
    calls = [{"id": id, "call_id": id, "type": "function", "function": function}]
    yield {"role": "assistant", "content": step.said, "tool_calls": calls if step.tool else None}
    if step.tool:
        content = json.dumps({"output": step.output, "exit_code": step.status, "error": None})
        yield {"role": "tool", "content": content, "tool_call_id": id}


class Store(NamedTuple):
    """An agent's SQLite store, with the columns that selffix reads."""

    schema: str
    table: str
    row: Callable[[int, str, float, Json], tuple[object, ...]]
    """Of a record's number, session, time and fields."""
    texts: str
    """The query for all the JSON in it."""


def _openclaw_row(number: int, session: str, time: float, record: Json) -> tuple[object, ...]:
    text = dumps(record)
    packed = zstandard.compress(text.encode(), 1) if len(text) >= 1024 else None
    return session, number, None if packed else text, int(time * 1000), packed


def _hermes_row(number: int, session: str, time: float, record: Json) -> tuple[object, ...]:
    calls = record.get("tool_calls") and json.dumps(record["tool_calls"])
    said = record["role"], record["content"], record.get("tool_call_id"), calls
    return number, session, *said, time + (record["role"] == "tool")


AGENTS = {
    "claude-code": claude_code,
    "codex": codex,
    "gemini": gemini,
    "opencode": opencode,
    "openclaw": openclaw,
    "hermes": hermes,
}
STORES = {
    "opencode": Store(
        "CREATE TABLE part (id TEXT PRIMARY KEY, session_id, time_created, data)",
        "part",
        lambda number, session, time, it: (
            f"prt_{number:026}",
            session,
            int(time * 1e3),
            dumps(it),
        ),
        "SELECT data FROM part",
    ),
    "openclaw": Store(
        "CREATE TABLE transcript_events"
        " (session_id, seq, event_json, created_at, event_zstd, PRIMARY KEY (session_id, seq))",
        "transcript_events",
        _openclaw_row,
        "SELECT coalesce(event_json, event_zstd) FROM transcript_events",
    ),
    "hermes": Store(
        "CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id, role, content, tool_call_id,"
        " tool_calls, timestamp)",
        "messages",
        _hermes_row,
        "SELECT iif(role = 'tool', content, coalesce(tool_calls, 'null')) FROM messages",
    ),
}


def write(agent: str, folder: Path, sessions: int, size: int, seed: int = 0) -> list[str]:
    """Write about `size` bytes of JSON in so many sessions. Return the skill of each crash."""
    dice, crashes, rows = random.Random(seed), [], list[tuple[object, ...]]()
    store, time = STORES.get(agent), 1_770_000_000.0
    folder.mkdir()
    for _ in range(sessions):
        session, lines, left = str(uuid.UUID(int=dice.getrandbits(128))), [], size / sessions
        for number, step in enumerate(steps(dice, time)):
            for record in AGENTS[agent](session, step, number == 0):
                lines.append(f"{dumps(record)}\n")
                left -= len(lines[-1])
                if store:
                    rows.append(store.row(len(rows), session, step.time, record))
            crashes += [step.broke] * bool(step.broke)
            if left <= 0:
                time = dice.uniform((time + step.time) / 2, step.time)  # Sessions overlap.
                break
        if not store:
            (folder / f"{session}.jsonl").write_text("".join(lines))
    if store:
        _fill(folder / "store.db", store, rows)
    return crashes


def _fill(path: Path, store: Store, rows: list[tuple[object, ...]]) -> None:
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(store.schema)
        places = ",".join("?" * len(rows[0]))
        connection.executemany(f"INSERT INTO {store.table} VALUES ({places})", rows)
