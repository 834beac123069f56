"""Serve a `Desk` on standard input and output, with the MCP SDK."""

import re
from collections import defaultdict
from importlib.metadata import version
from itertools import count
from typing import Any

import anyio
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from selffix.sidecar.mcp.desk import Desk
from selffix.sidecar.mcp.tools import INSTRUCTIONS, OFFERS, Offer

_PULSE_S = 2
_NAME_CHARS = 40

Request = ServerRequestContext[Any]


def serve(desk: Desk) -> None:
    """Answer one client until it closes standard input."""
    anyio.run(_serve, desk)


async def _serve(desk: Desk) -> None:
    turns = defaultdict[str, anyio.Lock](anyio.Lock)

    async def list_tools(request: Request, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(map(_tool, OFFERS.values())))

    async def call_tool(
        request: Request, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        arguments = call.arguments or {}
        async with anyio.create_task_group() as pulse:
            pulse.start_soon(_keep_waiting, request)
            # The lock is fair, so an `edit` and a `propose` that are sent together keep their
            # order. A call that is cancelled holds it until its thread has ended.
            async with turns[str(arguments.get("incident"))]:
                answer = await anyio.to_thread.run_sync(
                    desk.answer, _agent(request), call.name, arguments
                )
            pulse.cancel_scope.cancel()
        content = types.TextContent(type="text", text=answer.text)
        return types.CallToolResult(content=[content], is_error=answer.failed)

    server = Server(
        "selffix",
        version=version("selffix"),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    # While this is open, whatever else is printed goes to standard error.
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def _tool(offer: Offer) -> types.Tool:
    hints = types.ToolAnnotations(
        read_only_hint=False, destructive_hint=False, open_world_hint=False
    )
    return types.Tool(
        name=offer.name, description=offer.description, input_schema=offer.schema, annotations=hints
    )


def _agent(request: Request) -> str:
    """The client's name for itself. It goes into notices and commits, so only plain signs stay."""
    client = request.session.client_params
    words = re.findall(r"[\w.-]+", client.client_info.name if client else "", re.ASCII)
    return " ".join(words)[:_NAME_CHARS].strip() or "unnamed"


async def _keep_waiting(request: Request) -> None:
    """Some clients give up on a call unless they hear of progress."""
    for seconds in count(_PULSE_S, _PULSE_S):
        await anyio.sleep(_PULSE_S)
        await request.session.report_progress(seconds, message="selffix is at work")
