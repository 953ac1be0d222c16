"""Drops each tool call in turn, for one trajectory or for a whole stored run."""

import asyncio
import traceback
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from sureval_protocols import (
    AgentCheckpoint,
    AgentTrajectory,
    CaseDiagnosis,
    CaseResult,
    ConfigError,
    ContractError,
    DiagnosisReport,
    Exclusion,
    FailureLabel,
    InterventionSpec,
    Selection,
    StoredRun,
    digest,
)

from ._changes import ReplayChange, supports_replay
from ._checkpoints import checkpoint_for
from ._labels import label_case, unresolved
from ._replay import SPEC_KINDS, Replayer
from ._terms import TRAJECTORY, calls_of

_Recording = tuple[str, AgentTrajectory]
_Attempt = Callable[[Replayer, AgentCheckpoint | None, int], Awaitable[CaseDiagnosis]]


async def find_unnecessary_steps(
    system: object, *, scenario_id: str, trajectory: AgentTrajectory, concurrency: int = 8
) -> tuple[CaseDiagnosis, ...]:
    """One label per tool call, in order, from a replay without that call.

    Each checkpoint runs one control. At most `concurrency` replays run at once, and an exception
    from one of them propagates.
    """
    recording = scenario_id, AgentTrajectory.model_validate(trajectory)
    return await _sweep(system, [recording], _drop, concurrency)


async def replay_run(
    system: object,
    stored: StoredRun,
    *,
    case_ids: Iterable[str] | None = None,
    concurrency: int = 8,
    timeout_s: float = 120.0,
) -> DiagnosisReport:
    """`find_unnecessary_steps` for the cases of a stored run, or for those in `case_ids`.

    A step whose replays raise, or take longer than `timeout_s`, is `UNRESOLVED`.
    """
    if not supports_replay(system):
        raise ConfigError(
            "The system cannot be replayed. Make it an object with `__call__(self, input)` and "
            "`replay(self, trajectory, *, checkpoint, change)`, which returns the steps after the "
            "checkpoint. `sureval init --example agent` writes one."
        )
    excluded: Counter[str] = Counter()

    def recordings() -> Iterator[_Recording]:
        for case in _chosen_cases(stored, case_ids):
            if reason := _why_excluded(case):
                excluded[reason] += 1
            else:
                yield case.scenario.id, AgentTrajectory(**case.artifacts[TRAJECTORY][0])

    async def attempt(
        replayer: Replayer, start: AgentCheckpoint | None, step: int
    ) -> CaseDiagnosis:
        try:
            async with asyncio.timeout(timeout_s):
                return await _drop(replayer, start, step)
        except (Exception, SystemExit) as error:
            return unresolved(replayer.scenario_id, step, _describe(error))

    labels = await _sweep(system, recordings(), attempt, concurrency)
    if not labels and set(excluded) <= {"no_trajectory"}:
        raise ConfigError(
            f"Run {stored.run.id} has no trajectory to replay. Record one for each case with "
            "`current_case().agent_trajectory(...)` and run again."
        )
    return _report(stored, labels, excluded)


async def _drop(replayer: Replayer, start: AgentCheckpoint | None, step: int) -> CaseDiagnosis:
    return label_case(await replayer.run(start, ReplayChange(kind="drop_step", step_index=step)))


async def _sweep(
    system: object, recordings: Iterable[_Recording], attempt: _Attempt, concurrency: int
) -> tuple[CaseDiagnosis, ...]:
    if concurrency < 1:
        raise ConfigError(f"`concurrency` must be at least 1, not {concurrency}.")

    def every_call() -> Iterator[tuple[Replayer, AgentCheckpoint | None, int]]:
        for scenario_id, trajectory in recordings:
            replayer = Replayer(system, scenario_id, trajectory)
            for call in replayer.calls:
                yield replayer, checkpoint_for(trajectory, call.index), call.index

    jobs = enumerate(every_call())
    labels: dict[int, CaseDiagnosis] = {}

    async def work() -> None:
        for place, job in jobs:
            labels[place] = await attempt(*job)

    try:
        async with asyncio.TaskGroup() as workers:
            for _ in range(concurrency):
                workers.create_task(work())
    except ExceptionGroup as errors:
        first = errors.exceptions[0]
        raise first from first.__cause__
    return tuple(labels[place] for place in range(len(labels)))


def _chosen_cases(stored: StoredRun, case_ids: Iterable[str] | None) -> Iterable[CaseResult]:
    if case_ids is None:
        return stored.iter_cases()
    wanted = list(dict.fromkeys(case_ids))
    cases = {case.scenario.id: case for case in stored.iter_cases(wanted)}
    if unknown := [case_id for case_id in wanted if case_id not in cases]:
        raise ConfigError(f"Run {stored.run.id} has no case {', '.join(map(repr, unknown))}.")
    return cases.values()


def _why_excluded(case: CaseResult) -> str | None:
    payloads = case.artifacts.get(TRAJECTORY, [])
    if len(payloads) != 1:
        return "several_trajectories" if payloads else "no_trajectory"
    if not calls_of(payloads[0]):
        return "no_tool_call"
    # An agent that does not say how it ended gives replays that prove nothing, at full cost.
    return "no_terminal_status" if payloads[0]["terminal_status"] == "unknown" else None


def _describe(error: BaseException) -> str:
    if isinstance(error, TimeoutError):
        return "replay timed out"
    if isinstance(error, ContractError):
        return str(error)
    # The diagnosis is stored and shared, and an exception's own text may hold a credential.
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"replay raised {type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"


def _report(
    stored: StoredRun, labels: Sequence[CaseDiagnosis], excluded: Counter[str]
) -> DiagnosisReport:
    run_id, kind = stored.run.id, SPEC_KINDS["drop_step"]
    selected = tuple(dict.fromkeys(label.scenario_id for label in labels))
    selection = Selection(
        parent_run_id=run_id,
        criterion=None,
        rule="every_tool_call",
        scenario_ids=selected,
        excluded=tuple(Exclusion(reason=why, count=n) for why, n in sorted(excluded.items())),
        digest=digest([run_id, selected]),
    )
    counts = Counter(label.label for label in labels)
    return DiagnosisReport(
        id=digest([kind, selection.digest, labels]),
        scope=f"selection:{selection.digest}",
        parent_run_id=run_id,
        suite_digest=stored.run.suite_digest,
        criterion=None,
        selection=selection,
        intervention=InterventionSpec(kind=kind, digest=digest([kind, {}])),
        control="fresh_sample",
        selected=len(selected),
        missing=counts[FailureLabel.UNRESOLVED],
        confirmed=len(labels) - counts[FailureLabel.UNRESOLVED],
        counts={label: counts[label] for label in FailureLabel},
        cases=tuple(labels),
        created_at=datetime.now(UTC),
    )
