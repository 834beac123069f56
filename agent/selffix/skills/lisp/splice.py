"""Replace one top-level form."""

from selffix.core.text import newline_of
from selffix.skills.lisp import org
from selffix.skills.lisp.outliner import TopLevelForm, top_level


def splice(text: str, definition: str, replacement: str) -> str | None:
    """Return `text` with one definition replaced. New ones in `replacement` come along."""
    old, new = _forms(text), _forms(replacement)
    target = next((placed for placed in reversed(old) if placed.name == definition), None)
    if not target or not all(placed.sound for placed in new):
        return None
    known = {placed.name for placed in old} - {definition}
    wanted = [placed for placed in new if placed.name and placed.name not in known]
    if all(placed.name != definition for placed in wanted):
        return None
    code = "\n\n".join(it.block.code[it.form.start : it.form.end] for it in wanted)
    code = code.replace("\r\n", "\n").replace("\n", newline_of(text))
    start = target.block.start
    return text[: start + target.form.start] + code + text[start + target.form.end :]


def _forms(text: str) -> list[TopLevelForm]:
    return top_level(".org" if org.all_blocks(".org", text) else ".lisp", text)
