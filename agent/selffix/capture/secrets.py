"""Mask the secrets in a record before it is written.

A secret is known by its name, by a provider's prefix or by its place in a text, and is then masked
wherever it occurs. This is quick, and fit for an old Python; selffix masks again what it reads.
"""

from __future__ import annotations

import os
import re
from urllib.parse import quote, quote_plus, unquote

from selffix.core.masking.names import (
    Secrecy,
    is_secret,
    looks_random,
    secrecy_inside,
    secrecy_of,
    secrecy_of_cookie,
)
from selffix.core.masking.prefixes import PREFIXES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    _Outer = tuple[Secrecy, int]
    """How secret the thing around a value is, and how many objects lie between the two."""

MASK = "(masked)"
_WITHIN_A_WORD = 6
_NOTHING = Secrecy.NONE, 0
_SECTIONS = ("arguments", "locals", "globals")
_NAMED = re.compile(
    r"""(?<![\w.-])([\w.-]{2,60})\\?["']?\]? ?[:=] ?b?(?:\\?"((?:[^"\\\n]|\\[^"])+)|'([^'\n]+)"""
    r"""|(?=(?:(?i:bearer|basic|token|bot|apikey) )?([^\s"'&,;<>{}\[\]()\\]+)))"""
)
_PLACED = re.compile(
    r"://[^\s/:@]*:(?!\d*/)([^\s@]+|[^\s/]+)@|://[^\s/:@]*:([^\s/]+)@|://([\w-]{20,})@"
    r"|\b(?:[Bb]earer|Basic) (?![a-z]+\b)([\w.~+/-]{8,}=*)"
    r"|--(?:password|token|api-key|secret) (\S{4,})"
    r"|(?:/webhooks?|slack\.com/services)/([\w/@-]{16,})|PRIVATE KEY-----((?:[^-]|-(?!----))+)"
)
_TAGGED = re.compile(r"<([\w:-]{2,60})[^<>]*>([^<>\n]+)</")
_COOKIES = re.compile(r"(?i)cookie\W{1,4}([^\r\n'\"]+)")
_SCHEME = re.compile(r"[A-Za-z-]{3,12} (\S{8,})")
_PREFIXES = [it for group in PREFIXES.values() for it in group.split()]
_LONG_WORD = re.compile(r"[\w.+:~-]{16,}")
_SHAPED = re.compile(
    r"(?<![^\W_])(?:eyJ[\w-]+\.[\w-]+\.[\w-]*|A[KS]IA[A-Z\d]{16})|\d{8,10}:[\w-]{32,}"
)


def mask(record: dict[str, Any], modules: Iterable[dict[str, Any]]) -> None:
    """Mask a record in place. The `modules`' variables and the environment may name secrets too."""
    found = _Secrets(record["capture"].get("shared", []))
    for variables in (*modules, os.environ):
        for name, value in list(variables.items()):
            if type(value) is str and type(name) is str and name not in ("PWD", "OLDPWD"):
                found.rate(value, name, secrecy_of(name))
    for frame in record["capture"].get("frames", ()):
        for section in _SECTIONS:
            found.read_all(frame[section], "")
    for holder, key in ((record, "result"), (record["capture"], "raised")):
        if key in holder:
            found.read(holder, key, str(record["function"]).rpartition(".")[2])
    if "error" in record:
        found.read_traceback(record)
    found.replace()


def prepare() -> None:
    """Make the patterns and rate the environment's names now, so that a failure need not wait."""
    sample = {"error": "token=ab-cd-ef pin: 1234 key='a1b2c3d4e5f6g7h8i9'", "capture": {}}
    mask(sample, [])


class _Secrets:
    def __init__(self, shared: list[Any]) -> None:
        self._shared = shared
        self._secrets: set[str] = set()
        self._texts: list[tuple[Any, Any]] = []
        self._code: list[tuple[Any, Any]] = []
        self._dicts: list[dict[str, Any]] = []
        self._read: set[tuple[int, _Outer]] = set()

    def rate(self, value: str, name: str, secrecy: Secrecy) -> None:
        if secrecy and is_secret(value, name, secrecy):
            self._secrets.add(value)
        elif secrecy >= Secrecy.LIKELY:
            self._rate_parts(value, name, secrecy)

    def _rate_parts(self, value: str, name: str, secrecy: Secrecy) -> None:
        """A header may hold a scheme and its token, or several cookies."""
        if after_a_scheme := _SCHEME.fullmatch(value):
            self.rate(after_a_scheme[1], name, secrecy)
        for crumb in value.split(";") if "cookie" in name.lower() and "=" in value else ():
            own, _, its = crumb.strip().partition("=")
            if is_secret(its, own or name, secrecy_of_cookie(secrecy, own)):
                self._secrets.add(its)

    def read(self, holder: Any, key: Any, name: str, outer: _Outer = _NOTHING) -> None:
        value = holder[key]
        kind = type(value)
        if kind not in (str, int, list, dict) or (kind is int and -100 < value < 100):
            return
        own, inherited = secrecy_of(name), outer[0] and secrecy_inside(outer[0], name)
        within = (own, 0) if own > inherited else (inherited, outer[1])
        if kind is str or kind is int:
            self._read_scalar(holder, key, name, own, within[0])
        elif kind is list:
            self._read_items(value, name, outer)
        elif "$" not in value:
            self.read_all(value, name, within)
        elif value["$"] == "shared":
            if (value["index"], within) not in self._read:
                self._read.add((value["index"], within))
                self.read(self._shared, value["index"], name, outer)
        elif "fields" in value:
            self._read_object(value, name, within)
        elif part := next((it for it in ("items", "text") if it in value), ""):
            self.read(value, part, name, outer)

    def _read_object(self, node: dict[str, Any], name: str, outer: _Outer) -> None:
        """The objects that an object holds lead anywhere, and must give themselves away."""
        outer = _NOTHING if outer[1] else (outer[0], 1)
        self.read_all(node["fields"], name, outer)
        if type(node.get("content")) is dict and "names" in node:
            items = node["content"].get("items", [])
            for index, field in enumerate(node["names"][: len(items)]):
                self.read(items, index, field, outer)
        for part in ("content", "args"):
            if part in node:
                self.read(node, part, name if outer[0] else "", outer)

    def _read_scalar(self, holder: Any, key: Any, name: str, own: Secrecy, rated: Secrecy) -> None:
        text = str(holder[key])
        if text != MASK and rated and is_secret(text, name, rated):
            # A plain word that only lies within something secret is no secret elsewhere.
            if own == rated or any(map(str.isdigit, text)):
                self._secrets.add(text)
            holder[key] = MASK if type(holder[key]) is str else 0
        elif type(holder[key]) is str:
            if own >= Secrecy.LIKELY:
                self._rate_parts(text, name, own)
            self._texts.append((holder, key))

    def _read_items(self, items: list[Any], name: str, outer: _Outer) -> None:
        """An item may be named by the one before it: a header, a user, a tag or a flag."""
        is_login = name.rpartition("_")[2] in ("auth", "login") and len(items) == 2
        label = ""
        for index, item in enumerate(items):
            is_named = label and secrecy_of(label) > secrecy_of(name)
            is_last = is_login and index and type(item) is str
            self.read(items, index, "password" if is_last else label if is_named else name, outer)
            text: Any = item.get("text") if type(item) is dict and "$" in item else item
            is_word = type(text) is str and len(text) < 60
            if is_word and (text[:1] == "-" or (not index and len(items) <= 5)):
                label = text
            elif label[:1] == "-":
                label = ""

    def read_all(self, values: dict[str, Any], name: str, outer: _Outer = _NOTHING) -> None:
        self._dicts.append(values)
        if outer[0] < Secrecy.LIKELY:  # What the client of an `api` holds is not secret for that.
            outer = _NOTHING
        elif "cookie" in name.lower():
            outer = Secrecy.SURE, outer[1]
        label = values.get("name", values.get("key"))
        for key in values:
            self.read(values, key, label if key == "value" and type(label) is str else key, outer)

    def read_traceback(self, record: dict[str, Any]) -> None:
        """In a line of code, only what is quoted can be a secret."""
        self._code.append((record, "error"))
        for line in record["error"].split("\n"):
            self._search(line, is_code=line.startswith("  "))

    def _search(self, text: str, *, is_code: bool = False) -> None:
        for name, double, single, bare in set(_NAMED.findall(text)):
            if secrecy := secrecy_of(name):
                self.rate(double or single or ("" if is_code else bare), name, secrecy)
        for name, value in _TAGGED.findall(text) if "</" in text else ():
            self.rate(value, name, secrecy_of(name))
        for crumbs in _COOKIES.findall(text) if "ookie" in text and not is_code else ():
            self._rate_parts(crumbs, "cookie", Secrecy.LIKELY)
        self._secrets.update(filter(None, (it for match in _PLACED.findall(text) for it in match)))
        for word in set(_LONG_WORD.findall(text)):
            self._secrets.update(_SHAPED.findall(word))
            if looks_random(word):
                self._secrets.update(_prefixed(word))

    def replace(self) -> None:
        texts = {holder[key] for holder, key in self._texts}
        keys = {key for values in self._dicts for key in values if len(key) >= 16}
        self._search("\n".join(it for it in (*texts, *keys) if len(it) >= 8))
        every = {it for secret in self._secrets for it in _spellings(secret)} - {MASK}
        whole = "\n".join((*texts, *keys, *(holder[key] for holder, key in self._code)))
        present = sorted((it for it in every if it and it in whole), key=len, reverse=True)
        if not present:
            return
        for holder, key in self._texts:
            holder[key] = _without(holder[key], present)
        for holder, key in self._code:
            lines = holder[key].split("\n")
            masked = (it if it.startswith('  File "') else _without(it, present) for it in lines)
            holder[key] = "\n".join(masked)
        for values in self._dicts:
            for number, key in enumerate([it for it in values if it in keys]):
                if (without := _without(key, present)) != key:
                    values[f"{without} {number}"] = values.pop(key)


def _without(text: str, secrets: list[str]) -> str:
    for secret in secrets:
        if secret in text and len(secret) >= _WITHIN_A_WORD:
            text = text.replace(secret, MASK)
        elif secret in text:
            text = re.sub(rf"(?<!line )(?<![^\W_]){re.escape(secret)}(?![^\W_])", MASK, text)
    return text


def _prefixed(word: str) -> list[str]:
    """A provider's token in a long word. One pattern for all would take long to make."""
    starts = {it[:1] for it in re.split(r"[_.+:~-]", word)} | {"(", "["}
    likely = "|".join(it for it in _PREFIXES if it[0] in starts)
    return re.findall(rf"(?<![^\W_])(?:{likely})[\w.+-]{{10,}}", word)


def _spellings(secret: str) -> set[str]:
    """As it may stand in a URL or in quotes, or outside those that it was found in."""
    if secret.isalnum():
        return {secret}
    in_url = (encode(secret, safe="", errors="replace") for encode in (quote, quote_plus))
    escaped = secret.replace("\\", "\\\\").replace('"', '\\"'), repr(secret)[1:-1]
    return {secret, unquote(secret), *in_url, *escaped}
