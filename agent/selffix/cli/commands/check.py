"""`selffix check` and `propose`: judge a draft that a person wrote, and queue it."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rich.text import Text
from typer import Argument, Exit, Option

from selffix.cli.commands.diagnose import diagnosis_of
from selffix.cli.commands.proposals import reviewer
from selffix.cli.commands.replay import warn_of_its_rules
from selffix.cli.display import show_checks, show_proposal
from selffix.cli.display_proof import show_diff
from selffix.cli.options import SANDBOX, JsonFlag, with_settings
from selffix.cli.output import print_json, warn
from selffix.cli.review_queue import queue_of
from selffix.cli.terminal import badge, out, progress, say
from selffix.core.errors import UsageError
from selffix.core.text import unified_diff
from selffix.core.wording import Json, proof_told, some

if TYPE_CHECKING:
    from selffix.core.records.drafts import Draft
    from selffix.core.settings import Settings
    from selffix.skills.catalog import Catalog
    from selffix.views.export.bundle import Bundle

DraftPath = Annotated[
    Path, Argument(metavar="DRAFT", help="A unified diff; or, with --file, the whole new file.")
]
File = Annotated[
    str | None, Option(metavar="REL", help="The file that DRAFT replaces, in the skills folder.")
]
Test = Annotated[
    Path | None,
    Option(metavar="FILE", help="A pytest module or a script that shows the failure."),
]
IncidentId = Annotated[
    str | None, Option(metavar="ID", help="The incident that the draft answers.")
]
_DIFFS = (".diff", ".patch")


@with_settings("log", *SANDBOX)
def check(
    settings: "Settings",
    draft: DraftPath,
    file: File = None,
    test: Test = None,
    incident: IncidentId = None,
    strict: Annotated[
        bool, Option("--strict", help="Fail on `caution` too, and so on an unproven draft.")
    ] = False,
    json: JsonFlag = False,
) -> None:
    """Put a draft through the gate and the sandbox, with --log and --test as evidence."""
    from selffix.views.export.bundle import bundle_among

    if bundle := bundle_among(settings.log):
        warn_of_its_rules(bundle)
    with bundle.unpacked(settings) if bundle else nullcontext(settings) as inside:
        shown, diff = _checked(inside, draft, file, test, incident, bundle)
    if shown["lines_not_run"] and not json:
        show_diff(shown | {"diff": diff})
        say("")
    print_json(shown) if json else _show_verdict(shown)
    if shown["verdict"] == "reject" or (strict and shown["verdict"] == "caution"):
        raise Exit(1)


def _checked(
    settings: "Settings",
    draft: Path,
    file: str | None,
    test: Path | None,
    incident: str | None,
    bundle: "Bundle | None",
) -> tuple[Json, str]:
    """The verdict's JSON, and the diff of the files in which some changed line did not run."""
    from selffix.review.check import check_draft, faults_for
    from selffix.review.propose import evidence_for
    from selffix.skills.catalog import Catalog
    from selffix.store.workspace import Workspace
    from selffix.views.public_json import PublicJson

    workspace = None if incident is None or bundle else Workspace.join(settings)
    settings = workspace.settings if workspace else settings
    catalog = Catalog(settings)
    own = _read(catalog, draft, file, test)
    if bundle and not own.test:
        own = own.but(test=bundle.test)
    files = some([*own.changes])
    with progress() as tell:
        tell(f"checking the draft of {files}")
        found = bundle.diagnosis if bundle else diagnosis_of(settings, catalog)
        if workspace:
            faults, calls = evidence_for(workspace, catalog, own, found, incident)
        else:
            faults, calls = faults_for(catalog, own, found.incidents), found.calls
        if test and settings.log and not faults:
            warn(f"the log holds no failure of {files}, so the test is compared with none")
        verdict = check_draft(settings, catalog, own, faults, calls, warn).verdict
    unrun = (it for it in own.changes if verdict.lines_not_run.get(it))
    diff = "".join(unified_diff(it, catalog.read(it), own.changes[it]) for it in unrun)
    return PublicJson(settings).verdict(verdict), diff


@with_settings("log", *SANDBOX)
def propose(
    settings: "Settings",
    draft: DraftPath,
    file: File = None,
    test: Test = None,
    incident: IncidentId = None,
    json: JsonFlag = False,
) -> None:
    """Check a draft as `check` does, and queue it for review unless it is rejected."""
    from selffix.review.edits import DraftRejectedError
    from selffix.skills.catalog import Catalog
    from selffix.store.workspace import Workspace
    from selffix.views import queries
    from selffix.views.public_json import PublicJson

    workspace = Workspace.join_or_claim(settings)
    catalog = Catalog(workspace.settings)
    own = _read(catalog, draft, file, test)
    try:
        with progress() as tell:
            tell(f"checking the draft of {some([*own.changes])}")
            found = diagnosis_of(workspace.settings, catalog)
            proposal = queue_of(workspace).propose(own, found, incident, reviewer(), warn)
    except DraftRejectedError as error:
        public = PublicJson(workspace.settings)
        shown = public.verdict(error.verdict)
        if not json:
            _show_verdict(shown)
            raise
        print_json(shown | {"error": {"code": error.code, "message": public.mask(error.message)}})
        raise Exit(error.exit_code) from None
    shown = queries.proposal(workspace, proposal.queued_id)
    if json:
        print_json(shown)
        return
    show_proposal(shown)
    if proposal.state == "pending":
        say(f"\nQueued. Nothing has changed yet: `selffix approve {proposal.id}` applies it.")


def _read(catalog: "Catalog", draft: Path, file: str | None, test: Path | None) -> "Draft":
    from selffix.review.check import own_draft
    from selffix.skills.catalog import read_text

    if file and draft.suffix in _DIFFS and not file.endswith(_DIFFS):
        raise UsageError("usage", f"{draft} is a diff, which names its files; leave out --file")
    text = read_text(draft, str(draft))
    return own_draft(catalog, text, file, read_text(test, str(test)) if test else None)


def _show_verdict(verdict: Json) -> None:
    show_checks(verdict)
    proof = f", proof {verdict['proof'] or 'none'}"
    out.print(Text.assemble("\n", badge(verdict["verdict"]), proof))
    if verdict["verdict"] != "reject":
        say(proof_told(verdict))
