"""The words of a card, and its `name=value` settings."""

import re
from functools import lru_cache

_BRACED = r"\{(?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*+\})*+\})*+\}"
ENCLOSED = re.compile(rf"""{_BRACED}|(?<![^\s=(,])(?:'[^']*'|"[^"]*")""")
"""An expression in braces or quotes."""
FIELD = re.compile(rf"(?:{ENCLOSED.pattern}|[^\s,])+")
WORD = re.compile(rf"(?:{ENCLOSED.pattern}|[^\s,()])+")
"""As `FIELD`, but brackets part words too."""
_MARK = re.compile(rf"{ENCLOSED.pattern}|[()]|(?<![^\s,():}}])([a-z_][\w.]*)\s*=(?!=)", re.IGNORECASE)


def split_settings(text: str, bracketed: bool = False) -> tuple[str, list[tuple[str, str]]]:
    """What comes before the first `name=`, and then each lower-case name with all up to the next.

    A value may be an expression with gaps and no braces. If `bracketed`, as a model's are, the settings
    may stand in brackets.
    """
    if "=" not in text:
        return text, []
    depth, marks = 0, []
    for mark in _MARK.finditer(text):
        if mark[1]:
            if depth <= 0 or bracketed:
                marks.append(mark)
        else:
            depth += (mark[0] == "(") - (mark[0] == ")")
    ends = [*(mark.start() for mark in marks), len(text)]
    return text[: ends[0]], [
        (mark[1].lower(), text[mark.end() : end].strip(" \t,"))
        for mark, end in zip(marks, ends[1:], strict=True)
    ]


@lru_cache(maxsize=8192)
def assignments(text: str) -> dict[str, str]:
    """Read `a=1 b = {2*a}`, or LTspice's `a 1`."""
    before, settings = split_settings(text)
    if not settings and len(words := text.split(maxsplit=1)) == 2:
        return {words[0].lower(): words[1]}
    if loose := before.strip(" \t,") or next((name for name, value in settings if not value), ""):
        raise ValueError(f"{loose} is given no value")
    return dict(settings)
