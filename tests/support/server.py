"""The real server, in a thread of the test's own process."""

from contextlib import contextmanager

import httpx

from selffix.cli.review_queue import queue_of
from selffix.store.workspace import Workspace
from selffix.views.web.server import Server, bind
from tests.support.site import PATIENCE_S

TOKEN = "a-token-for-the-tests"


def bearer(token=TOKEN):
    return {"Authorization": f"Bearer {token}"}


def client_of(url, **options):
    """With no certificates to load, which is most of what a client costs."""
    return httpx.Client(base_url=url, verify=False, trust_env=False, timeout=PATIENCE_S, **options)


@contextmanager
def serving(site, workspace=None, *, headers=None):
    workspace = workspace or Workspace.claim(site.settings)
    with (
        bind("0") as listener,
        Server(queue_of(workspace), listener, TOKEN) as server,
        client_of(server.url, headers=headers) as client,
    ):
        yield client


def failure(response):
    return response.status_code, response.json()["error"]["code"]
