"""Breaks the text of a cell into lines where rich would, without building its objects."""

import re
from collections.abc import Iterator

from rich.cells import cell_len, chop_cells

_WORD = re.compile(r"\s*\S+\s*")


def width_of(text: str) -> int:
    """The terminal cells that one line takes."""
    return len(text) if text.isascii() and "\t" not in text else cell_len(text)


def line_starts(line: str, width: int, *, fold: bool) -> Iterator[int]:
    """The offsets, after the first, at which a line of `width` cells begins."""
    measure = len if line.isascii() else cell_len
    used = 0
    for match in _WORD.finditer(line.rstrip()):
        word, start = match[0], match.start()
        needed = measure(word.rstrip())
        if used + needed <= width:
            used += measure(word)
        elif needed > width and fold:
            if match.end() == match.endpos:
                word = line[start:]
            for part in chop_cells(word, width):
                if start:
                    yield start
                start += len(part)
                used = measure(part)
        else:
            if start:
                yield start
            used = measure(word)
