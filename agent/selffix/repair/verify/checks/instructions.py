"""Check that a command fails as the original documents it, and works as the draft does."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from selffix.core.records.drafts import Draft
from selffix.core.records.incidents import Objection, Stale
from selffix.core.records.verdicts import Example, Snapshot, Whose
from selffix.core.settings import Settings
from selffix.core.wording import counted, shortened, some
from selffix.repair.input_files import not_copied
from selffix.repair.sandboxes.base import Sandbox
from selffix.repair.verify.job import NoRecordError, ProbeRun, run_job
from selffix.repair.verify.match_failure import lacking
from selffix.repair.verify.protocol import Answer
from selffix.repair.verify.results import CheckResult, TrialResult, doubted, rejected, summarize
from selffix.repair.verify.samples import Try, tries
from selffix.skills.command_lines import Command
from selffix.skills.instructions import Instructions, command_of, plain_values, words_of
from selffix.skills.objections import declines, has_lost, idle_words, loses_preview
from selffix.skills.successors import successors_of

_MOST_RUN = 6
_NO_WORK = ("true", ":", "echo", "printf", "exit", "test")
_FORCES = {"--force", "--yes", "--overwrite", "--no-verify"}
_SAME_JOB = "a draft that changes only what the program objects to would be proven"
_RUNNABLE = "it is healed once the agent is seen to run the new command with success"


class Following(NamedTuple):
    """What came of following the two versions of the text."""

    result: CheckResult
    example: Example | None = None
    values_from: tuple[Whose, ...] = ()


class _Run(NamedTuple):
    command: Command
    tried: Try
    answer: Answer


def still_stale(
    snapshot: Snapshot, stale: Stale, sandbox: Sandbox, settings: Settings
) -> bool | None:
    """Whether the text still has the command, and that fails as it did. None in doubt."""
    skill = Instructions.among(snapshot.files, snapshot.file, settings.skills.name)
    places, ran = _places(skill, stale), command_of(stale.ran)
    if not stale.objection.words:  # No word tells whether an edit has mended the command.
        places = places or [it for it in skill.commands if skill.is_followed(ran, it)]
    if not places:
        return False
    if stale.objection.to == "file":
        return skill.lacks(stale.objection.words[0])
    if not sandbox.runs_code:
        return None
    ways = tries(skill, places[0], stale, stale.objection.words, places[0])
    try:
        [answers] = run_job(snapshot, [_run_of(ways)], sandbox, settings)
    except NoRecordError:
        return None
    if any(_is_logged(skill, places[0], stale, it) for it in answers):
        return True
    # The machine's own programs may differ from the sandbox's.
    return False if skill.source_of(places[0]) and any(map(_works, answers)) else None


def check_instructions(
    snapshot: Snapshot, stale: Stale, draft: Draft, sandbox: Sandbox, settings: Settings
) -> Following:
    """Pass only if the draft mends every place that has the command, and it then does its job."""
    old = Instructions.among(snapshot.files, snapshot.file, settings.skills.name)
    new = replace(old, text=draft.changes.get(snapshot.file, snapshot.original))
    if others := sorted(draft.changes.keys() - {snapshot.file}):
        detail = f"the fault is in {snapshot.file}, and no run checks the change to {some(others)}"
        return _summed([doubted(detail, "a draft that mends only the text would be proven")])
    if not (places := _places(old, stale)):
        return _summed([doubted("the original no longer has the command that failed", _SAME_JOB)])
    if left := new.stale_commands(stale):
        return _summed([rejected(f"the draft still has `{it}`", new.line_of(it)) for it in left])
    pairs = old.successors_in(new, places)
    if lost := [it for it in places if it not in pairs]:
        return _summed([rejected(f"the draft deletes `{it}`; mend it instead") for it in lost])
    results = [it for pair in pairs.items() for it in _of_rewording(old, new, stale, *pair)]
    if any(it.severity == "reject" for it in results):
        return _summed(results)
    if not sandbox.runs_code:
        return _summed(
            [doubted("no sandbox runs the command here", "install bubblewrap or Docker")]
        )
    try:
        runs = _runs(snapshot, old, new, stale, [*pairs.items()][:_MOST_RUN], sandbox, settings)
    except NoRecordError as error:
        return _summed([doubted(f"the command could not be run: {error}", _RUNNABLE)])
    judged = [(_of_runs(old, new, stale, *pair, len(places)), *pair) for pair in runs]
    # One place may need what the sandbox lacks, where another with the same fault does not.
    result, before, after = max(judged, key=lambda it: it[0].status == "passed")
    results += [result, *(it for it, _, _ in judged if it.severity)]
    if not _is_logged(old, before.command, stale, before.answer):
        return _summed(results)
    told = (_told(before.answer), f"`{after.command}` {_told(after.answer)}")
    example = Example(input=str(before.command), before=told[0], after=told[1])
    whose: dict[Whose, object] = {"host": after.tried.agents, "selffix": after.tried.made_up}
    return Following(
        _summed(results).result, example, tuple(it for it in whose if whose[it]) or ("skill",)
    )


def _summed(results: Sequence[TrialResult]) -> Following:
    return Following(summarize("reproduce", "still-fails", results))


def _places(skill: Instructions, stale: Stale) -> list[Command]:
    """The command that the agent followed comes first."""
    return sorted(skill.stale_commands(stale), key=lambda it: str(it) != stale.command)


def _of_rewording(
    old: Instructions, new: Instructions, stale: Stale, before: Command, after: Command
) -> Iterator[TrialResult]:
    """Yield why it would prove nothing that the new command exits with 0."""
    line, gained = new.line_of(after), idle_words(after) - idle_words(before)
    if idle := sorted(gained) or [it for it in _NO_WORK if it == after.program]:
        yield rejected(f"with `{idle[0]}`, the command no longer does its job", line)
    elif loses_preview(before, after):
        yield rejected(f"`{before}` was a preview, and `{after}` does the work", line)
    elif after.then != before.then and after.then in ("||", "&", ";", "|"):
        yield rejected(f"`{after.then}` only hides how the command ends", line)
    elif after.before != before.before and after.before in ("||", "&&") and not after.folder:
        yield doubted(f"`{after}` now runs only under a condition", _SAME_JOB)
    elif missing := [
        it for it in new.own_paths(after) if new.lacks(it) and it not in old.own_paths(before)
    ]:
        yield rejected(f"the draft names {missing[0]}, which is not in the skill either", line)
    elif change := _other_job(old, stale, before, after) or _other_words(old, stale, before, after):
        yield doubted(f"`{after}` may not do the same job, as it {change}", _SAME_JOB)


def _other_job(skill: Instructions, stale: Stale, before: Command, after: Command) -> str | None:
    program, worked = skill.program_of(before), stale.worked and command_of(stale.worked)
    if skill.program_of(after) != program:
        documented = {skill.program_of(it) for it in skill.commands} - {*skill.namesakes(program)}
        moved = (
            before.runs_script and skill.lacks(program) and skill.program_of(after) in skill.files
        )
        if not moved or skill.program_of(after) in documented:
            return "runs another program"
    folder = after.program.removesuffix(skill.program_of(after))
    if folder.endswith(f"/{skill.name}/") and folder not in before.program:
        return f"looks for the skill in {folder}"
    if len(skill.own_paths(after)) < len(skill.own_paths(before)):
        return "names fewer of the skill's files"
    source, kept = skill.source_of(after), set(words_of(after))
    refused = {
        *stale.objection.words,
        *(it for it in before.options() if has_lost(source, it)),
    }
    if lost := [it for it in before.options() if it not in kept | refused]:
        return f"does without `{lost[0]}`"
    dropped = len(before.options()) - len(after.options())
    has_heir = successors_of(skill, stale) or (
        worked and len(worked.options()) >= len(command_of(stale.ran).options())
    )
    if dropped > 0 and has_heir:
        return "does without an option that has only been renamed"
    spared = sum(it.after in refused for it in before.operands()) if dropped > 0 else 0
    fewer = len(before.operands()) - len(after.operands())
    if fewer > spared and not (
        worked and len(command_of(stale.ran).operands()) - len(worked.operands()) >= fewer
    ):
        return "is given less"
    was, now = skill.subcommand(before), skill.subcommand(after)
    jobs = {
        word.text
        for it in skill.commands
        if skill.program_of(it) == program
        if (word := skill.subcommand(it))
    }
    if (
        now
        and now.text not in words_of(before)
        and (now.text in jobs or (was and was.text not in refused))
    ):
        return f"runs `{now.text}`"
    return None


def _other_words(skill: Instructions, stale: Stale, before: Command, after: Command) -> str | None:
    """A program takes any option and value that it knows, whether or not they mean the same."""
    if after.writes != before.writes:
        return "sends its output elsewhere"
    worked = set(words_of(command_of(stale.worked))) if stale.worked else set()
    gained = set(words_of(after)) - set(words_of(before))
    heirs = set(successors_of(skill, stale).values()) if stale.objection.to == "word" else set()
    if heirs - gained and not gained & worked:
        return f"does without `{min(heirs - gained)}`"
    if forced := gained & _FORCES - heirs:
        return f"adds `{min(forced)}`"
    lost = plain_values(before) - plain_values(after) - {*stale.objection.words}
    quoted = re.findall(r"""["']([a-z][\w-]*)["']""", skill.source_of(after))
    known = [it for it in sorted(lost) if it in quoted and f"--{it}" not in gained]
    if known and stale.objection.words:
        return f"does without `{known[0]}`, which the script still knows"
    return None


def _runs(
    snapshot: Snapshot,
    old: Instructions,
    new: Instructions,
    stale: Stale,
    pairs: Sequence[tuple[Command, Command]],
    sandbox: Sandbox,
    settings: Settings,
) -> list[tuple[_Run, _Run]]:
    """Run each pair in every way, and keep the way that tells most of each command."""
    ways = []
    for before, after in pairs:
        gained = {*words_of(after), *new.own_paths(after)} - {
            *words_of(before),
            *old.own_paths(before),
        }
        ways.append(tries(old, before, stale, stale.objection.words, pairs[0][0]))
        ways.append(tries(new, after, stale, gained, pairs[0][0]))
    runs = [
        _run_of(it).but(changes={new.file: new.text} if n % 2 else {}) for n, it in enumerate(ways)
    ]
    answered = iter(zip(ways, run_job(snapshot, runs, sandbox, settings), strict=True))
    found = []
    for before, after in pairs:
        olds = [_Run(before, *it) for it in zip(*next(answered), strict=True)]
        news = [_Run(after, *it) for it in zip(*next(answered), strict=True)]
        shown = max(olds, key=lambda it: _is_logged(old, it.command, stale, it.answer))
        found.append(
            (shown, max(news, key=lambda it: (_works(it.answer), not _objection(new, it))))
        )
    return found


def _run_of(ways: Sequence[Try]) -> ProbeRun:
    return ProbeRun(steps=tuple(it.step for it in ways))


def _of_runs(
    old: Instructions, new: Instructions, stale: Stale, before: _Run, after: _Run, places: int
) -> TrialResult:
    if objection := _objection(new, after):
        detail = f"as the draft has it, `{after.command}` still fails: {objection.said}"
        return rejected(detail, new.line_of(after.command))
    if not _is_logged(old, before.command, stale, before.answer):
        detail = (
            f"`{before.command}` does not fail in the sandbox as it did: it {_told(before.answer)}"
        )
        return doubted(detail, _RUNNABLE)
    failed = f"`{before.command}` fails as logged ({stale.objection.said})"
    given = [f"the agent's {some(after.tried.agents)}"] * bool(after.tried.agents)
    given += [f"made-up {some(after.tried.made_up)}"] * bool(after.tried.made_up)
    on = f" on {' and '.join(given)}" * bool(given)
    if _works(after.answer):
        mended = f"; {counted(places, 'place')} mended" * (places > 1)
        return TrialResult("passed", f"{failed}, and `{after.command}` works{on}{mended}")
    withheld = not after.answer.lacks and after.tried.made_up and not_copied([stale.ran])
    detail = f"{failed}, but `{after.command}` was not seen to work{on}: it {_told(after.answer)}"
    return doubted(detail, withheld or _RUNNABLE)


def _objection(skill: Instructions, run: _Run) -> Objection | None:
    """What the program has against the command itself, and not against a value that was made up."""
    found = None if _works(run.answer) else skill.objection(run.command, run.answer.output)
    if found and run.answer.lacks and found.to == "form":
        return None
    return None if found and not found.words and found.to == "form" and run.tried.made_up else found


def _is_logged(skill: Instructions, command: Command, stale: Stale, answer: Answer) -> bool:
    seen, logged = skill.objection(command, answer.output), stale.objection
    if answer.outcome != "raised" or not seen or seen.to != logged.to:
        return False
    return not logged.words or not set(seen.words).isdisjoint(logged.words)


def _works(answer: Answer) -> bool:
    return answer.ok and not declines(answer.output)


def _told(answer: Answer) -> str:
    if answer.lacks:
        return f"cannot run, as {lacking(answer.lacks)}"
    said = shortened(answer.output.strip().rpartition("\n")[2], 300)
    if _works(answer):
        return f"works, and prints {said!r}" if said else "works"
    return f"fails: {said or answer}"
