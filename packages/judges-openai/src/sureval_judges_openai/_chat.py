"""The chat completions format."""

from functools import partial
from typing import Any, Literal

from sureval_http import HttpError
from sureval_judges import JsonApi, error_body, token_count
from sureval_protocols import (
    JudgeError,
    JudgeRequest,
    JudgeResponse,
    ProviderPlugin,
    ProviderSettings,
    at_path,
    dump_json,
)

_OTHER_LIMIT = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_FORMAT_WORDS = ("response_format", "response format", "json_schema", "structured output")
_QUOTA_CODES = (
    "insufficient_quota",
    "credit_balance_exhausted",
    "usage_limit_exceeded",
    "spend_limit_exceeded",
)
# Servers that answer an unknown model with 400: LiteLLM, OpenRouter, DeepSeek, transformers.
_UNKNOWN_MODEL_WORDS = ("invalid model", "not a valid model", "model not exist", "is pinned to")
_SMALLEST_CONTEXT = 2000


class ChatCompletions:
    def __init__(self, settings: ProviderSettings, *, limit_field: str) -> None:
        self.name = settings.name
        self._api = JsonApi(settings, fatal=_fatal)
        self._limit_field = limit_field
        self._options = {
            "response_format": _FORMAT_WORDS,
            limit_field: (limit_field,),
            "temperature": ("temperature",),
        }

    async def complete(self, request: JudgeRequest) -> JudgeResponse:
        reply, refused = await self._api.negotiate(
            "/chat/completions", partial(self._body, request), self._options
        )
        choice = at_path(reply, "choices.0")
        message, finish_reason = at_path(choice, "message"), at_path(choice, "finish_reason")
        if not isinstance(message, dict) or finish_reason in ("error", "abort"):
            raise JudgeError("The reply is no chat completion.", detail=dump_json(reply).decode())
        stop: Literal["finished", "truncated", "refused"] = "finished"
        if message.get("refusal") or finish_reason == "content_filter":
            stop = "refused"
        elif finish_reason == "length":
            stop = "truncated"
        input_tokens = token_count(reply, "usage.prompt_tokens")
        _check_prompt_was_read(request, input_tokens)
        return JudgeResponse(
            text=_text(message.get("refusal") or message.get("content")),
            model=reply.get("model"),
            input_tokens=input_tokens,
            output_tokens=token_count(reply, "usage.completion_tokens"),
            stop=stop,
            top_logprobs=_top_logprobs(choice),
            omitted=tuple(option for option in refused if option != self._limit_field),
        )

    def _body(self, request: JudgeRequest, refused: tuple[str, ...]) -> dict[str, Any]:
        limit = self._limit_field
        body: dict[str, Any] = {
            "model": request.model,
            "messages": request.messages,
            _OTHER_LIMIT[limit] if limit in refused else limit: request.max_tokens,
        }
        if request.temperature is not None and "temperature" not in refused:
            body["temperature"] = request.temperature
        if request.schema and "response_format" not in refused:
            schema = {"name": "verdict", "schema": request.schema, "strict": True}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if request.logprobs:
            body |= {"logprobs": True, "top_logprobs": 20}
        return body


def _fatal(error: HttpError) -> str | None:
    body = error_body(error)
    codes = [str(at_path(body, path)) for path in ("error.code", "error.type")]
    if any(code.endswith(_QUOTA_CODES) for code in codes):
        return "The judge's quota is spent. Add credit or raise the limit."
    said = str(error).lower() if error.status == 400 else ""
    if "model_not_found" in codes or any(words in said for words in _UNKNOWN_MODEL_WORDS):
        return "The judge's provider does not know the model. Check `model`."
    return None


def _text(content: Any) -> str:
    """Content is text or null, and on some servers a list of parts."""
    parts = [at_path(part, "text") for part in content] if isinstance(content, list) else [content]
    return "".join(part for part in parts if isinstance(part, str))


def _top_logprobs(choice: Any) -> tuple[tuple[str, float], ...] | None:
    entries = at_path(choice, "logprobs.content.0.top_logprobs")
    if not isinstance(entries, list):
        return None
    pairs = ((at_path(entry, "token"), at_path(entry, "logprob")) for entry in entries)
    return tuple((t, p) for t, p in pairs if isinstance(t, str) and isinstance(p, int | float))


def _check_prompt_was_read(request: JudgeRequest, input_tokens: int | None) -> None:
    """Ollama cuts a prompt to its context without saying so. A word is at least one token."""
    if input_tokens is None or input_tokens < _SMALLEST_CONTEXT:
        return
    words = sum(len(message["content"].split()) for message in request.messages)
    if words > input_tokens:
        raise JudgeError(
            f"The server read {input_tokens} tokens of a prompt of {words} words, so it cut the "
            "prompt. Give the model a longer context.",
            type="JudgePromptCut",
        )


OPENAI = ProviderPlugin(
    connect=partial(ChatCompletions, limit_field="max_completion_tokens"),
    default_base_url="https://api.openai.com/v1",
    key_variable="OPENAI_API_KEY",
    offers=("text", "logprobs"),
)
# Ollama ignores `max_completion_tokens`, and would write without limit.
OPENAI_COMPATIBLE = ProviderPlugin(
    connect=partial(ChatCompletions, limit_field="max_tokens"), offers=("text", "logprobs")
)
