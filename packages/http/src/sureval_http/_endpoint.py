"""One server as a run sees it: a pool of connections and a shared rate limit."""

import asyncio
from collections.abc import Hashable, Mapping
from urllib.parse import urljoin

from sureval_protocols import RetryPolicy, RunContext

from ._address import check_url, origin, shown
from ._reply import HttpError, NoReply, Reply, is_retryable
from ._throttle import Throttle

_MAX_REDIRECTS = 5
_EXCERPT_CHARS = 500
_SHORTEST_SECRET = 6


def endpoint(context: RunContext, url: str, *, limit: int, key: Hashable = None) -> "Endpoint":
    """The run's one endpoint for `url` and `key`. Call it on the run's event loop."""
    return context.shared((Endpoint, url, key), lambda: Endpoint(url, limit, context.retry))


class Endpoint:
    def __init__(self, url: str, limit: int, retry: RetryPolicy) -> None:
        # aiohttp takes longer to import than a small run takes in all.
        from ._transport import Transport

        check_url(url)
        self._retry = retry
        self._throttle = Throttle(limit)
        self._transport = Transport(url)

    async def send(
        self,
        method: str,
        url: str,
        *,
        body: bytes | None,
        headers: Mapping[str, str],
        timeout_s: float,
    ) -> Reply:
        """Make one attempt: a 2xx reply, or an `HttpError` that says whether to try again.

        The timeout starts when the request goes out. A body is JSON unless `headers` say otherwise.
        """
        ticket = await self._throttle.acquire()
        try:
            async with asyncio.timeout(timeout_s):
                reply = await self._follow(method, url, body, headers)
        except TimeoutError:
            raise NoReply(f"No reply from {shown(url)} within {timeout_s:g} s.") from None
        else:
            if 200 <= reply.status < 300:
                self._throttle.speed_up()
                return reply
            error = HttpError(
                _describe(url, reply, headers), retryable=is_retryable(reply), reply=reply
            )
            if reply.status == 429:
                self._throttle.slow_down(ticket, self._pause_s(error.retry_after))
            raise error
        finally:
            self._throttle.release()

    async def _follow(
        self, method: str, url: str, body: bytes | None, headers: Mapping[str, str]
    ) -> Reply:
        """Follow only redirects that keep the request whole and on its own server."""
        for _ in range(_MAX_REDIRECTS + 1):
            reply = await self._transport.exchange(method, url, body, headers)
            if reply.status not in (307, 308) or "location" not in reply.headers:
                break
            try:
                target = urljoin(url, reply.headers["location"])
            except ValueError:
                break
            if origin(target) != origin(url):
                break
            url = target
        return reply

    def _pause_s(self, asked: float | None) -> float:
        # A wait too long to retry after must not hold up the run either.
        if asked is None or asked > self._retry.longest_retry_after_s:
            return self._retry.base_s
        return asked

    async def aclose(self) -> None:
        await self._transport.aclose()


def _describe(url: str, reply: Reply, sent: Mapping[str, str]) -> str:
    start = f"HTTP {reply.status} from {shown(url)}"
    if 300 <= reply.status < 400 and (target := reply.headers.get("location")):
        return f"{start}: a redirect to {shown(target)} is not followed. Use that address instead."
    # Echoed headers go before the text is cut: half a key would slip past the run's own masking.
    text = reply.body[: 2**16].decode(errors="replace")
    for name, value in sent.items():
        secret = value.rpartition(" ")[2]
        if len(secret) >= _SHORTEST_SECRET and name.lower() not in ("accept", "content-type"):
            text = text.replace(secret, "***")
    excerpt = " ".join(text.split())[:_EXCERPT_CHARS]
    return f"{start}: {excerpt}" if excerpt else start
