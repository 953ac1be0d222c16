"""Pieces of rich markup in which users' text stays text."""

import re
from dataclasses import dataclass
from itertools import pairwise

from rich.emoji import Emoji

from sureval_reporting._text import visible

MISSING = "[i]<missing>[/i]"

# Draws nothing, but ends whatever rich was reading as a tag or an emoji code.
_BREAK = "[none][/none]"
_BRACKET = re.compile(r"(?<!\\)(\\*)\[(?=([a-z#/@][^\[\]]*\])?)")
_OPEN_TAG = re.compile(r"\[([a-z#/@][^\[\]]*)?\Z")
_EMOJI_START = re.compile(r":(?=([^\s:]+)(?::|\Z))")


def literal(text: str) -> str:
    r"""Markup that draws `text` as given, whatever is put next to it.

    `rich.markup.escape` is not enough: it loses the backslash of `\[x`, doubles a final one, and
    leaves `:x:` to become an emoji.
    """
    text = visible(text)
    if ":" not in text:
        return _escape(text)
    cuts = [match.end() for match in _EMOJI_START.finditer(text) if _is_emoji(match[1])]
    parts = [text[start:end] for start, end in pairwise([0, *cuts, len(text)])]
    return _BREAK.join(map(_escape, parts))


def styled(markup: str, style: str) -> str:
    return f"[{style}]{markup}[/]" if style else markup


@dataclass(frozen=True)
class Notation:
    """How a table writes marks and arrows, and how much of a long text it shows."""

    ascii_only: bool = False
    max_length: int | None = None

    @property
    def arrow(self) -> str:
        return "->" if self.ascii_only else "→"

    def mark(self, passed: bool) -> str:
        if passed:
            return "[green]v[/]" if self.ascii_only else "[green]✔[/]"
        return "[red]x[/]" if self.ascii_only else "[red]✗[/]"

    def change(self, old: str, new: str) -> str:
        """`old → new`, or the text once if they are the same."""
        return new if old == new else f"{old} {self.arrow} {new}"

    def text(self, text: str, *, focus: int = 0) -> str:
        """Users' text, cut to the length limit so that the character at `focus` is kept."""
        limit = self.max_length
        if limit is None or len(text) <= limit:
            return literal(text)
        start = 0 if focus < limit else min(focus - limit // 2, len(text) - limit)
        kept = text[start : start + limit]
        return self._cut(start) + literal(kept) + self._cut(len(text) - start - len(kept))

    def _cut(self, count: int) -> str:
        return styled(f"<{count:,} more>", "dim") if count else ""


def _escape(text: str) -> str:
    if "[" not in text and "\\" not in text:
        return text
    text = _BRACKET.sub(_escape_bracket, text)
    final_backslashes = len(text) - len(text.rstrip("\\"))
    if final_backslashes or _OPEN_TAG.search(text):
        return text + "\\" * final_backslashes + _BREAK
    return text


def _escape_bracket(match: re.Match[str]) -> str:
    backslashes, starts_tag = match.groups()
    if starts_tag:
        return f"{backslashes}{backslashes}\\["
    return f"{backslashes}\\[" if backslashes else "["


def _is_emoji(name: str) -> bool:
    return Emoji.replace(f":{name}:") != f":{name}:"
