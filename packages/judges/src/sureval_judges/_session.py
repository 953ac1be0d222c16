"""A judge's calls during one run: each is limited, counted, retried and charged."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import ValidationError

from sureval_http import NoReply, Unreachable
from sureval_protocols import (
    ConfigError,
    JudgeError,
    JudgeRequest,
    JudgeResponse,
    ProviderSettings,
    RunStopped,
    TransientError,
    Unscored,
    Usage,
    describe_invalid,
)

T = TypeVar("T")

_DETAIL_CHARS = 100_000
_SILENT_BEYOND_CONCURRENCY = 4
"""One lost round of calls, or a few cases that always take too long, must not stop a run."""


@dataclass
class _Lane:
    """What all judges of one provider, base URL and model share."""

    places: asyncio.Semaphore
    stopped: RunStopped | None = None
    has_answered: bool = False
    silent: set[object] = field(default_factory=set)
    """The calls that have timed out since the last answer."""


class Session:
    def __init__(
        self,
        provider: Any,
        settings: ProviderSettings,
        *,
        key_advice: str = "Check its key",
        timeout_s: float | None = None,
    ) -> None:
        """`timeout_s` is for a provider that was not told the judge's own."""
        self.provider = provider
        self._settings = settings
        self._context = context = settings.context
        self._timeout_s = timeout_s
        self._lane = context.shared(
            (_Lane, settings.name, settings.base_url, settings.model),
            lambda: _Lane(asyncio.Semaphore(context.judge_concurrency)),
        )
        judge = f"The judge's provider {settings.name}"
        self._fatal: dict[int | None, str] = {
            401: f"{judge} refused the key. {key_advice}",
            402: f"{judge} asks for payment. Check the account's billing",
            403: f"{judge} denied access to {settings.model!r}. {key_advice}",
            404: f"{judge} does not know {settings.model!r}. Check `model` and `base_url`",
        }

    async def complete(self, request: JudgeRequest) -> tuple[JudgeResponse, Usage]:
        returned = await self.call(lambda: self.provider.complete(request))
        try:
            response = JudgeResponse.of(returned)
        except ValidationError as error:
            self.charge(Usage())
            message = f"The provider's response is malformed: {describe_invalid(error)}"
            raise JudgeError(message) from None
        used = Usage(input_tokens=response.input_tokens, output_tokens=response.output_tokens)
        return response, self.charge(used)

    def charge(self, usage: Usage) -> Usage:
        return self._context.meter.charge(usage, self._settings.model)

    async def call(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """The provider's answer. Whatever only concerns this case becomes a `JudgeError`."""
        lane = self._lane
        try:
            answer = await self._context.retry.run(lambda: self._attempt(attempt))
        except (ConfigError, JudgeError, RunStopped):
            raise
        except TransientError as error:
            if isinstance(error, Unreachable) and not lane.has_answered:
                lane.stopped = RunStopped(
                    f"The judge cannot be reached. Start its server, or check `base_url`. ({error})"
                )
                raise lane.stopped from None
            raise JudgeError(str(error)) from None
        except Exception as error:
            raise JudgeError(str(error), type=type(error).__name__) from None
        lane.has_answered = True
        lane.silent.clear()
        return answer

    async def _attempt(self, attempt: Callable[[], Awaitable[T]]) -> T:
        lane = self._lane
        async with lane.places:
            if lane.stopped:
                raise lane.stopped
            self._context.meter.begin_call()
            try:
                if self._timeout_s is None:
                    return await attempt()
                async with asyncio.timeout(self._timeout_s):
                    return await attempt()
            except (TimeoutError, NoReply) as error:
                limit = f"{self._settings.timeout_s:g} s"
                lane.silent.add(attempt)
                if len(lane.silent) < self._context.judge_concurrency + _SILENT_BEYOND_CONCURRENCY:
                    is_described = isinstance(error, NoReply)
                    raise error if is_described else NoReply(f"No reply within {limit}.") from None
                lane.stopped = RunStopped(
                    f"The judge gave no reply within {limit} on {len(lane.silent)} cases in a row. "
                    "Check its server, raise `timeout_s`, or lower `concurrency.judge`."
                )
                raise lane.stopped from None
            except RunStopped as stop:
                lane.stopped = stop
                raise
            except TransientError as error:
                if error.status not in self._fatal:
                    raise
                lane.stopped = RunStopped(f"{self._fatal[error.status]}. ({error})")
                raise lane.stopped from None


def unscored(error: JudgeError, usage: Usage | None = None) -> Unscored:
    detail = error.detail and error.detail[:_DETAIL_CHARS]
    return Unscored(type=error.type, message=str(error), detail=detail, usage=usage)


def total(*usages: Usage | None) -> Usage | None:
    known = [usage for usage in usages if usage is not None]
    return sum(known[1:], known[0]) if known else None


def provenance(response: JudgeResponse, model: str) -> dict[str, Any]:
    """The metadata that says who answered, and on what terms."""
    omitted = {"omitted": list(response.omitted)} if response.omitted else {}
    return {"provider_model": response.model or model, **omitted}


def refusal(response: JudgeResponse) -> JudgeError:
    return JudgeError("The judge refused to answer.", type="JudgeRefusal", detail=response.text)
