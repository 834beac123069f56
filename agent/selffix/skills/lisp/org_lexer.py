"""Syntax highlighting for Org files."""

import re

from pygments import token
from pygments.lexer import RegexLexer, bygroups, using
from pygments.lexers.lisp import CommonLispLexer


class OrgLexer(RegexLexer):
    """An Org lexer that colours Lisp source blocks, which Pygments' own leaves plain."""

    flags = re.MULTILINE | re.IGNORECASE
    tokens = {  # noqa: RUF012
        "root": [
            (
                r"^([ \t]*#\+begin_src +(?:common-)?lisp\b.*\n)((?:(?![ \t]*#\+end_src).*\n)*)",
                bygroups(token.Comment, using(CommonLispLexer)),  # type: ignore[no-untyped-call]
            ),
            (r"^\*+ .*", token.Generic.Heading),
            (r"^[ \t]*(#|:\w+:).*", token.Comment),
            (r".+|\n", token.Text),
        ]
    }
