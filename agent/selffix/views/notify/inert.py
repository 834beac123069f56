"""Keep text from logs, skills and models from coming alive in a chat or a mail.

Escapes cannot do it: Discord and Mattermost render Markdown in what apprise sends as plain text,
and most clients link addresses and mentions in any format. So the signs become look-alikes.
"""

import re
import unicodedata

from selffix.core.masking import PLACEHOLDER

_LONGEST = 240
_LOOK_ALIKES = str.maketrans(
    "@<>[]*`~|\\&#",
    "\uff20\u2039\u203a\uff3b\uff3d\u2217'\u223c\xa6\u2216\uff06\uff03",
)
_IN_CONTEXT = {
    r"(?<![^\W_])_|_(?![^\W_])": "\uff3f",  # Emphasis, which snake_case is not.
    r":(?=\S)": "\ua789",  # A scheme or an emoji.
    r"[.\u3002\uff0e\uff61](?=[^\W\d]{2}|\d+\.\d)": "\u2024",  # A host's name or address.
}
_PLAIN_FILE = re.compile(r"[^\W_]+(?:[/_-][^\W_]+)*\.[a-z]+")


def inert(masked: str, file: str | None = None) -> str:
    """One short line. The name of the `file` in question stays fit to copy, if it is plain."""
    text = " ".join(PLACEHOLDER.sub("(masked)", masked).split())
    text = "".join(sign for sign in text if unicodedata.category(sign)[0] != "C")
    if len(text) > _LONGEST:
        text = f"{text[:_LONGEST]}…"
    if not (file and _PLAIN_FILE.fullmatch(file)):
        return _disarmed(text)
    around = re.split(rf"(?<!\S){re.escape(file)}(?=[:,;]?(?: |$))", text)
    return file.join(map(_disarmed, around))


def _disarmed(text: str) -> str:
    for pattern, look_alike in _IN_CONTEXT.items():
        text = re.sub(pattern, look_alike, text)
    return text.translate(_LOOK_ALIKES)
