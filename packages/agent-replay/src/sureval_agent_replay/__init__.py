"""Agent and conversation evaluators, and trajectory replay."""

from typing import TYPE_CHECKING

from sureval_protocols import lazy_exports

if TYPE_CHECKING:
    from sureval_protocols import (
        CONVERSATION as CONVERSATION,
        AgentCheckpoint as AgentCheckpoint,
        AgentConstraintCheck as AgentConstraintCheck,
        AgentStep as AgentStep,
        AgentTrajectory as AgentTrajectory,
    )

    from ._changes import (
        FAULT_RESULTS as FAULT_RESULTS,
        Replayable as Replayable,
        ReplayChange as ReplayChange,
        ReplayOutcome as ReplayOutcome,
        supports_replay as supports_replay,
    )
    from ._checkpoints import checkpoint_for as checkpoint_for
    from ._conversations import (
        ConversationCompleted as ConversationCompleted,
        EveryTurn as EveryTurn,
    )
    from ._labels import (
        UnnecessaryStep as UnnecessaryStep,
        label_case as label_case,
        label_cases as label_cases,
        unnecessary_steps as unnecessary_steps,
    )
    from ._limits import (
        AgentConstraintsSatisfied as AgentConstraintsSatisfied,
        AgentMaxSteps as AgentMaxSteps,
        AgentNoToolLoop as AgentNoToolLoop,
    )
    from ._recorded_tools import (
        RecordedToolError as RecordedToolError,
        RecordedTools as RecordedTools,
        ReplayDivergence as ReplayDivergence,
    )
    from ._replay import replay_case as replay_case
    from ._sweep import find_unnecessary_steps as find_unnecessary_steps, replay_run as replay_run
    from ._teams import (
        AgentMaxHandoffs as AgentMaxHandoffs,
        AgentRoute as AgentRoute,
        AgentToolPermissions as AgentToolPermissions,
    )
    from ._tool_use import (
        AgentNoUndeclaredTool as AgentNoUndeclaredTool,
        AgentToolCalled as AgentToolCalled,
        AgentToolCalls as AgentToolCalls,
        AgentToolSequence as AgentToolSequence,
    )
else:
    __getattr__, __dir__, __all__ = lazy_exports(__name__)
