import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from benchmarks import relay

SYSTEM = {"role": "system", "content": "Be brief."}
TOOLS = [{"type": "function", "function": {"name": "edit", "parameters": {}}}]
CODE = 'print("a\\n")  # \'\n'


@pytest.fixture
def ask(tmp_path):
    """Send a request in the background, and return the future of the reply's message."""
    with relay.Relay(tmp_path) as server, ThreadPoolExecutor() as pool:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1/chat/completions"

        def post(messages):
            body = {"model": "m", "messages": messages, "tools": TOOLS}
            return httpx.post(url, json=body, timeout=60).json()["choices"][0]["message"]

        yield lambda *messages: pool.submit(post, messages)
        server.shutdown()


def answerer(*arguments, says=""):
    command = [sys.executable, relay.__file__, *arguments]
    return subprocess.run(command, input=says, capture_output=True, text=True)


def user(text):
    return {"role": "user", "content": text}


def test_tool_calls_arrive_unescaped_and_nothing_is_printed_twice(tmp_path, ask):
    first = ask(SYSTEM, user("Mend it."))
    shown = answerer("next", tmp_path).stdout
    assert all(part in shown for part in ("Be brief.", '"name": "edit"', "Mend it."))

    relay.send_reply(tmp_path, f"[[call]]\ntool = 'edit'\nnew = '''\n{CODE}'''\n[[call]]\ntool='x'")

    edit, other = first.result()["tool_calls"]
    assert json.loads(edit["function"]["arguments"]) == {"new": CODE}
    assert other["function"] == {"name": "x", "arguments": "{}"}
    result = {"role": "tool", "tool_call_id": edit["id"], "content": "Edited."}
    second = ask(SYSTEM, user("Mend it."), first.result(), result)
    expected = f"##### Conversation 001\n\n=== tool {edit['id']}\nEdited.\n"
    assert answerer("next", tmp_path).stdout == expected
    relay.send_reply(tmp_path, "text = 'Done.'")
    assert second.result() == {"role": "assistant", "content": "Done."}


@pytest.mark.parametrize("unfit", ["", "plain words", "tool = 'edit'", "[[call]]\npath = 'a'"])
def test_an_unfit_reply_is_not_sent(tmp_path, ask, unfit):
    asked = ask(user("Mend it."))
    answerer("next", tmp_path)

    refused = answerer("reply", tmp_path, says=unfit)

    assert (refused.returncode, refused.stderr[:16]) == (2, "Nothing was sent")
    relay.send_reply(tmp_path, "text = 'Again.'")
    assert asked.result()["content"] == "Again."


def test_a_long_request_comes_in_pages(tmp_path, ask):
    ask(user("x" * 30_000 + "The end."))

    assert "--page 2" in answerer("next", tmp_path).stdout
    assert answerer("next", tmp_path, "--page", "2").stdout.endswith("The end.\n")
    relay.send_reply(tmp_path, "text = 'Read.'")


def test_the_answerer_is_told_when_the_command_has_ended(tmp_path):
    asking = "import httpx, sys; httpx.post(sys.argv[2], json={'messages': []}, timeout=60)"
    command = [sys.executable, relay.__file__, "serve", tmp_path, "--", sys.executable, "-c"]
    with subprocess.Popen([*command, asking]) as served:
        answerer("next", tmp_path)

        assert "All is done" in answerer("reply", tmp_path, says="text = 'Yes.'").stdout

    assert served.returncode == 0
