"""Shell scripts. They are parts of other formats' skills, and none is a skill by itself.

The shell itself judges their `syntax`. `script` parses one, for its `facts` and `capabilities`.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from posixpath import dirname, join, normpath

from selffix.core.records.drafts import Case, Draft
from selffix.core.records.incidents import SCRIPT, Call, Incident
from selffix.core.regexes import regex
from selffix.core.settings import Settings
from selffix.skills.format import RegressionTemplate, SkillFormat, TokenPatterns, mended
from selffix.skills.outline import Fact, Outline, Problem
from selffix.skills.scripts import Complaint, split_options
from selffix.skills.shell import syntax

# What stands before the literal end of the path is taken for the script's own folder.
_SOURCED = regex(r"""(?m)^[ \t]*(?:source|\.) +(?:.*(?:[)}"]|\$\w+)/|["']?)([\w./-]+)""")
# bash, dash and zsh
_COMPLAINT = regex(r"(?m)^((?:\w:)?[^:\n]+):(?: line | )?(\d{1,9}): ([^`\n].*)")
_BAD_OPTION = regex(
    r"(?m)^([\w.-]+): (?:unrecognized|unknown|invalid|illegal) option:? (?:-- )?\W?-*([\w-]+).*"
)
_BAD_PROGRAM = regex(r"(?m)^(sed|awk|jq): .{0,80}(?:expression #|(?:syntax|compile) error).*")


class ShellFormat(SkillFormat):
    """`.sh` and `.bash` files."""

    name = "shell"
    language = "bash"
    extensions = (".sh", ".bash")
    probe = "shell_probe"
    tracer = "shell_tracer"
    programs = r"(?:ba|da|z|k)?sh|source|\."
    interpreter = "bash"
    tokens = TokenPatterns(
        word=r"\w+|&&|\|\|",
        inert=r"""(?<!\S)#.*|'[^']*'|"[^"$`]*\"""",
        exits=("return", "exit", "exec"),
        branches=("if", "elif", "while", "until", "case", "continue", "break", "&&", "||", "trap"),
    )

    def uses(self, file: str, text: str, files: Sequence[str]) -> set[str]:
        paths = (normpath(join(dirname(file), path)) for path in _SOURCED.findall(text))
        return {path for path in paths if path in files}

    def parse(self, file: str, text: str, settings: Settings) -> list[Problem]:
        return syntax.errors(text)

    def lint(self, texts: Mapping[str, str], settings: Settings) -> dict[str, list[Problem]]:
        return {file: syntax.faults(text) for file, text in texts.items()}

    def outline(self, file: str, text: str) -> Outline:
        from selffix.skills.shell import outliner

        return outliner.outline(text)

    def facts(self, file: str, text: str) -> Iterator[Fact]:
        from selffix.skills.shell import facts

        return facts.facts(text)

    def script_in(self, words: Sequence[str]) -> list[str]:
        options, rest = split_options(words[1:], ("-o",))
        return [] if any(re.fullmatch(r"-\w*[cn]\w*", it) for it in options) else rest

    def complaints(self, output: str) -> list[Complaint]:
        return [Complaint(path, int(line), said) for path, line, said in _COMPLAINT.findall(output)]

    def caught_error(self, output: str, text: str) -> str | None:
        from selffix.skills.missing_files import named_by_skill

        missing = (line for line in output.split("\n") if "No such file or directory" in line)
        own = (line for line in missing if named_by_skill(line, text))
        return next(own, None) or _misuse(output, text)

    def splice(self, text: str, definition: str, replacement: str) -> str | None:
        from selffix.skills.shell import outliner

        return outliner.splice(text, definition, replacement)

    def mend(self, case: Case, settings: Settings) -> Iterator[Draft]:
        content = syntax.as_unix(case.original)
        if content != case.original and not syntax.errors(content):
            yield mended(case, content, "Saved with LF line endings and no BOM, as a shell needs.")

    def call_template(self, call: Call) -> str | None:
        return "shell/templates/script.j2" if call.function == SCRIPT else None

    def file_templates(self, incident: Incident) -> Iterator[RegressionTemplate]:
        yield RegressionTemplate("shell/templates/reads.j2", "has the shell read the script")


def _misuse(output: str, text: str) -> str | None:
    """The line in which a tool objects to an option or a program that the script spells out."""
    if found := _BAD_OPTION.search(output):
        spelt = rf"[^|;&\n]* -[-\w]*{re.escape(found[2])}"
    elif found := _BAD_PROGRAM.search(output):
        spelt = r"(?: +-\S+)* +'[^']*'(?![\"$])"
    else:
        return None
    return found[0] if re.search(rf"(?<![\w/.-]){re.escape(found[1])}{spelt}", text) else None
