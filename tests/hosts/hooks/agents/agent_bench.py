"""Skills whose scripts really run, and transcripts of that in each agent's layout."""

import json
import subprocess
import sys

from selffix.detect.diagnose.grouping import summarise
from tests.detect.diagnose.bench import Bench, events_of

THERE = "/home/user/.agents/skills"
SCRIPT = "divide/scripts/run.py"
DIVIDE = """\
import sys

def main(a, b):
    print(int(a) / int(b))

if __name__ == "__main__":
    main(*sys.argv[1:])
"""
HEAD = "---\nname: {}\ndescription: Use when: dividing\n---\n"


class AgentBench(Bench):
    def __init__(self, folder):
        super().__init__(folder)
        for name in ("divide", "other"):
            self.write({f"{name}/SKILL.md": HEAD.format(name), f"{name}/scripts/run.py": DIVIDE})

    def run(self, command):
        """The command, its output and its exit code, as on a machine with the skills in THERE."""
        here = command.replace(THERE, str(self.root)).replace("python", f"{sys.executable} -SB")
        done = subprocess.run(
            ["bash", "-c", here],
            cwd=self.root.parent,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        return command, done.stdout.replace(str(self.root), THERE), done.returncode

    def read(self, *logs, host="agent-skills"):
        """Each log is text, or a list of JSON records."""
        files = [self.root.parent / f"{number}.log" for number in range(len(logs))]
        for file, log in zip(files, logs, strict=True):
            file.write_text(log if isinstance(log, str) else "\n".join(map(json.dumps, log)))
        return events_of(self.root, host, *files)

    def diagnose(self, *logs, **host):
        return summarise(self.read(*logs, **host)).incidents


def codex_call(id, name="exec_command", **arguments):
    call = {"type": "function_call", "name": name, "arguments": json.dumps(arguments)}
    return {"type": "response_item", "payload": {**call, "call_id": id}}


def codex_output(id, state, output):
    text = f"Chunk ID: 1a2b\nWall time: 0.1 seconds\nProcess {state}\nOutput:\n{output}"
    payload = {"type": "function_call_output", "call_id": id, "output": text}
    return {"type": "response_item", "payload": payload}


def codex(command, output, status, id="c1", **more):
    ended = codex_output(id, f"exited with code {status}", output)
    return [codex_call(id, cmd=command, **more), ended]


def gemini_tool(id, name, args, text):
    result = [{"functionResponse": {"id": id, "name": name, "response": {"output": text}}}]
    call = {"id": id, "name": name, "args": args, "result": result, "status": "success"}
    return {"id": "m1", "type": "gemini", "content": "", "toolCalls": [call]}


def gemini(command, output, status, id="c1"):
    code = f"\nExit Code: {status}" if status else ""
    text = f"Output: {output.strip() or '(empty)'}{code}\nProcess Group PGID: 7"
    message = gemini_tool(id, "run_shell_command", {"command": command}, text)
    return [message, {"$set": {"lastUpdated": "2026-08-01T10:00:00Z"}}, message]


def openclaw(command, output, status, id="c1"):
    call = {"type": "toolCall", "id": id, "name": "exec", "arguments": {"command": command}}
    text = output + (f"\n\n(Command exited with code {status})" if status else "")
    result = {
        "role": "toolResult",
        "toolCallId": id,
        "content": [{"type": "text", "text": text}],
        "details": {"status": "completed", "exitCode": status},
    }
    messages = [{"role": "assistant", "content": [call]}, result]
    return [{"type": "message", "message": message} for message in messages]


def hermes(command, output, status, id="c1"):
    function = {"name": "terminal", "arguments": json.dumps({"command": command})}
    content = json.dumps({"output": output, "exit_code": status, "error": None})
    return [
        {"role": "assistant", "tool_calls": [{"id": id, "function": function}]},
        {"role": "tool", "tool_call_id": id, "content": content},
    ]


def codex_event(command, output, status, id="exec-1", **times):
    item = {"type": "CommandExecution", "id": id, "command": ["/bin/bash", "-lc", command]}
    item |= {"cwd": "file:///home/user/my%20work", "aggregated_output": output, "exit_code": status}
    return [{"type": "event_msg", "payload": {"type": "item_completed", "item": item, **times}}]


def claude_tool(id, name, arguments, text, failed=False):
    call = {"type": "tool_use", "id": id, "name": name, "input": arguments}
    result = {"type": "tool_result", "tool_use_id": id, "content": text, "is_error": failed}
    return [
        {"type": role, "uuid": role + id, "sessionId": "s", "message": {"content": [part]}}
        for role, part in (("assistant", call), ("user", result))
    ]


def claude_code(command, output, status, id="c1"):
    text = f"Exit code {status}\n{output}" if status else output
    return claude_tool(id, "Bash", {"command": command}, text, failed=bool(status))


def opencode_tool(id, name, arguments, **state):
    state = {"status": "completed", "input": arguments, **state}
    return {"type": "tool", "tool": name, "callID": id, "state": state}


def opencode(command, output, status, id="c1"):
    ended = {"output": output, "metadata": {"exit": status}}
    return [opencode_tool(id, "bash", {"command": command}, **ended)]


AGENTS = {
    "claude-code": claude_code,
    "codex": codex,
    "gemini": gemini,
    "hermes": hermes,
    "openclaw": openclaw,
    "opencode": opencode,
}
CHAT = {
    "claude-code": lambda role, text: {"type": role, "uuid": "u", "message": {"content": text}},
    "codex": lambda role, text: {
        "type": "response_item",
        "payload": {"type": "message", "role": role, "content": [{"text": text}]},
    },
    "gemini": lambda role, text: {"type": role.replace("assistant", "gemini"), "content": text},
    "hermes": lambda role, text: {"role": role, "content": text},
    "openclaw": lambda role, text: {"type": "message", "message": {"role": role, "content": text}},
    "opencode": lambda _, text: {"type": "text", "text": text},
}
