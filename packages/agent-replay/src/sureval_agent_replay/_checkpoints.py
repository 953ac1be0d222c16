"""Finds where a replay starts, and joins what it did to the recording."""

from typing import Any

from sureval_protocols import AgentCheckpoint, AgentConstraintCheck, AgentTrajectory


def position(checkpoint: AgentCheckpoint) -> int:
    """How many recorded steps come before a replay from here."""
    return checkpoint.step_index or 0


def checkpoint_for(trajectory: AgentTrajectory, step_index: int) -> AgentCheckpoint | None:
    """The last checkpoint before a step."""
    earlier = (point for point in trajectory.checkpoints if position(point) < step_index)
    return max(earlier, key=position, default=None)


def join(
    recorded: AgentTrajectory, checkpoint: AgentCheckpoint, tail: AgentTrajectory
) -> AgentTrajectory:
    """The recorded steps up to the checkpoint, then the tail, which also says how it ended."""
    offset = position(checkpoint)
    before, after = recorded.steps[:offset], tail.steps
    # Every step names its agent or none does, so a side without names takes the one at the seam.
    at_seam = (before[-1].to_agent or before[-1].agent) if before else None
    if at_seam is None and after and after[0].agent:
        before = tuple(step.model_copy(update={"agent": after[0].agent}) for step in before)
    after = tuple(
        step.model_copy(update={"index": step.index + offset, "agent": step.agent or at_seam})
        for step in after
    )

    def moved(mark: AgentCheckpoint | AgentConstraintCheck) -> dict[str, Any]:
        return {"step_index": mark.step_index + offset} if mark.step_index else {}

    checkpoints = {p.checkpoint_id: p for p in recorded.checkpoints if position(p) <= offset}
    for point in tail.checkpoints:
        if point.step_index:  # The tail's start is the checkpoint that it was replayed from.
            name = point.checkpoint_id
            while name in checkpoints:
                name = f"replay:{name}"
            checkpoints[name] = point.model_copy(update=moved(point) | {"checkpoint_id": name})
    return AgentTrajectory(
        steps=before + after,
        terminal_status=tail.terminal_status,
        truncated=tail.truncated,
        step_limit=tail.step_limit or recorded.step_limit,
        constraints=tuple(check.model_copy(update=moved(check)) for check in tail.constraints),
        checkpoints=tuple(checkpoints.values()),
    )
