"""The slices and measures of a trajectory. Each function is an entry point of its name."""

import re
from collections.abc import Callable

from sureval_protocols import Case, CaseReader, ConfigError, Unscored, single_artifact

from ._terms import TRAJECTORY, TRAJECTORY_NAME, Payload, longest_repeat, route_of, tools_called


def first_tool(argument: str | None) -> CaseReader:
    return _plain(
        "first_tool", argument, lambda recording: next(iter(tools_called(recording)), None)
    )


def repeated_action(argument: str | None) -> CaseReader:
    return _plain("repeated_action", argument, _has_repeat)


def route(argument: str | None) -> CaseReader:
    return _plain("route", argument, _route)


def trajectory_length(argument: str | None) -> CaseReader:
    return _bucketed("trajectory_length", argument, _step_count)


def tool_calls(argument: str | None) -> CaseReader:
    return _bucketed("tool_calls", argument, _call_count)


def agent_steps(argument: str | None) -> CaseReader:
    return _plain("agent_steps", argument, _step_count)


def agent_tool_calls(argument: str | None) -> CaseReader:
    return _plain("agent_tool_calls", argument, _call_count)


def _has_repeat(recording: Payload) -> str | None:
    if longest_repeat(recording)[0] > 1:
        return "true"
    return None if recording["truncated"] else "false"


def _route(recording: Payload) -> str | None:
    return None if recording["truncated"] else ">".join(route_of(recording)) or None


def _step_count(recording: Payload) -> int | None:
    return None if recording["truncated"] else len(recording["steps"])


def _call_count(recording: Payload) -> int | None:
    return None if recording["truncated"] else len(tools_called(recording))


def _plain(
    name: str, argument: str | None, value_of: Callable[[Payload], str | int | None]
) -> CaseReader:
    if argument is not None:
        raise ConfigError(f"`{name}:{argument}` takes nothing after the colon. Write `{name}`.")
    return _reader(value_of)


def _bucketed(
    name: str, argument: str | None, count_of: Callable[[Payload], int | None]
) -> CaseReader:
    parts = [part.strip() for part in (argument or "").split(",")]
    edges = [int(part) for part in parts if re.fullmatch(r"[1-9][0-9]{0,17}", part)]
    if len(edges) < len(parts) or edges != sorted(set(edges)):
        raise ConfigError(
            f"The slice `{name}` needs ascending positive whole numbers, as in `{name}:5,10`."
        )

    def bucket(recording: Payload) -> str | None:
        count = count_of(recording)
        if count is None:
            return None
        return next((f"le_{edge}" for edge in edges if count <= edge), f"gt_{edges[-1]}")

    return _reader(bucket)


def _reader(value_of: Callable[[Payload], str | int | None]) -> CaseReader:
    def read(case: Case) -> str | int | None:
        recording = single_artifact(case, TRAJECTORY_NAME)
        return None if isinstance(recording, Unscored) else value_of(recording)

    return CaseReader(read=read, needs=(TRAJECTORY,))
