"""What a replay asks of a system, and what came of it."""

import copy
from collections.abc import Mapping
from enum import StrEnum, auto
from types import MappingProxyType
from typing import Any, Final, Literal, Protocol, Self, runtime_checkable

from pydantic import Field, PositiveInt, model_validator

from sureval_protocols import (
    AgentCheckpoint,
    AgentTrajectory,
    InterventionSpec,
    Record,
    TerminalStatus,
)

FAULT_RESULTS: Final[Mapping[str, Any]] = MappingProxyType(
    {
        "error": {"error": "internal error"},
        "timeout": {"error": "timeout"},
        "malformed": {"raw": '{"status": '},
    }
)


class ReplayChange(Record):
    """Continue unchanged, leave out the call at `step_index`, or make that call fail."""

    kind: Literal["resume", "drop_step", "inject_fault"]
    step_index: PositiveInt | None = None
    fault: Literal["error", "timeout", "malformed"] | None = None

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if (self.step_index is None) != self.is_control:
            raise ValueError("`step_index` goes with drop_step and inject_fault, and only those")
        if (self.fault is not None) != (self.kind == "inject_fault"):
            raise ValueError("`fault` goes with inject_fault, and only that")
        return self

    @property
    def is_control(self) -> bool:
        return self.kind == "resume"

    @property
    def fault_result(self) -> Any:
        """What the call at `step_index` is to return, or `None` without a fault."""
        return None if self.fault is None else copy.deepcopy(FAULT_RESULTS[self.fault])


@runtime_checkable
class Replayable(Protocol):
    async def replay(
        self, trajectory: AgentTrajectory, *, checkpoint: AgentCheckpoint, change: ReplayChange
    ) -> AgentTrajectory:
        """What the agent does after the checkpoint under this change, numbered from 1."""


def supports_replay(system: object) -> bool:
    # From Python 3.12, isinstance(system, Replayable) does not see through a forwarding wrapper.
    return callable(getattr(system, "replay", None))


class Discard(StrEnum):
    """Why a replay is no evidence."""

    NO_CHECKPOINT_RECORDED = auto()
    CHECKPOINT_NOT_IN_THE_RECORDED_TRAJECTORY = auto()
    CHECKPOINT_NOT_BEFORE_THE_DROPPED_STEP = auto()
    FAULT_NOT_AT_A_TOOL_CALL = auto()
    REPLAY_UNAVAILABLE = auto()
    REPLAY_ECHOED_THE_RECORDED_TRAJECTORY = auto()
    CONTROL_DIVERGED = auto()
    REPLAY_DIVERGED_BEFORE_CHECKPOINT = auto()
    REPLAY_KEPT_THE_STEP = auto()
    REPLAY_DID_NOT_INJECT_THE_FAULT = auto()
    REPLAY_LEFT_THE_RECORDING = auto()


class ReplayOutcome(Record):
    scenario_id: str
    change: ReplayChange
    spec: InterventionSpec
    terminal_status: TerminalStatus | None = None
    control_status: TerminalStatus | None = None
    discarded: str | None = None
    replayed: AgentTrajectory | None = Field(default=None, exclude=True, repr=False)
    """The recording up to the checkpoint, joined with what the agent did from there."""

    @property
    def usable(self) -> bool:
        return self.discarded is None and self.terminal_status in ("success", "failure")
