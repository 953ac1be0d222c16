"""Reads OpenAI and Anthropic transcripts as the fields of agent steps."""

from collections.abc import Iterable, Mapping
from typing import Any

from ._json import NotJson, load_json

_Fields = dict[str, Any]

_TEXT_KEYS = {"text": "text", "input_text": "text", "output_text": "text", "refusal": "refusal"}
_REASONING = ("thinking", "redacted_thinking", "reasoning")
# Items of OpenAI's Responses. A call has the key of its arguments and, if the provider runs the
# tool, the key under which the same item holds the result.
_CALLS = {
    "function_call": ("arguments", None),
    "custom_tool_call": ("input", None),
    "computer_call": ("action", None),
    "shell_call": ("action", None),
    "local_shell_call": ("action", None),
    "apply_patch_call": ("operation", None),
    "mcp_call": ("arguments", "output"),
    "web_search_call": ("action", "results"),
    "file_search_call": ("queries", "results"),
    "code_interpreter_call": ("code", "outputs"),
    "image_generation_call": ("revised_prompt", "result"),
}
_NO_STEPS = ("compaction", "mcp_list_tools", "mcp_approval_request", "mcp_approval_response")


def read_steps(messages: Iterable[Any]) -> list[_Fields]:
    """The steps of a transcript, not yet numbered. Raises `ValueError` if it is malformed."""
    if isinstance(messages, str | Mapping):
        raise ValueError("`messages` is the list of chat messages, each with a `role`")
    transcript = _Transcript()
    for place, message in enumerate(messages):
        try:
            transcript.read(_fields(message))
        except KeyError as error:
            raise ValueError(f"messages[{place}] lacks the key {error}") from None
        except (TypeError, ValueError) as error:
            raise ValueError(f"messages[{place}]: {error}") from None
    steps = [step for group in transcript.groups for step in group]
    if steps and steps[-1].get("metadata") == {"role": "assistant"}:
        steps[-1]["kind"] = "final"
    return steps


class _Transcript:
    def __init__(self) -> None:
        self.groups: list[list[_Fields]] = []
        """Each holds a message, or a call and its result."""
        self._place = 0
        self._waiting: dict[str | None, list[tuple[int, list[_Fields]]]] = {}

    def read(self, message: Mapping[str, Any]) -> None:
        self._place += 1
        kind = message.get("type") or "message"
        if kind in _CALLS:
            self._read_call(kind, message)
        elif str(kind).removesuffix("_output") in _CALLS:
            self._answer(_call_id(message), message.get("output"), _error(message))
        elif kind == "message" or "role" in message:
            self._read_chat(message["role"], message)
        elif kind not in (*_REASONING, *_NO_STEPS):
            raise ValueError(f"an item of the type {kind!r} has no `role` and is no known call")

    def _read_call(self, kind: str, item: Mapping[str, Any]) -> None:
        key, result_key = _CALLS[kind]
        is_named = key in ("arguments", "input")
        name = item["name"] if is_named else kind.removesuffix("_call")
        # A computer call holds one action or several.
        arguments = _parsed(item[key]) if key == "arguments" else item.get(key)
        self._call(_call_id(item), name, item.get("actions") or arguments)
        if result_key:
            self._answer(_call_id(item), item.get(result_key), _error(item))

    def _read_chat(self, role: str, message: Mapping[str, Any]) -> None:
        if role in ("tool", "function"):
            self._answer(message.get("tool_call_id"), message.get("content"))
        elif role in ("user", "assistant"):
            self._read_content(role, message.get("content") or message.get("refusal"))
            for call in map(_fields, message.get("tool_calls") or ()):
                if call.get("custom"):
                    tool = _fields(call["custom"])
                    self._call(call.get("id"), tool["name"], tool["input"])
                else:
                    self._function_call(call.get("id"), call["function"])
            if message.get("function_call"):
                self._function_call(None, message["function_call"])
        elif role not in ("system", "developer"):
            raise ValueError(f"{role!r} is not a role of an OpenAI or Anthropic message")

    def _read_content(self, role: str, content: Any) -> None:
        if not isinstance(content, list | tuple):
            self._say(role, content)
            return
        said: list[Any] = []
        for block in map(_fields, content):
            kind = block["type"]
            # The suffixes cover tools that the provider runs: `server_tool_use`, `mcp_tool_result`.
            if not kind.endswith(("tool_use", "tool_result")):
                if kind not in _REASONING:
                    said.append(block)
                continue
            self._say(role, _text(said))
            said = []
            if kind.endswith("tool_use"):
                self._call(block["id"], block["name"], block.get("input"))
            else:
                self._answer(block["tool_use_id"], block.get("content"), block.get("is_error"))
        self._say(role, _text(said))

    def _say(self, role: str, content: Any) -> None:
        if content:
            self.groups.append([{"kind": "message", "result": content, "metadata": {"role": role}}])

    def _function_call(self, call_id: str | None, function: Any) -> None:
        function = _fields(function)
        self._call(call_id, function["name"], _parsed(function.get("arguments")))

    def _call(self, call_id: str | None, name: str, arguments: Any) -> None:
        group = [
            {"kind": "tool_call", "tool_name": name, "call_id": call_id, "arguments": arguments}
        ]
        self.groups.append(group)
        waiting = self._waiting.setdefault(call_id, [])
        # Ids get reused. A call that an earlier message left unanswered must not take this result.
        if waiting and waiting[0][0] != self._place:
            waiting.clear()
        waiting.append((self._place, group))

    def _answer(self, call_id: str | None, content: Any, error: Any = None) -> None:
        if not self._waiting.get(call_id):
            raise ValueError(f"no earlier call with the id {call_id!r} waits for this result")
        _, group = self._waiting[call_id].pop(0)
        result = _text(content)
        step = group[0] | {"kind": "tool_result", "arguments": None, "result": result}
        if error:
            step["error"] = next(
                why for why in (error, result, "error") if why and type(why) is str
            )
        group.append(step)


def _fields(value: Any) -> Mapping[str, Any]:
    if hasattr(value, "model_dump"):
        value = value.model_dump(mode="json")
    if not isinstance(value, Mapping):
        raise TypeError(f"expected an object, found {type(value).__name__}")
    return value


def _call_id(item: Mapping[str, Any]) -> Any:
    return item.get("call_id") or item.get("id")


def _error(item: Mapping[str, Any]) -> Any:
    return item.get("error") or item.get("status") == "failed"


def _parsed(arguments: Any) -> Any:
    """Arguments as JSON, or as the model wrote them where they are not."""
    if not isinstance(arguments, str):
        return arguments
    try:
        return load_json(arguments.encode())
    except NotJson:
        return arguments


def _text(content: Any) -> Any:
    """A list of text blocks as one string. Other content, such as an image, stays as it is."""
    if isinstance(content, list) and content and all(map(_is_text_block, content)):
        return "\n".join(block[_TEXT_KEYS[block["type"]]] for block in content)
    return content


def _is_text_block(block: Any) -> bool:
    return isinstance(block, Mapping) and _TEXT_KEYS.get(str(block.get("type"))) in block
