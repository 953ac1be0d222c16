"""A server's reply, and what a failed one says about trying again."""

import math
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from sureval_protocols import TransientError


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    """Looked up in any letter case."""
    body: bytes


class HttpError(TransientError):
    """An attempt that gave no 2xx. `reply` is `None` if no whole reply arrived."""

    def __init__(self, message: str, *, retryable: bool = True, reply: Reply | None = None) -> None:
        super().__init__(
            message,
            retryable=retryable,
            retry_after=_retry_after(reply.headers) if reply else None,
            status=reply.status if reply else None,
        )
        self.reply = reply


class NoReply(HttpError):
    """The time ran out."""


class Unreachable(HttpError):
    """No connection could be made, whatever the request."""


def is_retryable(reply: Reply) -> bool:
    by_status = reply.status in (408, 409, 429) or reply.status >= 500
    said = reply.headers.get("x-should-retry", "").lower()
    return {"true": True, "false": False}.get(said, by_status)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit_s in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(KeyError, ValueError):
            if math.isfinite(wait := float(headers[name]) * unit_s):
                return max(0.0, wait)
    from email.utils import mktime_tz, parsedate_tz

    with suppress(OverflowError, ValueError):
        if date := parsedate_tz(headers.get("retry-after")):
            return max(0.0, mktime_tz(date) - time.time())
    return None
