"""Tell from the code alone whether a change can have caused a failure.

Both versions are read as steps (`skills.flow`). A failure is within the change's reach if it
passed through a changed step, lost a guard, or worked on a value that a changed step gives.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from functools import cache
from itertools import pairwise
from typing import Literal, NamedTuple

from selffix.core.logtext import tracebacks
from selffix.core.records.changes import Change
from selffix.core.records.incidents import SCRIPT, Incident
from selffix.core.records.proposals import Edit
from selffix.core.regexes import regex
from selffix.core.settings import Settings
from selffix.core.settings.profiles import host_of
from selffix.detect.diagnose.locate import PathResolver
from selffix.hosts.hooks.base import hook_of
from selffix.skills.catalog import Catalog
from selffix.skills.closure import closure
from selffix.skills.flow import FlowStep, Guard, overlap
from selffix.skills.registry import owner_of
from selffix.store.transaction import Transaction

Breadth = Literal["unchanged", "narrow", "shared", "broad", "total"]
"""A change's part in a refusal.

- `unchanged`: it has none.
- `narrow`: it refuses the kind of value that crashed the original.
- `shared`: it refuses in the same words as other code, so the log cannot tell which spoke.
- `broad`: it refuses other values.
- `total`: it refuses every value.
"""

_QUOTED_NAME = regex(r"'([\w.-]+)'")
_SYMBOL = regex(r"(?<='|:)[\w*-]+")
_WORD = regex(r"[\w*-]+")


class ParsedVersion:
    """One version of the changed files, parsed into steps with the files that they work with."""

    def __init__(
        self, settings: Settings, changed: Iterable[str], texts: Mapping[str, str]
    ) -> None:
        self._unfold = hook_of(host_of(settings)).unfold
        self._paths = PathResolver(list(texts), settings.skills, texts.get)
        self._files = {name: _steps(name, text) for name, text in texts.items()}
        self.changed = [self._files[file] for file in changed]
        self.own = [step for steps in self.changed for step in steps]
        self.steps = [step for steps in self._files.values() for step in steps]
        self._writers = cache(self._find_writers)

    def stacks(self, incident: Incident) -> list[list[FlowStep]]:
        """Map each logged traceback of the incident to steps, outermost first."""
        found = [
            [
                (place.file, place.frame.line)
                for place in self._paths.places(raised.frames, incident.file)
            ]
            for text in incident.evidence
            for last in tracebacks.parse(self._unfold(text))
            for raised in _chain(last)
        ]
        if incident.file is None or incident.line is None:
            return list(filter(None, map(self._steps_at, found)))
        place = incident.file, incident.line
        ending_there = [places for places in found if places[-1:] == [place]]
        return list(filter(None, map(self._steps_at, ending_there or [[place]])))

    def around(self, step: FlowStep) -> list[FlowStep]:
        """Return the steps of the file that holds `step`."""
        return next(steps for steps in self._files.values() if step in steps)

    def saying(self, words: str) -> list[FlowStep]:
        """Return the steps whose literals spell out the longest part of a message."""
        said = [(len(t), step) for step in self.steps for t in step.texts if _tells(t, words)]
        longest = max((length for length, _ in said), default=0)
        return [step for length, step in said if length == longest]

    def origins(self, step: FlowStep, names: Iterable[str]) -> tuple[set[FlowStep], set[str]]:
        """Trace `names` at `step` back to the steps and names that their values come from."""
        steps, waiting = set[FlowStep](), [(step, name) for name in names]
        seen = {name for _, name in waiting}
        while waiting:
            for writer in set(self._sources(*waiting.pop())) - steps:
                steps.add(writer)
                seen |= writer.reads
                waiting += [(writer, name) for name in writer.reads]
        return steps, seen

    def _sources(self, reader: FlowStep, name: str) -> list[FlowStep]:
        writers = self._writers(name)
        earlier = [
            it
            for it in writers
            if it.scope != reader.scope
            or it.lines.start < reader.lines.start
            or (it.repeats and reader.repeats)
            or ":" not in name  # It outlives the call.
        ]
        return earlier or writers

    def _find_writers(self, name: str) -> list[FlowStep]:
        return [step for step in self.steps if any(overlap(name, it) for it in step.writes)]

    def _steps_at(self, places: list[tuple[str, int]]) -> list[FlowStep]:
        found = ([s for s in self._files.get(file, ()) if line in s.lines] for file, line in places)
        return [steps[-1] for steps in found if steps]


class _Fault(NamedTuple):
    """The failure that a change is meant to mend, in the version before it."""

    stack: Sequence[FlowStep] = ()
    names: frozenset[str] = frozenset()
    certain: bool = False
    """The step failed whenever it ran, so that nothing relied on what it gave."""
    error: str | None = None
    in_script: bool = False

    @property
    def step(self) -> FlowStep | None:
        return self.stack[-1] if self.stack else None


class Reach:
    """Compares files before and after a change, to tell which failures the change can explain."""

    def __init__(
        self,
        settings: Settings,
        edits: Sequence[Edit],
        others: Iterable[str],
        mended: Incident | None = None,
    ) -> None:
        """`others` are files in which failures were seen; `mended` is what the change fixes."""
        catalog = Catalog(settings)
        before = {edit.file: edit.original for edit in edits}
        after = {edit.file: edit.content for edit in edits}
        names = sorted({name for other in {*before, *others} for name in catalog.reach(other)})
        texts = {name: catalog.text(name) or "" for name in names}
        self.old = ParsedVersion(settings, before, texts | before)
        self.new = ParsedVersion(settings, after, texts | after)
        pairs = map(_paired, self.old.changed, self.new.changed)
        self._was = {new: old for paired in pairs for new, old in paired.items()}
        self._added = set(self.new.own) - self._was.keys()
        self._removed = set(self.old.own) - set(self._was.values())
        self._words = {
            word for it in edits for word in _words_in(it.original) ^ _words_in(it.content)
        }
        self._fault = self._find_fault(mended) if mended else _Fault()

    def is_refusal(self, incident: Incident) -> bool:
        """Whether the skill chose to fail, by raising or reporting the error itself."""
        if stacks := self.new.stacks(incident):
            return any(stack[-1].kind == "raise" for stack in stacks)
        return incident.kind == "rejection" or bool(self.new.saying(_words_of(incident)))

    def caused(self, incident: Incident) -> bool | None:
        """Whether a crash is within reach. None if the log does not tell where it happened."""
        if stacks := self.new.stacks(incident):
            return any(self._reaches(stack, incident) for stack in stacks)
        names = {name.lower() for name in _SYMBOL.findall(incident.message)}
        return True if names & self._words else None

    def breadth(self, incident: Incident) -> Breadth | None:
        """Classify the change's part in a refusal. None if the refusing code is not found."""
        if stacks := self.new.stacks(incident):
            return self._breadth(stacks[0])
        found = {self._breadth([step]) for step in self.new.saying(_words_of(incident))}
        if found & {"broad", "total"}:
            return "shared" if found & {"unchanged", "narrow"} else "broad"
        return "narrow" if "narrow" in found else next(iter(found), None)

    def always_passes_the_fault(self, *, by_name: bool) -> bool:
        """Whether a call that ends well must have come to the step that used to fail.

        `by_name` says that the call is known to be one of the function that had failed.
        """
        stack = self._fault.stack
        entered = stack[0].scope if stack else None
        if entered and self._fault.in_script and _short(entered) not in self._always_called():
            return False  # Only the innermost frame is known.
        if not (by_name or entered == "" or self._has_one_way_in(entered)):
            return False
        if not stack and any(step.kind == "function" for step in self.new.own):
            # The log gave no place, so the mended code stands for the code that failed.
            return any(step.scope and not step.optional for step in self._added)
        direct = all(_short(inner.scope) in outer.reads for outer, inner in pairwise(stack))
        return direct and not any(step.optional for step in stack)

    @property
    def adds_an_error_result(self) -> bool:
        """Whether a new step returns an error to the caller."""
        return any(step.gives_up == "returning" for step in self._added)

    @property
    def adds_a_fixed_answer(self) -> bool:
        """Whether a new step returns a constant, which may turn a call away without an error."""
        return any(_short(it.scope) in it.writes and not it.reads for it in self._added)

    def _always_called(self) -> set[str]:
        """The names that a script gets to from its top level, whatever it is given."""
        sure = [it for it in self.old.steps if not it.optional]
        return closure(
            [""], lambda scope: (n for it in sure if _short(it.scope) == scope for n in it.reads)
        )

    def _has_one_way_in(self, entered: str | None) -> bool:
        """Every other public function of the skill is called by the skill itself."""
        steps = self.old.around(self._fault.stack[0]) if self._fault.stack else self.old.own
        called = {name for step in steps for name in step.reads}
        defined = {name for step in steps if step.kind == "function" for name in step.writes}
        ways = {name for name in defined - called if not name.startswith("_")}
        return len(ways | set(filter(None, [entered and _short(entered)]))) <= 1

    def _reaches(self, stack: Sequence[FlowStep], incident: Incident) -> bool:
        changed = [step for step in stack if step in self._added or self._lost_a_guard(step)]
        if changed and not (changed == [stack[-1]] and self._had_it_before(stack[-1], incident)):
            return True
        names, callee = _operands(stack[-1], incident), ""
        for step in reversed(stack):
            names = step.reads - {callee} if callee else names
            sources, read = self.new.origins(step, names)
            if self._gives_other_values(sources, read, incident.message):
                return True
            if not any(it.kind == "parameter" and it.scope == step.scope for it in sources):
                break  # Nothing that its callers gave had a part in it.
            callee = _short(step.scope)
        return False

    def _had_it_before(self, step: FlowStep, incident: Incident) -> bool:
        """The part of a rewritten step that failed stood in the old one, no better guarded."""
        error = _error_at(step, incident)
        if error is None or error == self._fault.error or step not in self._added:
            return False
        guards = {(guard.digest, guard.holds) for guard in step.guards}
        return any(
            (old.scope, old.operands.get(error)) == (step.scope, step.operands[error])
            and not old.optional
            and guards >= {(guard.digest, guard.holds) for guard in old.guards}
            for old in self._removed
        )

    def _gives_other_values(self, sources: set[FlowStep], names: set[str], message: str) -> bool:
        lost = self._removed - {self._fault.step if self._fault.certain else None}
        if any(overlap(name, it) for step in lost for it in step.writes for name in names):
            return True
        return any(
            self._matters(step, message) if step in self._added else self._runs_otherwise(step)
            for step in sources
        )

    def _matters(self, added: FlowStep, message: str) -> bool:
        """Not so a step that only supplies what was missing, unless the error is about that."""
        if added.kind == "import":
            return bool({"module", *added.writes} & set(_WORD.findall(message)))
        mended = self._fault.step if self._fault.certain else None
        return not (mended and mended in self._removed and mended.writes == added.writes)

    def _runs_otherwise(self, step: FlowStep) -> bool:
        return step.kind != "parameter" and self._lost_a_guard(step)

    def _lost_a_guard(self, step: FlowStep) -> bool:
        if step not in self._was:
            return False
        kept = {(guard.digest, guard.holds) for guard in step.guards}
        lost = [it for it in self._was[step].guards if (it.digest, it.holds) not in kept]
        failed = self._fault.step
        return any(not (failed and failed.digest.endswith(guard.digest)) for guard in lost)

    def _breadth(self, stack: Sequence[FlowStep]) -> Breadth:
        guards = [(step, it) for step in stack for it in step.guards if it.holds is not None]
        known = {(step.scope, it.digest, it.holds) for step in self.old.steps for it in step.guards}
        known |= {(scope, digest, not holds) for scope, digest, holds in known}
        new = [(step, it) for step, it in guards if (step.scope, it.digest, it.holds) not in known]
        if any(step in self._added or self._lost_a_guard(step) for step in stack):
            if any(self._is_narrow(*guard) for guard in new):
                return "narrow"
            if not guards and stack[-1].kind == "raise" and stack[-1] in self._added:
                return "total"
            if new or stack[-1] in self._added or self._lost_a_guard(stack[-1]):
                return "broad"
        origins = (
            self.new.origins(step, guard.reads)
            for step, guard in guards
            if (step, guard) not in new
        )
        altered = any(self._gives_other_values(*origin, "") for origin in origins)
        return "broad" if altered else "unchanged"

    def _is_narrow(self, step: FlowStep, guard: Guard) -> bool:
        """It tests the value that used to crash, and asks for no key that was never needed."""
        if not guard.unusual:
            return False
        _, names = self.new.origins(step, guard.reads)
        needed = {name for it in self.old.steps for name in it.reads}
        if any(_is_demand(name) for name in names - needed):
            return False
        roots = {name.partition("[")[0] if name not in needed else name for name in names}
        failed = self._fault.names
        return not failed or any(overlap(name, it) for name in roots for it in failed)

    def _find_fault(self, incident: Incident) -> _Fault:
        stack = next(iter(self.old.stacks(incident)), None)
        if not stack:
            return _Fault()
        _, names = self.old.origins(stack[-1], _operands(stack[-1], incident))
        names |= {name for step in stack[:-1] for name in self.old.origins(step, step.reads)[1]}
        certain = incident.error_type == "NameError" or incident.kind == "syntax"
        in_script = any(it.function == SCRIPT for it in incident.entries)
        return _Fault(stack, frozenset(names), certain, _error_at(stack[-1], incident), in_script)


def may_have_caused(
    tx: Transaction, settings: Settings, catalog: Catalog, change: Change, incident: Incident
) -> bool:
    """Whether someone else's change is a suspect for the incident.

    It is only named and never undone, so it stays a suspect unless the code clears it.
    """
    before, after = tx.versions.text(change.file, change.before), catalog.text(change.file)
    if before is None or after is None or incident.kind == "syntax":
        return True
    reach = Reach(
        settings, [Edit(file=change.file, original=before, content=after)], incident.affected
    )
    if reach.is_refusal(incident):
        return reach.breadth(incident) != "unchanged"
    return reach.caused(incident) is not False


def _words_in(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))


def _short(scope: str) -> str:
    return scope.rpartition(".")[2]


def _is_demand(name: str) -> bool:
    """Whether the name reads a key, other than one in which a reply gives its status."""
    return name.endswith("]") and not re.search(r"\[(?:ok|err|errors?|status|success)]$", name)


def _steps(file: str, text: str) -> list[FlowStep]:
    format = owner_of(file, text)
    return format.steps(file, text) if format else []


def _paired(old: list[FlowStep], new: list[FlowStep]) -> dict[FlowStep, FlowStep]:
    """For each step that a change left alone, the one that it was. Functions may have moved."""
    pairs: dict[FlowStep, FlowStep] = {}
    for scope in {step.scope for step in new}:
        before, after = ([it for it in steps if it.scope == scope] for steps in (old, new))
        digests = [it.digest for it in before], [it.digest for it in after]
        for start, end, size in SequenceMatcher(None, *digests, False).get_matching_blocks():
            pairs |= zip(after[end : end + size], before[start : start + size], strict=True)
    return pairs


def _chain(raised: tracebacks.Raised | None) -> Iterator[tracebacks.Raised]:
    while raised:
        yield raised
        raised = raised.earlier


def _error_at(step: FlowStep, incident: Incident) -> str | None:
    """The key of the step's operands that can cause this error."""
    named = [f"{incident.error_type} {name}" for name in _QUOTED_NAME.findall(incident.message)]
    return next((it for it in (*reversed(named), incident.error_type) if it in step.operands), None)


def _operands(step: FlowStep, incident: Incident) -> frozenset[str]:
    return step.operands.get(_error_at(step, incident) or "", step.reads)


def _words_of(incident: Incident) -> str:
    return "\n".join((incident.message, *incident.evidence[:1]))


def _tells(text: str, words: str) -> bool:
    """A single word could be anyone's, unless it is the whole message."""
    return text in words and (
        " " in text or words.partition("\n")[0].endswith((f" {text}", f'"{text}"}}'))
    )
