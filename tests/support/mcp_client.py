"""The MCP SDK's own client, on a real `selffix mcp`, for tests that are not async."""

import json
import sys
from contextlib import contextmanager
from functools import partial

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.types import Implementation


def command(site):
    """The server's command line, as a user gives it to an agent."""
    return [sys.executable, "-m", "selffix", "mcp", "--config", str(site.folder / "selffix.toml")]


def fenced_json(text):
    return json.loads(text[text.index("```text\n") + 8 : text.rindex("```")])


class Session:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client
        self.heard = []

    def send(self, tool, progress=None, **arguments):
        """Send a call, and return the future of its result."""
        call = partial(self.client.call_tool, tool, arguments, progress_callback=progress)
        return self.portal.start_task_soon(call)

    def call(self, tool, **arguments):
        return self._text(tool, arguments, fails=False)

    def refused(self, tool, **arguments):
        return self._text(tool, arguments, fails=True)

    def incidents(self):
        return fenced_json(self.call("incidents"))["incidents"]

    def _text(self, tool, arguments, fails):
        result = self.send(tool, **arguments).result()
        [content] = result.content
        self.heard.append(content.text)
        assert result.is_error == fails, content.text
        assert "A bug in selffix" not in content.text
        return content.text


@contextmanager
def connected(site, name="test-agent", mode="auto", flags=()):
    """Start the server as agents do: in another folder, with few variables."""
    program, *arguments = command(site)
    server = StdioServerParameters(command=program, args=[*arguments, *flags], cwd="/")
    client = Client(server, client_info=Implementation(name=name, version="1"), mode=mode)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield Session(portal, client)
