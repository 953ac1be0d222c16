"""Draws a table of markup strings exactly as rich would, many times faster.

rich measures and renders every cell through its general protocol. Our tables have one shape (the
default box and padding, flexible columns, text in every cell), so plain string work is enough.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from rich import box, markup
from rich.cells import set_cell_size
from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.style import Style
from rich.table import Column, Table
from rich.text import Span, Text

from sureval_reporting._text import encodable
from sureval_reporting._wrapping import line_starts, width_of

_PADDING = 2

# A line of a cell, padded to its width: bare text if it has no style.
_Line = str | list[Segment]


class _Cell(NamedTuple):
    plain: str
    spans: Sequence[Span]


class FastTable:
    """A renderable that stands in for `table` while printing."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        table = self._table
        if not table.columns:
            yield Segment.line()
            return
        painter = _Painter(console)
        cells = [
            [painter.parse(str(cell)) for cell in (column.header, *column.cells)]
            for column in table.columns
        ]
        borders = len(cells) + 1
        widths = _shrink(list(map(_natural_width, cells)), options.max_width - borders)
        centered = options.update(width=sum(widths) + borders, justify="center", height=None)
        if table.title:
            yield from console.render(painter.text(str(table.title), "table.title"), centered)

        frame = box.HEAVY_HEAD.substitute(options, safe=console.safe_box)
        header, *rows = zip(*cells, strict=True)
        out = _Output(frame.get_top(widths) + "\n")
        head = [
            painter.lines(cell, column, width, painter.style("table.header"))
            for cell, column, width in zip(header, table.columns, widths, strict=True)
        ]
        out.add_row(head, widths, frame.head_vertical, align_bottom=True)
        out.add(frame.get_row(widths, "head") + "\n")
        rule = frame.get_row(widths, "row") + "\n" if table.show_lines else ""
        shapes = [
            (c, w, painter.style(c.style)) for c, w in zip(table.columns, widths, strict=True)
        ]
        for index, row in enumerate(rows):
            if index:
                out.add(rule)
            lines = [painter.lines(cell, *shape) for cell, shape in zip(row, shapes, strict=True)]
            out.add_row(lines, widths, frame.mid_vertical)
        out.add(frame.get_bottom(widths) + "\n")
        yield from out.segments()
        if table.caption:
            yield from console.render(painter.text(str(table.caption), "table.caption"), centered)


class _Painter:
    """Turns markup into padded lines that the console's stream can take."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._encoding = console.encoding
        self._shows_style = bool(console.color_system or console.record or console.is_jupyter)
        self._ellipsis = "…" if encodable("…", self._encoding) == "…" else "~"
        self._parsed: dict[str, _Cell] = {}

    def style(self, style: str | Style) -> Style | None:
        return self._console.get_style(style) if style and self._shows_style else None

    def text(self, source: str, style: str = "") -> Text:
        parsed = markup.render(source, style=style, emoji=False)
        parsed.spans = [span for span in parsed.spans if span.start < span.end]
        if parsed.plain.isascii() or encodable(parsed.plain, self._encoding) == parsed.plain:
            return parsed

        def moved(offset: int) -> int:
            return len(encodable(parsed.plain[:offset], self._encoding))

        spans = [Span(moved(start), moved(end), name) for start, end, name in parsed.spans]
        return Text(encodable(parsed.plain, self._encoding), style, spans=spans)

    def parse(self, source: str) -> _Cell:
        if "[" not in source:
            return _Cell(source if source.isascii() else encodable(source, self._encoding), ())
        if source not in self._parsed:
            text = self.text(source)
            spans = text.spans if self._shows_style else []
            self._parsed[source] = _Cell(text.plain, spans)
        return self._parsed[source]

    def lines(self, cell: _Cell, column: Column, width: int, style: Style | None) -> list[_Line]:
        room = width - _PADDING
        if room < 1:
            return []
        if "\t" in cell.plain:
            expanded = Text(cell.plain, spans=list(cell.spans))
            expanded.expand_tabs(self._console.tab_size)
            cell = _Cell(expanded.plain, expanded.spans)
        lines: list[_Line] = []
        right = column.justify == "right"
        for start, text, used in self._wrap(cell.plain, room, column.overflow == "fold", right):
            gap = " " * (room - used + 1)
            before, after = (gap, " ") if right else (" ", gap)
            if style is None and not cell.spans:
                lines.append(before + text + after)
            else:
                painted = self._paint(text, start, cell.spans, style)
                lines.append([Segment(before, style), *painted, Segment(after, style)])
        return lines

    def _wrap(
        self, plain: str, room: int, fold: bool, right: bool
    ) -> Iterator[tuple[int, str, int]]:
        """Each drawn line, with its offset in `plain` and its width."""
        offset = 0
        for line in plain.split("\n"):
            used = width_of(line)
            if used <= room and len(line) <= room and not right:
                yield offset, line, used
            else:
                cuts = [0, *line_starts(line, room, fold=fold), len(line)]
                for start, end in pairwise(cuts):
                    part = line[start:end]
                    kept = len(part.rstrip())
                    part = part[: kept if right else max(kept, room)]
                    used = width_of(part)
                    if used > room:
                        mark = "" if fold else self._ellipsis
                        part, used = set_cell_size(part, room - len(mark)) + mark, room
                    yield offset + start, part, used
            offset += len(line) + 1

    def _paint(
        self, text: str, offset: int, spans: Sequence[Span], base: Style | None
    ) -> Iterator[Segment]:
        stop = offset + len(text)
        here = [span for span in spans if span.start < stop and span.end > offset]
        edges = {edge for span in here for edge in span[:2] if offset < edge < stop}
        for start, end in pairwise([offset, *sorted(edges), stop]):
            style = base
            for span in here:
                if span.start <= start < span.end:
                    added = self._console.get_style(span.style, default="none")
                    style = added if style is None else style + added
            yield Segment(text[start - offset : end - offset], style)


class _Output:
    """Collects segments, joining unstyled text: the console pays for each segment it is given."""

    def __init__(self, text: str) -> None:
        self._segments: list[Segment] = []
        self._unstyled = [text]

    def add(self, line: _Line) -> None:
        if isinstance(line, str):
            self._unstyled.append(line)
        else:
            self.segments().extend(line)

    def add_row(
        self, cells: list[list[_Line]], widths: list[int], bar: str, *, align_bottom: bool = False
    ) -> None:
        height = max(1, *map(len, cells))
        for lines, width in zip(cells, widths, strict=True):
            at = 0 if align_bottom else len(lines)
            lines[at:at] = [" " * width] * (height - len(lines))
        for across in zip(*cells, strict=True):
            for line in across:
                self._unstyled.append(bar)
                self.add(line)
            self._unstyled.append(bar + "\n")

    def segments(self) -> list[Segment]:
        self._segments.append(Segment("".join(self._unstyled)))
        self._unstyled.clear()
        return self._segments


def _natural_width(cells: Sequence[_Cell]) -> int:
    return max(width_of(line) for cell in cells for line in cell.plain.split("\n")) + _PADDING


def _shrink(widths: list[int], available: int) -> list[int]:
    """Take the excess from the widest columns, in the shares and with the rounding of rich."""
    if available < 1:
        return [0] * len(widths)
    widths = [min(width, available) for width in widths]
    while (excess := sum(widths) - available) > 0:
        most = max(widths)
        widest = [index for index, width in enumerate(widths) if width == most]
        lead = most - max((width for width in widths if width < most), default=0)
        step = min(excess, lead)
        for position, index in enumerate(widest):
            cut = min(step, round(excess / (len(widest) - position)))
            widths[index] -= cut
            excess -= cut
    return widths
