"""Mechanical fixes of Lisp files.

Each broken form gets every small edit that could be meant, ranked by penalty. It is mended only
when one is credible and well ahead of the rest.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import combinations

from selffix.core.records.drafts import Case, Draft
from selffix.core.text import left_of
from selffix.skills.endings import with_lf
from selffix.skills.format import mended
from selffix.skills.lisp import org
from selffix.skills.lisp.edits import Correction, Edit, applied
from selffix.skills.lisp.markers import end_marker
from selffix.skills.lisp.parens import balanced
from selffix.skills.lisp.penalty import GRAVE, penalty_of
from selffix.skills.lisp.quotes import guesses
from selffix.skills.lisp.reader import Form, digest, read_all
from selffix.skills.lisp.recovery import LARGEST_MENDED, MOST_MENDED, Piece, pieces
from selffix.skills.lisp.shapes import flaws_of
from selffix.skills.lisp.spelling import respellings
from selffix.skills.lisp.walker import calls

_LEAD = 1
_MOST_PENALTY_PER_EDIT = 4.5
_MOST_CORRECTIONS = 600
_MOST_EDITS = 25


def mend(case: Case, strict: bool) -> Iterator[Draft]:
    """Yield a draft that mends end markers, broken forms and a misspelt function."""
    text, causes = case.original, []
    if org.is_run_together(case.file, text):
        text, causes = with_lf(text), ["lone CR line endings run the lines together"]
    for fixer in (_end_markers, _broken_forms):
        if (edits := fixer(org.blocks(case.file, text, strict), text)) is None:
            return
        text = applied(text, edits)
        causes += [edit.cause for edit in edits]
    edits = respellings(case, text)
    if causes := causes + [edit.cause for edit in edits]:
        told = "; ".join(dict.fromkeys(cause.replace(" here", "") for cause in causes))
        yield mended(case, applied(text, edits), told)


def fix_for(piece: Piece, code: str) -> list[Edit] | None:
    """The edits that make one broken stretch of `code` what its author meant, if that is clear."""
    indent = left_of(code, piece.start)
    best = _clear_correction(re.sub(r"\S", " ", indent) + code[piece.start : piece.end])
    return [_moved(edit, piece.start - len(indent)) for edit in best.edits] if best else None


def _end_markers(blocks: list[org.SourceBlock], text: str) -> list[Edit] | None:
    unclosed = [block for block in blocks if block.unclosed]
    if len(unclosed) > MOST_MENDED:
        return None
    edits = [end_marker(block, text) for block in unclosed]
    return None if None in edits else [edit for edit in reversed(edits) if edit]


def _broken_forms(blocks: list[org.SourceBlock], text: str) -> list[Edit] | None:
    suspects = [(block, list(filter(_is_suspect, pieces(block.code)))) for block in blocks]
    sizes = [piece.end - piece.start for _, found in suspects for piece in found]
    if len(sizes) > MOST_MENDED or sum(sizes) > LARGEST_MENDED:
        return None
    edits: list[Edit] = []
    for block, found in reversed(suspects):
        in_block: list[Edit] = []
        for piece in reversed(found):
            fix = fix_for(piece, block.code)
            if piece.error and (not fix or _is_cut_off(fix, text[block.start + piece.end :])):
                return None
            in_block += fix or ()
        if found and any(piece.error for piece in pieces(applied(block.code, in_block))):
            return None
        edits += (_moved(edit, block.start) for edit in in_block)
    return edits


def _is_suspect(piece: Piece) -> bool:
    return bool(piece.error) or _is_misquoted(piece)


def _is_misquoted(piece: Piece) -> bool:
    """The form reads, but words that were meant to be text have become variables."""
    within = calls(piece.form) if piece.form else ()
    return any(flaw.code == "quote" for call in within for flaw in flaws_of(call))


def _is_cut_off(fix: list[Edit], after: str) -> bool:
    """Several lists left open where the file ends: the rest of the form is likely lost."""
    return not after.strip() and any("))" in edit.text for edit in fix)


@lru_cache(maxsize=256)
def _clear_correction(source: str) -> Correction | None:
    ranked: dict[str, Correction] = {}
    limit = float("inf")
    corrections = _corrections(source, lambda: limit)  # It sees the limit fall.
    for count, correction in enumerate(corrections):
        if count > _MOST_CORRECTIONS or (
            correction.penalty >= limit and not _is_paren_edit(correction)
        ):
            break
        if correction.penalty >= limit or (forms := _laid_out(correction.text)) is None:
            continue
        correction = correction.then(sum(penalty_of(form, correction.text) for form in forms))
        ranked[digest(forms)] = min(
            correction, ranked.get(digest(forms), correction), key=lambda r: r[0]
        )
        limit = min(limit, correction.penalty + _LEAD)
    close = [correction for correction in ranked.values() if correction.penalty < limit]
    clear = len(close) == 1 and _is_credible(close[0]) and not _overreaches(close[0], source)
    return close[0] if clear else None


def _corrections(source: str, limit: Callable[[], float]) -> Iterator[Correction]:
    for guess in guesses(source, limit):
        # Two kinds of slip in one form are much rarer than either.
        both = guess.then(2 if guess.edits else 0)
        yield guess
        yield from (correction for correction in balanced(both) if correction is not both)


def _is_paren_edit(correction: Correction) -> bool:
    return bool(correction.edits) and correction.edits[-1].code == "paren"


def _laid_out(text: str) -> list[Form] | None:
    """The forms, if each starts a line at the margin as a top-level form does."""
    if read_all(text) is None:
        return None
    found = pieces(text)
    margin = len(text) - len(text.lstrip(" \t"))
    for piece in found:
        inset = org.column_at(text, piece.start) > org.column_at(text, margin)
        if not piece.form or piece.form.kind != "list" or inset:
            return None
    return [piece.form for piece in found if piece.form]


def _is_credible(correction: Correction) -> bool:
    allowed = _MOST_PENALTY_PER_EDIT + len(correction.edits) - 1
    forms = read_all(correction.text) or ()
    sound = all(penalty_of(form, correction.text) < GRAVE for form in forms)
    return 0 < len(correction.edits) <= _MOST_EDITS and sound and correction.penalty <= allowed


def _overreaches(correction: Correction, source: str) -> bool:
    """Only some of its edits make the form just as sound, so the others touch healthy code."""
    edits = _in_source(correction.edits)
    penalty = sum(penalty_of(form, correction.text) for form in read_all(correction.text) or ())
    for first, last in combinations(range(len(edits) + 1), 2):
        if fewer := edits[:first] + edits[last:]:
            text = applied(source, reversed(fewer))
            forms = _laid_out(text)
            if forms and sum(penalty_of(form, text) for form in forms) <= penalty:
                return True
    return False


def _in_source(edits: Sequence[Edit]) -> list[Edit]:
    """From left to right, with the offsets that they would have had on their own."""
    found = []
    for count, edit in enumerate(edits):
        for earlier in reversed(edits[:count]):
            growth = len(earlier.text) - (earlier.end - earlier.start)
            edit = _moved(edit, -growth) if edit.start >= earlier.end + growth else edit
        found.append(edit)
    return sorted(found, key=lambda edit: edit.start)


def _moved(edit: Edit, by: int) -> Edit:
    return edit._replace(start=edit.start + by, end=edit.end + by)
