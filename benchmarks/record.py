"""Write the logs of the repair cases, by running each one's `traffic` through its broken skill."""

import json
import sys

from harness.cases import find_cases
from harness.hosts import serve, working_sandbox

from selffix.repair.sandboxes.exchange import JOB_FOLDER


def main(only: str = "*") -> None:
    sandbox = working_sandbox("auto")
    for case in find_cases("repair", only):
        if traffic := case.expected.get("traffic"):
            run = serve(sandbox, case, case.skills, traffic)
            records = "".join(json.dumps(call) + "\n" for call in run["calls"] if "time" in call)
            for name, text in {"host.log": run["log"], "calls.jsonl": records}.items():
                if text:
                    neutral = text.replace(f"{JOB_FOLDER}/", "/srv/host/")
                    (case.folder / name).write_text(neutral, "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
