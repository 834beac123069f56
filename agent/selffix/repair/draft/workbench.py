"""Do what a model asks for: read, search, run, test, edit, submit and stop.

Each result is text for the model, and each refusal a RefusedError. Nothing here reaches beyond
the case and the sandbox.
"""

from collections.abc import Sequence
from contextlib import suppress

from selffix.core.errors import RefusedError
from selffix.core.masking.masker import PLACEHOLDER
from selffix.core.records.drafts import Draft, Stop
from selffix.core.records.verdicts import Reproduction, Verdict
from selffix.core.text import BOM, source_line, with_unix_endings
from selffix.repair.draft import tools
from selffix.repair.draft.context import MOST_RESULT_CHARS, RepairContext, objections, one_line
from selffix.repair.draft.library import look_up
from selffix.repair.draft.working_copy import WorkingCopy
from selffix.repair.verify import TriedTest, run_code, try_test
from selffix.skills.registry import format_in

_MOST_LINES, _MOST_MATCHES, _MATCH_CHARS = 400, 60, 200
_MESSAGE_CHARS = 600


class StoppedError(RefusedError):
    """The model has a question, or finds no fault in the skill."""

    def __init__(self, stop: Stop) -> None:
        super().__init__(stop.reason, stop.describe())
        self.stop = stop


class Workbench:
    """The state of an investigation: the edits, the test, and the drafts submitted so far."""

    def __init__(self, context: RepairContext) -> None:
        self._context = context
        self.copy = WorkingCopy(context)
        self.test = context.case.test
        """The last that reproduced the failure, or that was saved when none was needed."""
        self.finished = False
        self._submitted: list[dict[str, str]] = []
        self._done: set[object] = set()

    def use(self, tool: tools.Tool, later: Sequence[tools.Tool] = ()) -> str:
        """Use a tool, unless the same call was already made with the same edits and test.

        `later` are the calls that follow it in the same reply.
        """
        key = (repr(tool), self.test, *self.copy.changes.items())
        if key in self._done:
            raise RefusedError(
                "repeated", "you made this very call before, and nothing has changed"
            )
        self._done.add(key)
        before = self.copy.changes.copy()
        result = self._do(tool, later)
        if self.copy.changes != before:  # An edit that is undone may be made again.
            self._done.discard(key)
        return result

    def allow_repeats(self) -> None:
        """Let each call be made again, as the model no longer sees every result."""
        self._done.clear()

    def _do(self, tool: tools.Tool, later: Sequence[tools.Tool]) -> str:
        match tool:
            case tools.Read():
                return self._read(tool.path, max(tool.first_line, 1), tool.last_line)
            case tools.Search():
                return self._search(tool.text, tool.path)
            case tools.Run():
                return self._run(tool.code)
            case tools.Test():
                return self.try_test(tool.code, later)
            case tools.Edit():
                return self._edit(tool.path, tool.old, tool.new)
            case tools.Submit():
                return self._submit(tool.cause)
            case tools.Stop():
                return self._stop(tool)

    def _read(self, path: str, first: int, last: int) -> str:
        self._context.progress(f"reading {self._shown(path)}")
        last = min(last if last >= first else first + _MOST_LINES, first + _MOST_LINES - 1)
        if file := self.copy.find(path):
            every = self.copy.text(file).removesuffix("\n").split("\n")
            lines, total = every[first - 1 : last], len(every)
        elif path in self._context.case.files:
            raise RefusedError("private", f"{path} may hold the user's data, and is not shown")
        else:
            found = look_up(self._context.sandbox, path, first=first, last=last)
            lines, total = found.lines, found.total
        if not lines:
            raise RefusedError("no-lines", f"{path} has only {total} lines")
        while len(lines) > 1 and sum(map(len, lines)) + len(lines) > MOST_RESULT_CHARS - 500:
            lines.pop()
        heading = f"{file or path}, lines {first} to {first + len(lines) - 1} of {total}:"
        return "\n".join([heading, *lines])

    def _search(self, text: str, path: str) -> str:
        self._context.progress(f"searching {self._shown(path or 'the skill')}")
        words = [word for word in text.split("|") if word.strip()] or [text]
        file = self.copy.find(path)
        if files := [file] if file else self.copy.under(path):
            found = [
                f"{name}:{number}: {line.strip()}"
                for name in files
                for number, line in enumerate(self.copy.text(name).split("\n"), 1)
                if any(word in line for word in words)
            ]
        else:
            found = look_up(self._context.sandbox, path, words=words, most=_MOST_MATCHES + 1).lines
        shown = [self._context.masker.mask(it)[:_MATCH_CHARS] for it in found[:_MOST_MATCHES]]
        more = ["(there are more; narrow the search)"] * (len(found) > _MOST_MATCHES)
        return "\n".join(shown + more) or "No line holds that text. It is not read as a pattern."

    def _run(self, code: str) -> str:
        context, masked = self._with_sandbox("running the model's code"), self._context.masked
        changes = masked.changes(self.copy.changes)
        output = run_code(masked.case, code, changes, context.sandbox, context.settings)
        return masked.output(output)

    def try_test(self, code: str, later: Sequence[tools.Tool] = ()) -> str:
        """Run a test, and keep it if it reproduces the failure. It may prove an earlier draft."""
        if found := PLACEHOLDER.search(code):
            raise RefusedError("placeholder", f"a test cannot hold {found[0]}; make up a value")
        context, masked = self._with_sandbox("running the model's test"), self._context.masked
        test = Reproduction(text=code, by="model")
        if self._will_pass(test, later):
            trial = TriedTest(True, "The test reproduces the logged failure.")
        else:
            changes = masked.changes(self.copy.changes)
            trial = try_test(masked.case, code, changes, context.sandbox, context.settings)
        report = masked.output(trial.report)
        if not trial.reproduces and context.needs_test:
            context.progress("the test does not fail as the log did")
            fault = "wrong answer" if context.case.report else "logged failure"
            kept = "The earlier test is kept." if self.test else "It is not saved."
            return f"{report}\nThis test does not reproduce the {fault}. {kept}"
        context.progress("the test reproduces the failure" if trial.reproduces else "test saved")
        self.test = test
        for draft in [it.draft for it in context.candidates if it.verdict.unproven]:
            if draft.source != "model" and not self.finished:
                self.finished = context.check(draft.but(test=self.test)).verdict == "pass"
        return f"{report}\nThe test is saved."

    def _will_pass(self, test: Reproduction, later: Sequence[tools.Tool]) -> bool:
        """Whether the `later` calls submit edits that this test proves, and so end the work.

        Then nobody would read a report on the test, and the verdict's run of it is enough.
        """
        context, rehearsal = self._context, Workbench(self._context)
        if context.candidates or context.settings.drafting.candidates > 1:
            return False
        rehearsal.test, rehearsal.copy.changes = test, self.copy.changes.copy()
        with suppress(RefusedError):
            for tool in later:
                match tool:
                    case tools.Edit():
                        rehearsal.copy.replace(self._editable(tool.path), tool.old, tool.new)
                    case tools.Submit():
                        verdict = context.foresee(rehearsal.draft(tool.cause))
                        shown = any(it.role == "reproduces" for it in verdict.cases)
                        return verdict.is_flawless and verdict.test == test and shown
                    case tools.Test() | tools.Stop():
                        break
        return False

    def _editable(self, path: str) -> str:
        if not (file := self.copy.find(path)):
            raise RefusedError("no-file", f"{path} is not a file of the skill that can be edited")
        return file

    def _edit(self, path: str, old: str, new: str) -> str:
        file = self._editable(path)
        line = self.copy.replace(file, old, new)
        self._context.progress(f"editing {self._shown(file)} at line {line}")
        problems = format_in(self._context.case, file).parse(
            file, self.copy.text(file), self._context.settings
        )
        broken = (f" It does not parse at line {it.line}: {it.message}" for it in problems[:1])
        return f"Replaced at line {line} of {file}." + "".join(broken)

    def _submit(self, cause: str) -> str:
        draft = self.draft(cause)
        verdict = self.judge(draft)
        if self.finished and verdict.is_flawless:
            return f"Verdict: {verdict.verdict}."
        if verdict.verdict == "reject":
            advice = "Your edits are still in place. Mend them, and submit again."
        elif verdict.lacks_proof:
            advice = "It is kept, but unproven. Prove it with `test` and submit again, or `stop`."
        elif verdict.verdict == "caution":
            advice = "It is kept. Improve it if a finding is right; if none is, `stop` as done."
        else:
            advice = "It is kept. Submit another way to fix it, or `stop` as done."
        return f"Verdict: {verdict.verdict}. {advice}\n{self.findings(draft)}"

    def findings(self, draft: Draft) -> str:
        """Word the findings with their lines, and how each case of the test ended."""
        context, lines = self._context, []
        for finding in context.findings_for_a_model(draft):
            told = finding.but(message=finding.message.removesuffix(finding.for_people).rstrip())
            lines.append(f"- {objections([told], context.case.file)}")
            if finding.line and (file := finding.file or draft.file) in self.copy.files:
                lines.append(f"  at: {source_line(self.copy.text(file), finding.line)}")
        verdict = context.verdict_for_a_model(draft)
        lines += [f"{it.name}: before, {it.before}; after, {it.after}" for it in verdict.cases]
        for file, numbers in verdict.lines_not_run.items():
            lines.append(f"Changed lines of {file} that nothing ran: {list(numbers)}")
        return context.masked.output("\n".join(lines))

    def draft(self, cause: str) -> Draft:
        """Return the edits and the test as a draft. Raises RefusedError if it is nothing new."""
        context, case = self._context, self._context.case
        if not self.copy.changes:
            raise RefusedError("unchanged", "nothing has been changed")
        changes = {name: self._readable(name, text) for name, text in self.copy.changes.items()}
        words = one_line(context.masker.blank(cause))
        explanation = words and f'In the model\'s own words: "{words}"'
        draft = Draft(file=case.file, content="", source="model", explanation=explanation)
        in_order = sorted(changes.items(), key=lambda it: (it[0] != case.file, it[0]))
        draft = draft.with_changes(dict(in_order)).but(test=self.test)
        # A draft that its own test spoke against may come again with a better test.
        retested = draft.changes in self._submitted and not context.was_checked(draft)
        if context.was_refused(draft) and not retested:
            raise RefusedError("repeated", "it repeats a draft that was already refused")
        if self.out_of_attempts and draft.changes not in self._submitted:
            self.finished = True
            raise RefusedError("attempts", "no further draft is allowed by drafting.attempts")
        return draft

    def judge(self, draft: Draft) -> Verdict:
        """Have a draft checked, and finish if it is good enough or the last that is allowed."""
        verdict = self._context.check(draft)
        if draft.changes not in self._submitted:
            self._submitted.append(draft.changes)
        provable = verdict.lacks_proof and self._context.needs_test
        good_enough = verdict.is_flawless and self.has_enough
        self.finished = good_enough or (self.out_of_attempts and not provable)
        return verdict

    @property
    def out_of_attempts(self) -> bool:
        return len(self._submitted) >= self._context.settings.drafting.attempts

    @property
    def has_enough(self) -> bool:
        """Whether as many of the model's drafts are kept as `drafting.candidates` asks for."""
        kept = sum(it.draft.source == "model" for it in self._context.candidates)
        return kept >= self._context.settings.drafting.candidates

    @property
    def has_unsubmitted_edits(self) -> bool:
        submitted = (self.copy.changes.items() <= it.items() for it in self._submitted)
        return bool(self.copy.changes) and not any(submitted)

    def stop_of(self, tool: tools.Stop) -> Stop:
        """Return the question or the finding of a `stop` that is not `done`."""
        if not (words := self._message(tool)):
            raise RefusedError("bad-call", "give the `message`")
        asks = tool.reason == "question"
        stop = Stop(reason="question" if asks else "not-its-fault", words=words)
        if asks and stop == self._context.case.stop:
            raise RefusedError("repeated", "it repeats a question that was already asked")
        return stop

    def _message(self, tool: tools.Stop) -> str:
        return one_line(self._context.masker.blank(tool.message), _MESSAGE_CHARS)

    def _stop(self, tool: tools.Stop) -> str:
        context = self._context
        if tool.reason != "done":
            self._doubt(self.stop_of(tool))
        elif not context.candidates:
            reason = f"the model gave up: {self._message(tool)}".removesuffix(": ")
            context.refuse(None, reason, "gave-up", lead="stopped")
        self.finished = True
        return "Stopped."

    def _doubt(self, stop: Stop) -> None:
        """Withdraw the model's unproven drafts, and put its words on any that are left."""
        said = f"Note that {stop.describe()}"
        self._context.candidates = [
            it.but(draft=it.draft.but(explanation=f"{it.draft.explanation} {said}".strip()))
            for it in self._context.candidates
            if not (it.draft.source == "model" and it.verdict.unproven)
        ]
        if not self._context.candidates:
            raise StoppedError(stop)

    def _readable(self, file: str, content: str) -> str:
        """A BOM or CRLF is kept, unless it is itself what the host cannot read."""
        ways = list(dict.fromkeys((content, content.removeprefix(BOM), with_unix_endings(content))))
        format, settings = format_in(self._context.case, file), self._context.settings
        return min(ways, key=lambda text: len(ways) > 1 and len(format.parse(file, text, settings)))

    def _with_sandbox(self, doing: str) -> RepairContext:
        if not self._context.sandbox.runs_code:
            raise RefusedError("no-sandbox", "no sandbox runs code here")
        self._context.progress(doing)
        return self._context

    def _shown(self, text: str) -> str:
        return one_line(self._context.masker.blank(text))
