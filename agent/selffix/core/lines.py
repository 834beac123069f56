"""The lines of a text as git and editors count them: each ends at an LF."""

import io

BOM = "\ufeff"


def split_lines(text: str) -> list[str]:
    """With their endings. `str.splitlines` would also split at a form feed or a lone CR."""
    return io.StringIO(text, newline="\n").readlines()


def any_lines(text: str) -> list[str]:
    """The same for a reader, such as Python, that also ends a line at a lone CR."""
    return io.StringIO(text, newline="").readlines()


def source_line(text: str, number: int) -> str:
    """As a traceback shows it. Empty if there is no such line."""
    return "".join(any_lines(text.removeprefix(BOM))[number - 1 : number]).strip()


def bom_of(text: str) -> str:
    return BOM if text.startswith(BOM) else ""


def ending_of(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def left_of(text: str, offset: int) -> str:
    """What stands before `offset` on its line."""
    return text[text.rfind("\n", 0, offset) + 1 : offset]
