"""`selffix run`: start a Python host with capture on."""

import shutil
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from selffix.cli.options import Flags, JsonFlag, with_flags
from selffix.cli.output import print_json
from selffix.cli.terminal import say
from selffix.core.errors import UsageError

_WRITE = "Start nothing, but write a file that turns capture on in a container."


@with_flags()
def run(
    flags: Flags,
    record: Annotated[Path, Option(metavar="FILE", help="The log to write the captures to.")],
    command: Annotated[
        list[str] | None, Argument(metavar="-- COMMAND...", help="What starts the host.")
    ] = None,
    write: Annotated[Path | None, Option(metavar="FILE", help=_WRITE)] = None,
    json: JsonFlag = False,
) -> None:
    """Start a Python host, and record each failure of a skill with its values."""
    from selffix.capture.launch import launch, script
    from selffix.core.settings.load import load_settings

    skills = flags.get("skills") or load_settings({}, flags.get("config")).skills
    if bool(command) == bool(write):
        raise UsageError("usage", "give either the host's command, after --, or --write FILE")
    if write:
        write.write_text(script(str(skills), str(record)), "utf-8")
        use = (
            f"import {write.stem}" if write.stem != "sitecustomize" else "its folder in PYTHONPATH"
        )
        print_json({"file": str(write)}) if json else say(f"Wrote {write}. The host needs {use}.")
        return
    assert command
    if not skills.is_dir():
        raise UsageError("bad-setting", f"the skills folder {skills} does not exist; see --skills")
    if not shutil.which(command[0]):
        raise UsageError("usage", f"{command[0]} is no program that can be run")
    try:
        launch(str(skills), str(record), command)
    except OSError as error:
        raise UsageError("bad-setting", f"the host was not started: {error}") from error
