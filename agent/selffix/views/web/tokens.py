"""Who holds which token, and the browser sessions that are made from them."""

import hmac
import logging
import secrets
from dataclasses import dataclass

from selffix.core.errors import UsageError
from selffix.core.records.base import sha256
from selffix.core.regexes import regex
from selffix.core.settings.load import read_toml
from selffix.review.policy import is_reserved
from selffix.store.values import Name
from selffix.store.workspace import Workspace

OPERATOR = "operator"
"""The trail's name for whoever holds `SELFFIX_TOKEN`, or the generated token."""

log = logging.getLogger("selffix")
_TOKEN = regex(r"[!-~]+")
_SESSION = regex(r"(?P<terms>(?P<ends>[0-9]{1,12})\.[0-9a-f]+)\.(?P<seal>[0-9a-f]+)")


@dataclass(frozen=True)
class Reviewer:
    """The person or program behind a request, by the name that the trail records."""

    name: str
    csrf: str = ""
    """What a browser must send with each change. A bearer of a token needs none."""


class Tokens:
    """Checks bearer tokens, and opens and checks browser sessions.

    A session is sealed with its token, so it ends when the token does. It is stored only once it is
    signed out of.
    """

    def __init__(self, workspace: Workspace, token: str | None) -> None:
        self._clock, self._web = workspace.clock, workspace.settings.web
        self._own = {OPERATOR: _checked(token, "SELFFIX_TOKEN")} if token else {}
        self._complaint = ""
        # Browsers send a host's cookies to all of its ports, so each sidecar names its own.
        self.cookie = f"selffix-{sha256(str(workspace.settings.state_dir.resolve()))[:12]}"
        self._read()
        self._store = workspace.store
        with self._store.read() as tx:
            self._ended = tx.values.parsed(Name.ENDED_SESSIONS, dict[str, int]) or {}

    def bearer(self, token: str) -> Reviewer | None:
        """Return the reviewer who holds a token, if anyone does."""
        names = [name for name, known in self._current().items() if same(token, known)]
        return Reviewer(names[0]) if names else None

    def open_session(self, token: str) -> str | None:
        """Return the value for a session cookie, if the token is good."""
        terms = f"{int(self._clock.time()) + self._web.session_s}.{secrets.token_hex(16)}"
        return f"{terms}.{self._seal(token, terms)}" if self.bearer(token) else None

    def session(self, cookie: str) -> Reviewer | None:
        """Return the reviewer whose session a cookie is, if it is still valid."""
        parts = _SESSION.fullmatch(cookie)
        if not parts or int(parts["ends"]) < self._clock.time() or parts["terms"] in self._ended:
            return None
        for name, token in self._current().items():
            if same(parts["seal"], self._seal(token, parts["terms"])):
                return Reviewer(name, self._seal(token, f"csrf {parts['terms']}"))
        return None

    def end_session(self, cookie: str) -> None:
        """Make a session's cookie invalid, also after a restart."""
        if self.session(cookie) and (parts := _SESSION.fullmatch(cookie)):
            with self._store.write() as tx:
                unexpired = {terms: at for terms, at in self._ended.items() if at >= tx.now}
                self._ended = unexpired | {parts["terms"]: int(parts["ends"])}
                tx.values.put(Name.ENDED_SESSIONS, self._ended)

    def _seal(self, token: str, text: str) -> str:
        return hmac.new(
            sha256(token).encode(), f"{self.cookie} {text}".encode(), "sha256"
        ).hexdigest()

    def _current(self) -> dict[str, str]:
        """Read each time, so that a removal counts at once. A broken file admits nobody."""
        try:
            tokens, self._complaint = self._read(), ""
        except UsageError as error:
            if error.message != self._complaint:
                log.warning("no named token works: %s", error.message)
            tokens, self._complaint = self._own, error.message
        return tokens

    def _read(self) -> dict[str, str]:
        tokens, file = dict(self._own), self._web.tokens_file
        for name, token in read_toml(file).items() if file else ():
            if is_reserved(name) or name == OPERATOR or not (name and name.isprintable()):
                raise UsageError("bad-token", f"{file}: a reviewer cannot be called {name!r}")
            if token in tokens.values():
                raise UsageError("bad-token", f"{file}: {name} has another's token; make a new one")
            tokens[name] = _checked(token, f"{file}: the token of {name}")
        return tokens


def same(given: str, known: str) -> bool:
    """Compare two secrets in constant time, whatever their lengths."""
    return hmac.compare_digest(sha256(ascii(given)), sha256(ascii(known)))


def _checked(token: object, what: str) -> str:
    if isinstance(token, str) and _TOKEN.fullmatch(token):
        return token
    cure = "`openssl rand -hex 24` makes one"
    raise UsageError("bad-token", f"{what} must be ASCII text with no spaces; {cure}")
