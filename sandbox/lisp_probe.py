"""Read, compile, load and call Common Lisp skills in SBCL."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path, PurePosixPath

from .lisp_process import (
    Sbcl,
    SbclExitedError,
    data,
    string,
    strings,
    with_real_host,
    with_stand_in,
)
from .probing import MAX_PROBLEMS, Json, UnavailableError, clipped, comparable, serve, unavailable

_NO_SBCL = "the sandbox has no SBCL; install it (on Debian: apt install sbcl), or see --image"
_NO_HOST = "the setting lisp.load_command must start SBCL with the host's system loaded"
_GAP = re.compile(r"(?:\s|;.*|#\|[\s\S]*?\|#)*")
_NOISE = re.compile(r" ?\{[0-9A-F]+\}|\s+Stream: #<[\s\S]*|(?<=end of file) on #<[\s\S]*")
_GETENV = re.compile(r'getenv\s+"(\w+)"', re.IGNORECASE)
_NO_NETWORK = re.compile(r"SOCKET|CONNECTION|NETWORK|NAME-SERVICE|HOST-NOT-FOUND|TRY-AGAIN")
_NO_SYSTEM = re.compile(r"Don't know how to REQUIRE (\S+)\.|Component (\S+) not found")


class LispProbe:
    """Answers each step with the method named by its `action`, in one SBCL process."""

    def __init__(self, request: Json) -> None:
        self._input = json.loads(Path("probe_input.json").read_bytes())
        self._sbcl: Sbcl | None = None
        self._version = ""
        self._loaded: dict[str, Json] = {}
        os.chdir(request["root"])

    def __call__(self, step: Json) -> Json:
        try:
            if step["file"] not in self._input["files"]:
                raise UnavailableError(f"{step['file']} is not Lisp")
            return {"outcome": "ok", **getattr(self, step["action"])(step["file"], step)}
        except UnavailableError as error:
            return unavailable(str(error))
        except SbclExitedError as error:
            self._sbcl, self._loaded = None, {}
            return {"outcome": "exited", "message": str(error)}

    def parse(self, file: str, step: Json) -> Json:
        """Read the file's forms without evaluating them."""
        said = self._ask("parse-step", string(self._code(file)))
        return self._failure(file, said) or {"message": f"SBCL {self._version}"}

    def lint(self, file: str, step: Json) -> Json:
        """Return the compiler's complaints, which it makes as the file loads."""
        said = self._load(file)
        if failure := self._failure(file, said):
            return failure
        problems = [self._fault(file, fault) for fault in said["faults"]]
        problems += [
            self._unverifiable(file, name) for name in said["assumed"] if self._is_new(name)
        ]
        return {"problems": problems[:MAX_PROBLEMS]}

    def load(self, file: str, step: Json) -> Json:
        """Load the file, and say which skills it registered."""
        said = self._load(file)
        return self._failure(file, said) or {
            "registered": said["registered"],
            "stood_in": said["stood-in"],
            "conclusive": not (said["stood-in"] or said["assumed"] or self._input["ambiguous"]),
        }

    def call(self, file: str, step: Json) -> Json:
        """Load the file, and call one of its functions."""
        loaded, name = self._load(file), step["function"].rpartition(":")[2]
        if failure := self._failure(file, loaded):
            return failure
        arguments = f"({data(step['args'])[1:-1]} {data(step['kwargs'])[1:-1]})"
        names = map(string, (_stem(file), loaded["package"], name.upper()))
        said = self._ask("call-step", *names, arguments)
        if said.get("undefined"):
            raise UnavailableError(f"`{name}` is not defined")
        # NIL is also false and the empty list, so a host may have recorded a list otherwise.
        return self._failure(file, {**said, "place": None}) or {
            "result": comparable(said["result"]),
            "is_json": isinstance(json.loads(said["result"]), (str, int, float)),
        }

    def _load(self, file: str) -> Json:
        """Once, after what it depends on, and as in the host even if one of those fails."""
        if file not in self._loaded:
            self._loaded[file] = {}  # Ends a cycle.
            needs = self._input["files"][file]["needs"]
            for needed in needs:
                self._load(needed)
            self._loaded[file] = self._ask(
                "load-step",
                string(_stem(file)),
                string(self._code(file)),
                data(file.endswith(".org")),
                strings([_stem(needed) for needed in needs]),
            )
        return self._loaded[file]

    def _ask(self, step: str, *arguments: str) -> Json:
        self._sbcl = self._sbcl or self._start()
        return self._sbcl.ask(step, *arguments)

    def _start(self) -> Sbcl:
        given, real = self._input, self._input["load_command"]
        command = with_real_host(real) if real else with_stand_in(given["heap_mb"])
        names = strings(given["borrowed"]), strings(given["missing"])
        try:
            sbcl = Sbcl(command, {"SELFFIX_KEYS": given["keys"]})
            said = sbcl.ask("start-step", data(bool(real)), *names)
        except (OSError, SbclExitedError) as error:
            raise UnavailableError(f"{_NO_HOST if real else _NO_SBCL} ({error})") from error
        if "error" in said:
            raise UnavailableError(f"{_NO_HOST} (no `defskill` was found)")
        self._version = said["version"]
        return sbcl

    def _failure(self, file: str, said: Json) -> Json | None:
        if "error" not in said:
            return None
        answer = {
            "outcome": "memory" if said["error"] == "HEAP-EXHAUSTED-ERROR" else "raised",
            "error_type": said["error"],
            "message": _tidy(said["message"]),
            "unreadable": bool(said["unreadable"]),
            "deliberate": said["error"] == "SIMPLE-ERROR",
            "lacks": _lack(said, self._code(file)),
        }
        if said["place"]:
            line = self._line(file, said["place"])
            text = self._code(file).split("\n")[line - 1].strip()
            answer.update(file=file, line=line, source_line=clipped(text, 300))
        return answer

    def _fault(self, file: str, fault: Json) -> Json:
        name = fault["name"] if isinstance(fault["name"], str) else ""
        return {
            "line": self._line(file, fault["place"], name),
            "message": _tidy(fault["message"]),
            "name": name,
            "certain": True,
            "unmended": name in self._input["missing"],
            "new": bool(name) and self._is_new(name),
        }

    def _unverifiable(self, file: str, name: str) -> Json:
        line = self._line(file, [0, len(self._code(file))], name)
        return {"line": line, "message": f"only the real host can tell whether `{name}` exists"}

    def _is_new(self, name: str) -> bool:
        return name not in self._input["words"]

    def _line(self, file: str, place: list[int], name: str = "") -> int:
        """Where a top-level form starts, or else where it first has `name`."""
        code, (start, end) = self._code(file), place
        gap = _GAP.match(code, start, end)
        start = gap.end() if gap else start
        word = re.compile(rf"(?<![^\s(':]){re.escape(name)}(?![^\s)])", re.IGNORECASE)
        found = word.search(code, start, end) if name else None
        return code.count("\n", 0, found.start() if found else start) + 1

    def _code(self, file: str) -> str:
        return str(self._input["files"][file]["code"])


def _stem(file: str) -> str:
    return PurePosixPath(file).stem


def _tidy(message: str) -> str:
    return clipped(" ".join(_NOISE.sub("", message).split()), 300)


def _lack(said: Json, code: str) -> Json | None:
    if said["file"]:
        return {"kind": "file", "name": clipped(said["file"], 200)}
    if _NO_NETWORK.search(said["error"]):
        return {"kind": "network"}
    system = _NO_SYSTEM.search(said["message"])
    if needs := said["needs"] or (system and (system[1] or system[2])):
        return {"kind": "host", "name": clipped(needs.lower(), 100)}
    unset = [name for name in _GETENV.findall(code) if name not in os.environ]
    if unset and re.search(r"\bNIL\b|" + "|".join(unset), said["message"]):
        return {"kind": "variable", "name": unset[0]}
    return None


if __name__ == "__main__":
    serve(LispProbe)
