"""Tools that answer from a recording, so that a replay has no side effects."""

from collections.abc import Callable, Sequence
from typing import Any

from sureval_protocols import AgentCheckpoint, AgentStep, AgentTrajectory, TerminalStatus, dump_json

from ._changes import ReplayChange
from ._checkpoints import position
from ._terms import same_arguments, stored_form


class ReplayDivergence(Exception):
    """The agent made a call that the recording cannot answer."""


class RecordedToolError(Exception):
    """The call failed when it was recorded, and left an `error` and no result."""


class RecordedTools:
    """Stands in for an agent's tools. Each recorded call answers once, in any order.

    With a `checkpoint`, only the calls after it answer. A `change` that injects a fault is
    applied by `call`; one that drops a step is applied by the agent, which asks `is_dropped`.
    """

    def __init__(
        self,
        trajectory: AgentTrajectory,
        *,
        checkpoint: AgentCheckpoint | None = None,
        change: ReplayChange | None = None,
    ) -> None:
        steps = AgentTrajectory.model_validate(trajectory).steps
        self._change = change or ReplayChange(kind="resume")
        self._results = _results_by_call(steps)
        self._unused: dict[str | None, list[AgentStep]] = {}
        for step in steps[position(checkpoint) if checkpoint else 0 :]:
            if step.kind == "tool_call":
                self._unused.setdefault(step.tool_name, []).append(step)
        self._steps: list[AgentStep] = []
        self._divergence: ReplayDivergence | None = None

    def call(self, tool_name: str, arguments: Any = None) -> Any:
        """The recorded result. Raises `ReplayDivergence` if the recording has none."""
        call = self._find(tool_name, arguments)
        if call is None:
            raise self._diverge("no such call left", tool_name, arguments)
        answer = self._results.get(call.index)
        if self._change.fault and call.index == self._change.step_index:
            answer = call.model_copy(update={"result": self._change.fault_result, "error": None})
        if answer is None:
            raise self._diverge("no result for the call", tool_name, arguments)
        self._unused[tool_name].remove(call)
        for step, kind in (call, "tool_call"), (answer, "tool_result"):
            self._steps.append(
                step.model_copy(update={"index": len(self._steps) + 1, "kind": kind})
            )
        if answer.error is not None and answer.result is None:
            raise RecordedToolError(answer.error)
        return stored_form(answer.result)

    def __getitem__(self, tool_name: str) -> Callable[..., Any]:
        """A tool as a function of keyword arguments: `tools["lookup"](id=1)`."""
        return lambda **arguments: self.call(tool_name, arguments)

    def is_dropped(self, tool_name: str, arguments: Any = None) -> bool:
        """Whether this is the call that the change leaves out. True once: the call is used up."""
        call = self._find(tool_name, arguments) if self._change.kind == "drop_step" else None
        if call is None or call.index != self._change.step_index:
            return False
        self._unused[tool_name].remove(call)
        return True

    def tail(self, terminal_status: TerminalStatus) -> AgentTrajectory:
        """The calls answered so far and their results: what `replay` returns."""
        # Agents often catch a tool's errors, and an ending that follows from ours is no evidence.
        if self._divergence:
            raise self._divergence
        return AgentTrajectory(steps=tuple(self._steps), terminal_status=terminal_status)

    def _find(self, tool_name: str, arguments: Any) -> AgentStep | None:
        wanted = stored_form(arguments)
        calls = self._unused.get(tool_name, ())
        return next((c for c in calls if same_arguments(stored_form(c.arguments), wanted)), None)

    def _diverge(self, lack: str, tool_name: str, arguments: Any) -> ReplayDivergence:
        shown = "" if arguments is None else dump_json(arguments).decode()
        self._divergence = ReplayDivergence(f"The recording has {lack}: {tool_name}({shown})")
        return self._divergence


def _results_by_call(steps: Sequence[AgentStep]) -> dict[int, AgentStep]:
    """The step that holds each call's result, by the call's index.

    Ids get reused or left out, so a result goes to the first call that waits under its tool and
    id. Calls that were left unanswered stop waiting when a later batch reuses their id.
    """
    results: dict[int, AgentStep] = {}
    waiting: dict[str | None, list[tuple[int, AgentStep]]] = {}
    batch = 0
    for step in steps:
        calls = waiting.setdefault(step.tool_name, [])
        if step.kind == "tool_call":
            calls[:] = [(b, c) for b, c in calls if b == batch or c.call_id != step.call_id]
            calls.append((batch, step))
            if step.result is not None or step.error is not None:
                results[step.index] = step
            continue
        batch += 1
        if step.kind == "tool_result":
            for place, (_, call) in enumerate(calls):
                if call.call_id == step.call_id or None in (call.call_id, step.call_id):
                    results[call.index] = step
                    del calls[place]
                    break
    return results
