"""Find secrets by the name that they are assigned to, in code, logs, data and command lines."""

import re
from collections.abc import Iterator

from selffix.core.masking.names import (
    Secrecy,
    is_secret,
    looks_random,
    secrecy_inside,
    secrecy_of,
    secrecy_of_cookie,
)
from selffix.core.masking.shapes import tokens_in
from selffix.core.regexes import regex

_LONGEST_WORD = 1000
_LONGEST_COLLECTION = 50_000
_NAME = regex(r"(?<![\w.-])[\w.-]{2,80}+(?![\w.-])")
_SIGN = regex(
    r"""(?:\\?['"]\]?|\*)?
    (?: (?P<sign>[ \t]*+(?:=>|[=!:]?=)[ \t]*+ | :[ ]*+[\w.\[\] |,]{1,40}?(?:[ ]=[ ]|=(?=['"]))
               | [ \t]*+:[ \t]*+
               | [ ](?:not[ ])?in[ ](?=[\[({]) | %3[Dd] | >(?=[^<\n]{1,200}</))
      | (?P<loose>(?<=['"]),[ ]*+(?:\\?"value\\?":[ ]|default=)?
               | ['"]?[ ]value= | [ ]is[ ] | [ ]++ | \())
    """,
    re.X,
)
_STRING = r"""(?P<quote>\\?(?:"{3}|'{3}|['"]))
    (?P<quoted>(?:\\.|[^\\\r\n]){0,5000}?)(?:(?P=quote)|\r?$)"""
_BARE = r"""[^\s'"`,;&()\[\]{}<>\\]++"""
# A separator is part of the value, unless another field or argument follows it.
_PUNCTUATED = regex(rf"{_BARE}(?:[,;&]++(?![\w.-]++[=:(]|\*){_BARE}){{1,20}}")
_VALUE = regex(
    rf"""[bruf]?{_STRING} | (?:(?:frozen)?set\(|list\(|tuple\(|(?=dict\()dict)?(?P<opening>[\[({{])
    | (?P<bare>{_BARE})(?P<after>[^\r\n]?)""",
    re.M | re.X,
)
_ITEM = regex(
    rf"""(?:{_STRING} | (?P<bare>[\w.+/@!-]++))(?P<after>[ ]*+[:=(\[])?
    | (?P<opening>[\[({{]) | (?P<closing>[\])}}]) | \#[ ].* | ,""",
    re.M | re.X,
)
_FALLBACK = regex(
    rf"""[^\n]{{0,120}}?(?:get(?:env)?\([^(),\n]{{1,80}},[ ]*+(?:default=)?|[ ]or[ ]|Secret\w*\()
    {_STRING}""",
    re.M | re.X,
)
_SHELL_FALLBACK = regex(r"\$\{(\w{1,80}):?[-=]([^\s${}]{4,200})\}")
_COMPARED = regex(r"""['"]([^'"\s]{4,200})['"] *[=!]= *([\w.]{2,80})""")
_LISP_PLACE = regex(
    r"""(?: \(setf\s++\(((?:[^()]|\([^()]{0,80}\)){1,120})\)  # (setf (getf c :key) "...")
          | \(([\w:".-]{2,80})[ ]\.                                  # (:key . "...")
          | (?:\(|\)\s++)\(([\w-]{2,80})(?=[ ]"[^"\s]++"\))          # (let ((key "...")))
        ) \s++"((?:\\.|[^"\\\n]){1,1000})\"""",
    re.X | re.I,
)
_IN_CONNECTION_STRING = regex(
    r"""\{([^{}\n]{1,200})\}(?=;|['"]|$)|[^;'"\r\n]{1,200}(?=;)|[^;'"\s]{1,200}"""
)
_BLOCK_LINE = regex(
    r"""\s*\n(?P<indent>[ ]*+)(?P<dash>-[ ]+)?(?:(?P<key>[\w.-]++):(?:[ ]+|(?=\r?$)))?
    (?P<value>[^\r\n]*)""",
    re.M | re.X,
)
_PAIR = regex(r"""(?:get|getenv|setdefault|_header)\(['"][\w.-]+$|[(\[]['"][Xx]-[\w-]+$""")
_STATEMENT = regex(r"^\s*(?:async|def|if|elif|for|while|with|case|return)\b|\blambda\b")
_MIXED = regex(r"[A-Za-z]\d\d|\d[A-Za-z]+\d")
_COOKIE = regex(r"""(?:^|[;,] *)([\w.-]+)=\\?"?([^\s;,'"\\]+)""")


def named_secrets(text: str) -> Iterator[str]:
    """Yield each value that stands under a name such as `password` or `api_key`."""
    searched = dict.fromkeys(Secrecy, 0)  # Spares a pass for each name inside a collection or word.
    for name in _NAME.finditer(text):
        secrecy = secrecy_of(name[0])
        if secrecy and (sign := _SIGN.match(text, name.end())):
            assignment = _Assignment(name, sign, secrecy, searched)
            yield from assignment.secrets()
    fallbacks = _SHELL_FALLBACK.findall(text)
    compared = (pair[::-1] for pair in _COMPARED.findall(text))
    places = ((key, it[-1]) for it in _LISP_PLACE.findall(text) for key in "".join(it[:-1]).split())
    for key, value in (*fallbacks, *compared, *places):
        if secrecy_of(key) and is_secret(value, key, secrecy_of(key)):
            yield value


class _Assignment:
    """A telling name and the sign after it."""

    def __init__(
        self,
        name: re.Match[str],
        sign: re.Match[str],
        secrecy: Secrecy,
        searched: dict[Secrecy, int],
    ) -> None:
        self._text, self._name, self._secrecy, self._at = name.string, name[0], secrecy, sign.end()
        self._sign: str = sign["sign"] or sign["loose"]
        self._searched = searched
        self._before = self._text[max(name.start() - 200, 0) : name.start()].rpartition("\n")[2]
        self._cookies = "cookie" in self._name.lower() and self._sign != "("
        self._flag = self._name.startswith("-")
        lisp = re.search(r"(?:[ (]:|\((?:def\w+|set[fq]) \*?)$", self._before)
        paired = self._sign.startswith(",") and _PAIR.search(self._before + self._name)
        self._loose = bool(sign["loose"]) and not (lisp or paired)
        """Prose may look the same: `unknown token 'else'`."""

    def secrets(self) -> Iterator[str]:
        text, at = self._text, self._at
        if self._sign == "=" and (part := self._connection_string_part()):
            yield from self._judged(part)
        elif self._starts_line() and self._sign.strip() == ":" and self._rest() in "|- >- |+":
            yield from self._block()
        elif at >= self._searched[Secrecy.NONE] and (value := _VALUE.match(text, at)):
            if value["opening"]:
                yield from () if self._loose else self._collection(value.start("opening"))
            elif value["quote"]:
                yield from self._quoted(value["quoted"], value["quote"])
            else:
                yield from self._punctuated()
                yield from self._bare(value)

    def _judged(self, value: str, secrecy: Secrecy | None = None) -> Iterator[str]:
        secrecy = secrecy or self._secrecy
        if self._cookies and (cookies := _COOKIE.findall(value)):
            for key, crumb in cookies:
                yield from self._judged_alone(crumb, secrecy_of_cookie(secrecy, key))
        elif not self._loose or self._stands_out(value):
            yield from self._judged_alone(value, secrecy)

    def _judged_alone(self, value: str, secrecy: Secrecy) -> Iterator[str]:
        if is_secret(value, self._name, secrecy):
            yield value
        elif "://" in value:
            yield from filter(looks_random, tokens_in(value))

    def _stands_out(self, value: str) -> bool:
        if self._flag and self._secrecy == Secrecy.SURE and not re.match(r"-|\w+=", value):
            command = self._sign.startswith(",") or re.search(r"\w +$", self._before)
            return bool(command and not value.isupper()) or bool(re.search(r"\d", value))
        odd = re.fullmatch(r"\d{4,}|(?=.*[A-Za-z])(?=.*\d)(?![a-z]+\d*_)[^\s=:(]{7,}", value)
        return looks_random(value) or (bool(odd) and self._secrecy > Secrecy.FAINT)

    def _starts_line(self) -> bool:
        return bool(re.fullmatch(r"[ \t-]*", self._before))

    def _rest(self) -> str:
        """Of the line, less a comment."""
        line = self._text[self._at : self._at + _LONGEST_WORD].partition("\n")[0]
        return line.partition(" #")[0].strip()

    def _connection_string_part(self) -> str | None:
        """Between semicolons a value may hold spaces and brackets."""
        follows = re.search(r"=[^;]*;[A-Za-z ]*$", self._before)
        leads = re.match(r"[^;=]*;[A-Z][A-Za-z ]*=", self._rest())
        among = (follows or leads) and self._name[0].isupper()
        found = _IN_CONNECTION_STRING.match(self._text, self._at) if among else None
        return found and (found[0] if (found[1] or "").isidentifier() else found[1] or found[0])

    def _quoted(self, value: str, quote: str) -> Iterator[str]:
        # The second quote of `input("Password: ")` closes a string, so that code follows it.
        closes = re.match(r"[),\]}]|\.\w+\(| [+%]| if |\s*$", value) and quote in self._before
        if not closes:
            yield from self._judged(value)

    def _punctuated(self) -> Iterator[str]:
        """An unquoted value with a comma, a semicolon or an ampersand in it."""
        in_code = self._before.endswith(("'", '"')) or _STATEMENT.search(self._before)
        field = self._sign == "=" or (self._sign == ": " and not in_code)
        if field and (found := _PUNCTUATED.match(self._text, self._at)):
            yield from self._judged(found[0])

    def _bare(self, found: re.Match[str]) -> Iterator[str]:
        value, rest = found["bare"], self._rest()
        crumbs = self._cookies and "=" in value and not self._sign.startswith(",")
        if len(value) > _LONGEST_WORD:
            self._searched[Secrecy.NONE] = found.end("bare")
            yield value
        elif crumbs or self._is_entry(rest):
            yield from self._judged(rest)
        elif found["after"] in ("(", "[", "<") and re.fullmatch(r"\w+[@!#$%^~].*", value):
            yield from self._judged(rest.split()[0])
        elif not self._is_code(value, found["after"]):
            yield from self._judged(value.rstrip(".") if self._loose else value)
        elif not self._loose and (fallback := _FALLBACK.match(self._text, self._at)):
            yield from self._judged(fallback["quoted"])

    def _is_entry(self, rest: str) -> bool:
        """A line of YAML or of a `.env` file, whose value may hold spaces and punctuation."""
        if not self._starts_line() or self._sign not in ("=", ": ") or self._flag:
            return False
        phrase = self._sign == ": " and re.fullmatch(r"[a-z\d]+(?: [a-z\d]+){1,5}", rest)
        if phrase:
            prose = r"\b(?:the|an?|to|of|for|if|or|is|in|not|str|bool)\b"
            return not (re.search(prose, rest) or any(map(secrecy_of, rest.split())))
        code = re.match(r"[\w.]+[(\[]|.*[,)]$", rest)
        return bool(re.fullmatch(r"\S*[&;,(<>\[{]\S*", rest) and not code)

    def _is_code(self, value: str, after: str) -> bool:
        """Whether an unquoted value is an expression or prose rather than the secret itself."""
        sign = self._sign
        operator = value.startswith(("*", "-", "=")) and not _MIXED.search(value)
        if after in ("(", "[") or value.endswith(":") or operator:
            return True
        if re.fullmatch(
            r"await|[A-Za-z_]+\d{0,2}[a-z]*(?:\.[A-Za-z_]\w*)+|0x[\da-fA-F]{1,8}", value
        ):
            return True
        if not value.isidentifier():
            return sign == "(" or (sign.strip() != sign and "=" in sign and not self._is_ini(value))
        if re.fullmatch(r"[A-Za-z_]+\d{0,2}[a-z]?", value) and secrecy_of(value) and "_" in value:
            return True
        if sign == "(" or (sign.strip() != sign and "=" in sign):
            return not self._is_ini(value)
        if re.search(r"\d.*\d|\d[A-Za-z]", value) or self._loose or sign in (">", "%3D"):
            return False
        if sign == "=":
            alone = after == "" and self._before.isspace() and self._text.count(value) > 1
            in_call = re.search(r"^(?:\s|$)|\w\(|\blambda\b", self._before)
            return alone or bool(in_call and after in (",", ")") and not value[-1].isdigit())
        named = "_" in value or (value[0].isupper() and self._text.count(value) > 1)
        entry = self._starts_line() and self._rest() == value and not named
        return not (entry or value[-1].isdigit() or (not named and self._is_logged(value, after)))

    def _is_logged(self, value: str, after: str) -> bool:
        """`name: word` within a line, as a log gives a field or a header."""
        unquoted = not self._before.endswith(("'", '"')) and not _STATEMENT.search(self._before)
        whole = "-" in self._name or (self._secrecy == Secrecy.SURE and after in ("", ",", ")"))
        return unquoted and whole and len(value) >= 8 and value.islower()

    def _is_ini(self, value: str) -> bool:
        """`name = value`, unless the value is a name that the text defines elsewhere."""
        if value[0].isdigit():
            return True
        random = bool(re.search(r"\d{3}|\d[A-Za-z]+\d", value)) and "_" not in value
        entry = (not self._before and self._rest() == value) or value[-1].isdigit()
        return self._sign != "(" and (random or (entry and self._text.count(value) == 1))

    def _collection(self, start: int) -> Iterator[str]:
        """The items of a list, tuple, set or mapping at any depth, but no key or subscript."""
        if start < self._searched[self._secrecy]:
            return
        hints: list[Secrecy] = []  # One for each open bracket.
        key = ""
        for item in _ITEM.finditer(self._text, start, start + _LONGEST_COLLECTION):
            self._searched[self._secrecy] = item.end()
            outer = hints[-1] if hints else self._secrecy
            secrecy = min(outer, secrecy_inside(outer, key))
            word, after = item["quoted"] or item["bare"] or "", (item["after"] or "").strip()
            if item["opening"] or after in ("(", "["):
                hints, key = [*hints, min(secrecy, Secrecy.FAINT) if after else secrecy], ""
            elif item["closing"]:
                hints.pop()
                if not hints:
                    return
            elif after or item[0] == ",":
                key = word
            elif self._names_a_field(word):
                continue
            elif secrecy and word and (item["quote"] or self._is_literal(word)):
                crumb = self._cookies and key
                yield from self._judged(word, secrecy_of_cookie(secrecy, key) if crumb else secrecy)

    def _names_a_field(self, word: str) -> bool:
        """In `for ours, apikey in [...]`, a word that the text uses as the key of a mapping."""
        if not (self._name.lower().endswith("key") and re.search(r"\bfor \w+, $", self._before)):
            return False
        field = re.fullmatch(r"(?:[a-z]+_)?([a-z]+)", word)  # Such as `title` or `album_title`.
        return bool(field and re.search(rf"""['"]{field[1]}['"]:""", self._text))

    def _is_literal(self, word: str) -> bool:
        in_yaml = self._sign == ": " and self._starts_line() and "_" not in word
        return word.isdigit() or (in_yaml and "." not in word) or bool(re.search(r"\d{3}", word))

    def _block(self) -> Iterator[str]:
        """What YAML nests under the name, or a value that has the lines below to itself."""
        depth, scalar = len(self._before), bool(self._rest())
        at = self._text.find("\n", self._at)
        if at < self._searched[self._secrecy]:
            return
        while line := _BLOCK_LINE.match(self._text, at):
            inside = len(line["indent"]) + bool(line["dash"]) > depth
            if not (inside and (scalar or line["dash"] or line["key"])):
                return
            at = self._searched[self._secrecy] = line.end()
            value = line["value"].partition(" #")[0].strip().strip("'\"")
            if scalar or " " not in value:
                yield from self._judged(value, secrecy_inside(self._secrecy, line["key"] or ""))
