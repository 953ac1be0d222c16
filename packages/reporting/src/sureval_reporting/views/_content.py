"""The one door through which a case's own text reaches a view."""

import json
from dataclasses import dataclass
from typing import Any

from sureval_reporting._text import visible

_dump = json.JSONEncoder(ensure_ascii=False, default=str).encode


@dataclass(frozen=True)
class Content:
    """Turns inputs, outputs and reasons into safe text, or withholds them all."""

    shown: bool = True
    limit: int | None = None

    def __call__(self, value: Any) -> str | None:
        if value is None or not self.shown:
            return None
        text = value if isinstance(value, str) else _dump(value)
        if self.limit is not None and len(text) > self.limit:
            text = f"{text[: self.limit]}… [{len(text) - self.limit:,} more characters]"
        return visible(text)


WITHHELD = Content(shown=False)
