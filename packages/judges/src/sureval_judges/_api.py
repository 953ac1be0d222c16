"""What the providers that speak JSON over HTTP have in common."""

from collections.abc import Callable, Mapping
from typing import Any

from sureval_http import HttpError, endpoint, shown
from sureval_protocols import (
    JudgeError,
    NotJson,
    ProviderSettings,
    RunStopped,
    at_path,
    dump_json,
    load_json,
)

_REFUSALS = (400, 422)


class JsonApi:
    """A provider's server, on the run's shared pool and rate limit.

    `fatal` reads a failed reply. If no later call can work, it says why, and the run stops.
    """

    def __init__(
        self,
        settings: ProviderSettings,
        *,
        headers: Mapping[str, str] | None = None,
        fatal: Callable[[HttpError], str | None] = lambda error: None,
    ) -> None:
        bearer = {"Authorization": f"Bearer {settings.api_key}"} if settings.api_key else {}
        self._headers = bearer if headers is None else headers
        self._settings = settings
        self._fatal = fatal
        self._refused: tuple[str, ...] = ()
        self._endpoint = endpoint(
            settings.context,
            settings.base_url,
            limit=settings.context.judge_concurrency,
            key=(settings.name, settings.model),
        )

    async def request(self, path: str, body: Any = None) -> Any:
        """POST `body`, or GET without one. Returns the reply's JSON."""
        base, mark, query = self._settings.base_url.partition("?")
        url = f"{base}{path}{mark}{query}"
        try:
            reply = await self._endpoint.send(
                "GET" if body is None else "POST",
                url,
                body=None if body is None else dump_json(body),
                headers=self._headers,
                timeout_s=self._settings.timeout_s,
            )
        except HttpError as error:
            if error.reply and (reason := self._fatal(error)):
                raise RunStopped(f"{reason} ({error})") from None
            raise
        try:
            return load_json(reply.body)
        except NotJson as error:
            raise JudgeError(
                f"The reply from {shown(url)} is {error}. Check `base_url`.",
                detail=reply.body.decode(errors="replace"),
            ) from None

    async def negotiate(
        self,
        path: str,
        build: Callable[[tuple[str, ...]], Any],
        options: Mapping[str, tuple[str, ...]],
    ) -> tuple[Any, tuple[str, ...]]:
        """POST `build(refused)`, giving up the options that the server refuses, first ones first.

        `options` has, for each, the words by which an error names it. Returns the reply's JSON
        and the options given up. Later calls skip them, but only once doing so has worked: one
        case's unrelated error must not change how the others are judged.
        """
        refused = self._refused
        while True:
            body = build(refused)
            try:
                reply = await self.request(path, body)
            except HttpError as error:
                said = str(error).partition(": ")[2].lower() if error.status in _REFUSALS else ""
                named = [
                    option
                    for option, words in options.items()
                    if option in body and option not in refused and any(w in said for w in words)
                ]
                if not named:
                    raise
                refused += (named[0],)
                self._settings.context.meter.begin_call()
            else:
                self._refused = max(self._refused, refused, key=len)
                return reply, refused


def error_body(error: HttpError) -> Any:
    """The JSON of a failed reply, or `None`."""
    try:
        return load_json(error.reply.body) if error.reply else None
    except NotJson:
        return None


def token_count(reply: Any, path: str) -> int | None:
    """The count at a dotted path. Anything else there is unknown, not zero."""
    count = at_path(reply, path)
    return count if type(count) is int and count >= 0 else None
