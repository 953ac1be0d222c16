"""Lines for a terminal or a log. Words are never cut, so ids and reason codes can be searched."""

import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from sureval_reporting._text import encodable, visible

from ._next_step import NextStep

if TYPE_CHECKING:
    from rich.console import Console

_PLAIN_GLYPHS = str.maketrans(
    {"→": "->", "·": "-", "−": "-", "│": "|", "█": "#", "…": "...", "µ": "u", "≥": ">=", "≤": "<="}
)
# An interval and a count of missing cases stay on one line.
_WORD = re.compile(r" *(?:\[[^\[\],]{1,16}, [^\[\],]{1,16}\]\S*|\S+ \([\d,]+ missing\)\S*|[^ ]+)")
_LOG_WIDTH = 100
_MAX_WIDTH = 120
STYLES = {
    "bold green": ("ALLOW", "PASS", "passed", "fixed"),
    "bold red": ("BLOCK", "FAIL", "failed", "error", "broken", "worse"),
    "bold yellow": (
        "WARN",
        "INSUFFICIENT_EVIDENCE",
        "MANUAL_REVIEW",
        "not run",
        "not judged",
        "stands out",
    ),
}


class Span(NamedTuple):
    text: str
    style: str = ""


class Row(NamedTuple):
    cells: Sequence[str | Span]
    notes: Sequence[str] = ()


def style_of(word: str | None) -> str:
    return next((style for style, words in STYLES.items() if word in words), "bold")


def marked(word: str) -> Span:
    return Span(word, style_of(word))


class Screen:
    def __init__(self, width: int = _LOG_WIDTH) -> None:
        self.width = min(width, _MAX_WIDTH)
        self.lines: list[list[Span]] = []

    def __str__(self) -> str:
        return "\n".join("".join(span.text for span in line).rstrip() for line in self.lines)

    def line(self, *parts: str | Span) -> None:
        self.lines.append([_span(part) for part in parts])

    def gap(self) -> None:
        if self.lines and self.lines[-1]:
            self.line()

    def heading(self, text: str) -> None:
        self.gap()
        self.text(text, "bold")

    def text(self, text: str, style: str = "", *, indent: int = 0, hang: int = 0) -> None:
        for number, line in enumerate(_wrap(_one_line(text), self.width - indent, hang)):
            self.line(" " * (indent + (hang if number else 0)), Span(line, style))

    def field(self, label: str, text: str | None, style: str = "", *, indent: int = 2) -> None:
        """Users' text, behind a gutter so that no line of it passes for ours or a CI command."""
        if text is None:
            return
        for paragraph in text.expandtabs(4).split("\n"):
            for line in _wrap(paragraph, self.width - indent - 11):
                self.line(Span(f"{' ' * indent}{label:<8} │ ", "dim"), Span(line, style))
                label = ""

    def next_step(self, step: NextStep, lead: str = "Next") -> None:
        self.gap()
        self.text(f"{lead}: {step.why[0].lower()}{step.why[1:]}")
        self.line("  ", Span(step.typed_here, "bold cyan"))

    def table(self, header: Sequence[str], rows: Sequence[Row]) -> None:
        """Columns that do not fit move, from the right, to a line of their own under each row."""
        grid = [[Span(name, "dim") for name in header], *([*map(_span, r.cells)] for r in rows)]
        widths = [max(_width(cell.text) for cell in column) for column in zip(*grid, strict=True)]
        kept = len(header)
        while kept > 1 and sum(widths[:kept]) + 2 * kept > self.width:
            kept -= 1
        for cells, row in zip(grid, [None, *rows], strict=True):
            spans: list[str | Span] = []
            pad = 0
            for cell, width in zip(cells[:kept], widths, strict=False):
                if cell.text:
                    spans += [" " * (pad + 2), cell]
                pad = width - _width(cell.text) + (0 if cell.text else pad + 2)
            self.line(*spans)
            if row is None:
                continue
            moved = zip(header[kept:], cells[kept:], strict=True)
            if rest := [f"{name}: {cell.text}".lstrip(": ") for name, cell in moved if cell.text]:
                self.text("  ".join(rest), indent=4, hang=2)
            for note in row.notes:
                self.text(note, "dim", indent=4)


@contextmanager
def screen_on(console: "Console | None", stderr: bool) -> Iterator[Screen]:
    """Collect lines, then write them at once. A pipe or a log never pays for importing rich."""
    stream = sys.stderr if stderr else sys.stdout
    if console is None and (stream.isatty() or os.environ.get("FORCE_COLOR")):
        from rich.console import Console

        console = Console(stderr=stderr)
    screen = Screen(console.width if console else shutil.get_terminal_size((_LOG_WIDTH, 24))[0])
    yield screen
    if console is None:
        stream.write(_encode(f"{screen}\n", getattr(stream, "encoding", None) or "utf-8"))
        return
    from rich.segment import Segment, Segments
    from rich.style import Style

    segments = [
        Segment(_encode(text, console.encoding), Style.parse(style) if style else None)
        for line in screen.lines
        for text, style in (*line, Span("\n"))
    ]
    console.print(Segments(segments), crop=False)


def _encode(text: str, encoding: str) -> str:
    if encoding.lower().startswith("utf"):
        return text
    return encodable(text.translate(_PLAIN_GLYPHS), encoding)


def _one_line(text: str) -> str:
    return visible(text).replace("\n", "\\n").replace("\t", " ")


def _span(part: str | Span) -> Span:
    text, style = (part, "") if isinstance(part, str) else part
    return Span(_one_line(text), style)


def _width(text: str) -> int:
    if text.isascii() or text.translate(_PLAIN_GLYPHS).isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _wrap(text: str, width: int, hang: int = 0) -> list[str]:
    lines = [""]
    for word in _WORD.findall(text):
        room = width - (hang if len(lines) > 1 else 0)
        if lines[-1] and _width(lines[-1]) + _width(word) > room:
            lines.append(word.lstrip(" "))
        else:
            lines[-1] += word
    return lines
