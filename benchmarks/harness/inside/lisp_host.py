"""Starts host.lisp, in the sandbox, on one Org skill and the forms of requests.json."""

import json
import re
import shutil
import subprocess
from pathlib import Path

BLOCK = re.compile(r"^\s*#\+begin_src lisp.*?\n(.*?)(?:^\s*#\+end_src|\Z)", re.I | re.M | re.S)


def main() -> None:
    if not shutil.which("sbcl"):
        print(json.dumps({"missing": "sbcl"}))
        return
    (skill,) = Path("skills").glob("*.org")
    requests = json.loads(Path("requests.json").read_text("utf-8"))
    Path("code.lisp").write_text("".join(BLOCK.findall(skill.read_text("utf-8"))), "utf-8")
    Path("forms.lisp").write_text("\n".join(request["form"] for request in requests), "utf-8")
    command = ["sbcl", "--script", "host.lisp", skill.stem]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    values = Path("values.txt").read_text("utf-8").split("\0")[:-1]
    print(json.dumps({"log": run.stdout, "calls": [{"result": value} for value in values]}))


main()
