"""The one door through which a case's own text reaches a view."""

import json
import re
import reprlib
from dataclasses import dataclass
from typing import Any

from sureval_protocols import dump_json
from sureval_reporting._text import visible

_dump = json.JSONEncoder(ensure_ascii=False, default=str).encode
# Text that would pass for another value, or for none, is quoted: `"7"` is not `7`.
_AMBIGUOUS = re.compile(r"|true|false|null|-?\d+(\.\d+)?")


@dataclass(frozen=True)
class Content:
    """Turns inputs, outputs and reasons into safe text, or withholds them all."""

    shown: bool = True
    limit: int | None = None

    def __call__(self, value: Any) -> str | None:
        if value is None or not self.shown:
            return None
        if isinstance(value, dict) and value:
            text = "\n".join(f"{key}: {_text(item)}" for key, item in value.items())
        else:
            text = _text(value)
        if self.limit is not None and len(text) > self.limit:
            text = f"{text[: self.limit]}… [{len(text) - self.limit:,} more characters]"
        return visible(text)

    def output(self, value: Any) -> str | None:
        """An output of null is an answer, not an absent one."""
        return "null" if value is None and self.shown else self(value)


def _text(value: Any) -> str:
    if isinstance(value, str):
        bare = value.strip()
        padded = bare != value and "\n" not in bare
        return _dump(value) if padded or _AMBIGUOUS.fullmatch(value) else value
    try:
        return dump_json(value).decode() if hasattr(value, "__dict__") else _dump(value)
    except (TypeError, ValueError, RecursionError):
        return reprlib.repr(value)


WITHHELD = Content(shown=False)
