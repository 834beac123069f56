"""`selffix demo`: the whole loop, beside the example host."""

import signal
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rich.console import Console
from rich.prompt import Confirm
from typer import Option

from selffix.cli.options import SANDBOX, Flags, JsonFlag, with_flags
from selffix.cli.output import print_json, warn
from selffix.cli.terminal import err, escaped, out
from selffix.core.errors import UnavailableError

if TYPE_CHECKING:
    from selffix.cli.commands.demo.host import DemoHost
    from selffix.core.records.proposals import Proposal

_FAILED = "Error: "
_UNDER_WAY = ("applying", "awaiting-reload", "probation")


@with_flags(*SANDBOX)
def demo(
    flags: Flags,
    yes: Annotated[bool, Option("--yes", "-y", help="Approve the fix without asking.")] = False,
    json: JsonFlag = False,
) -> None:
    """Watch selffix heal a skill of an example host, in a temporary folder. It needs no key."""
    from selffix.cli.commands.demo.host import demo_host

    for name in flags.keys() - SANDBOX:
        warn(f"the demo brings its own settings; --{name} is ignored")
    console = err if json else out
    ask = not yes and sys.stdin.isatty() and console.is_terminal
    # So that being told to stop cleans up, as Ctrl-C does.
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    with demo_host(partial(_relay, console)) as host:
        id = _Tour(host, console).run(_sandbox_flags(flags), ask)
        if json:
            print_json(host.ask("show", id))


def _relay(console: Console, line: str) -> None:
    message = line.split(" INFO selffix: ", 1)[-1]
    console.print(escaped(f"  watch | {message}", "dim"))


def _sandbox_flags(flags: Flags) -> list[str]:
    return [
        f"--{name.replace('_', '-')}={value.absolute() if isinstance(value, Path) else value}"
        for name, value in flags.items()
        if name in SANDBOX
    ]


class _Tour:
    def __init__(self, host: "DemoHost", console: Console) -> None:
        self.host = host
        self.console = console

    def run(self, flags: list[str], ask: bool) -> str:
        """Returns the proposal's id."""
        self.let_a_skill_fail()
        id = self.show_the_proposal(flags)
        if ask and not Confirm.ask("\nApply this fix?", default=True, console=self.console):
            self.tell("Nothing was changed: no fix is applied unless it is approved.")
        else:
            self.approve(id)
            self.sit_out_probation(id)
        return id

    def let_a_skill_fail(self) -> None:
        def until_it_fails() -> list[str] | None:
            answers = self.host.answers()
            return next((answers[: n + 1] for n, it in enumerate(answers) if _FAILED in it), None)

        self.tell(
            f"1. `selffix run` starts a small host in {self.host.folder}. Its skill asks a weather"
            " service, whose reply then changes its shape."
        )
        self.host.start_host()
        for answer in self.host.wait_for("a failure", until_it_fails):
            self.show_answer(answer)

    def show_the_proposal(self, flags: list[str]) -> str:
        self.tell(
            "2. `selffix watch` reads the host's logs, drafts a fix and proves it on the reply."
        )
        self.host.start_watch(flags)
        id = self.host.wait_for("a proposal", self.proposed)
        self.tell(
            f"3. `selffix show {id}` gives the values that were caught, the fix and the proof."
        )
        self.host.display("show", id, to=self.console.file.fileno())
        return id

    def proposed(self) -> str | None:
        with self.host.tx() as tx:
            tickets, pending = tx.tickets.unsolved(), tx.proposals.all("pending")
        # `watch` would wait for a person, or for its sandbox to come back. The demo cannot.
        if any(ticket.state in ("open", "stuck") and ticket.note for ticket in tickets):
            notes = "; ".join(it["note"] for it in self.host.ask("status")["incidents"])
            raise UnavailableError("demo-failed", f"no fix was drafted: {notes}")
        return pending[0].queued_id if pending else None

    def approve(self, id: str) -> None:
        def answered() -> str | None:
            return next((it for it in self.host.answers()[-1:] if _FAILED not in it), None)

        self.tell(f"4. `selffix approve {id}` swaps the fix in. The same request comes again.")
        self.host.ask("approve", id)
        self.show_answer(self.host.wait_for("the host's answer", answered))

    def sit_out_probation(self, id: str) -> None:
        def judged() -> "Proposal | None":
            with self.host.tx() as tx:
                proposal = tx.proposals.get(id)
            return None if proposal.state in _UNDER_WAY else proposal

        self.tell("5. The fix is on probation: if the skill fails again, it is rolled back.")
        proposal = self.host.wait_for("the end of probation", judged)
        if proposal.state != "healed":
            raise UnavailableError("demo-failed", f"probation ended {proposal.state}")
        file = proposal.fix.file
        self.tell(f"{file} is healed. For your own host, start with `selffix init`.")

    def tell(self, text: str) -> None:
        self.console.print(escaped(f"\n{text}", "bold"))

    def show_answer(self, answer: str) -> None:
        colour = "red" if _FAILED in answer else "green"
        self.console.print(escaped("  host  |"), escaped(answer, colour))
