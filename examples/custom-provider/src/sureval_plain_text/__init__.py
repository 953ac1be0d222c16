"""A judge provider for an in-house service that takes a prompt and returns text."""

from sureval_judges import JsonApi, token_count
from sureval_protocols import (
    JudgeError,
    JudgeRequest,
    JudgeResponse,
    ProviderPlugin,
    ProviderSettings,
    at_path,
)


class PlainText:
    def __init__(self, settings: ProviderSettings) -> None:
        self.name = settings.name
        self._api = JsonApi(settings)

    async def complete(self, request: JudgeRequest) -> JudgeResponse:
        body = {
            "model": request.model,
            "prompt": request.messages[0]["content"],
            "temperature": request.temperature,
            "limit": request.max_tokens,
        }
        reply = await self._api.request("/generate", body)
        if not isinstance(at_path(reply, "text"), str):
            raise JudgeError("The reply has no `text`.", detail=str(reply))
        return JudgeResponse(
            text=reply["text"],
            input_tokens=token_count(reply, "tokens.read"),
            output_tokens=token_count(reply, "tokens.written"),
            stop="truncated" if reply.get("hit_limit") else "finished",
        )


PLUGIN = ProviderPlugin(connect=PlainText, key_variable="PLAIN_TEXT_API_KEY")
