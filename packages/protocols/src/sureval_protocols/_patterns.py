"""Searches that mean what they do in `re`, and end even if the pattern backtracks without bound.

`re` cannot be interrupted, so a pattern with repeats runs in the `regex` package, which can.
"""

import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

LIMIT_S = 2.0

_WORD = r"[\p{L}\p{N}_]"
# The two differ on these: to `regex`, the mark that ends an emoji is part of the next word.
_SETS = {
    r"\w": _WORD,
    r"\W": r"[^\p{L}\p{N}_]",
    r"\s": r"[\s\x1c-\x1f]",
    r"\S": r"[^\s\x1c-\x1f]",
}
_EDGES = {
    r"\b": rf"(?(?<={_WORD})(?!{_WORD})|(?={_WORD}))",
    r"\B": rf"(?(?<={_WORD})(?={_WORD})|(?!{_WORD}))",
}
_ESCAPE = r"\\N\{[^}]*\}|\\."
_TOKEN = rf"(?s){_ESCAPE}|\[\^?+\]?+(?:\\.|[^\]\\])*\]|\(\?#[^)]*\)|\{{\d*(?:,\d*|\d)\}}|\{{"


@lru_cache(maxsize=1024)
def searcher(pattern: str) -> Callable[[str], Any]:
    """A function of a text that gives a match or `None`, or raises `TimeoutError`."""
    compiled = re.compile(pattern)
    if not any(repeat in pattern for repeat in "*+{"):
        return compiled.search
    import regex  # type: ignore[import-untyped]

    comment = r"|#[^\n]*" if compiled.flags & re.VERBOSE else ""
    spelt = {} if compiled.flags & re.ASCII else _SETS | _EDGES
    translated = re.sub(_TOKEN + comment, lambda token: _translate(token[0], spelt), pattern)
    # Version 1 has nested sets. Its full case folding, in which ß is ss, is turned off.
    limited = regex.compile(f"(?V1-f){translated}")
    return partial(_search, limited)


def _translate(token: str, spelt: dict[str, str]) -> str:
    if token == "{":  # No repeat starts here, but `regex` would read `{e}` as a fuzzy match.
        return r"\{"
    if not token.startswith("["):
        return spelt.get(token, token)

    def member(found: re.Match[str]) -> str:
        part = found[0]
        if not part.startswith("\\"):  # It would open a set, or be an operator on sets.
            return "\\" + part
        return spelt.get(part, part) if part in _SETS else part

    return "[" + re.sub(rf"(?s){_ESCAPE}|[\[&|~]|(?<=-)-", member, token[1:])


def _search(limited: Any, text: str) -> Any:
    try:
        # The GIL is kept: getting it back from a busy system would cost more than the search.
        return limited.search(text, timeout=LIMIT_S, concurrent=False)
    except TimeoutError:
        raise TimeoutError(
            f"The pattern took over {LIMIT_S:g} s on {len(text):,} characters. "
            "Rewrite repeats that can match the same text in many ways, such as `(\\w+ ?)+`."
        ) from None
