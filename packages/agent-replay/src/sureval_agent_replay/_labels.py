"""Turns the outcome of a replay into a finding about a step."""

from collections.abc import Iterable

from sureval_protocols import (
    CaseDiagnosis,
    CaseEvidence,
    EvidenceStrength,
    FailureLabel,
    LabelReason,
    Record,
)

from ._changes import Discard, ReplayOutcome

_DISCARD_REASONS: dict[str | None, LabelReason] = {
    Discard.NO_CHECKPOINT_RECORDED: LabelReason.INTERVENTION_UNSUPPORTED,
    Discard.REPLAY_UNAVAILABLE: LabelReason.INTERVENTION_UNSUPPORTED,
    Discard.CONTROL_DIVERGED: LabelReason.UNSTABLE_UNDER_CONTROL,
}


class UnnecessaryStep(Record):
    scenario_id: str
    step_index: int


def label_case(outcome: ReplayOutcome) -> CaseDiagnosis:
    """Whether the dropped step was needed. Anything short of evidence is `UNRESOLVED`."""
    step, status = outcome.change.step_index, outcome.terminal_status
    if outcome.discarded is not None:
        reason = _DISCARD_REASONS.get(outcome.discarded, LabelReason.INTERVENTION_EVIDENCE_MISSING)
        return unresolved(outcome.scenario_id, step, outcome.discarded, reason)
    if outcome.change.kind != "drop_step" or not outcome.usable:
        return unresolved(outcome.scenario_id, step, f"{outcome.change.kind} ended in {status}")
    if status == "failure" == outcome.control_status:
        return unresolved(outcome.scenario_id, step, "fails with the step and without it")
    needed = status == "failure"
    return CaseDiagnosis(
        scenario_id=outcome.scenario_id,
        label=FailureLabel.STEP_NEEDED if needed else FailureLabel.STEP_UNNECESSARY,
        reason=LabelReason.FAILED_WITHOUT_STEP if needed else LabelReason.SUCCEEDED_WITHOUT_STEP,
        strength=EvidenceStrength.REPLAY_CONFIRMED,
        step_index=step,
        evidence=(CaseEvidence(role="replay", record=outcome.spec.digest),),
    )


def unresolved(
    scenario_id: str,
    step_index: int | None,
    why: str,
    reason: LabelReason = LabelReason.INTERVENTION_EVIDENCE_MISSING,
) -> CaseDiagnosis:
    """A label without a finding. Its evidence names the step that was tried, and what happened."""
    record = f"step {step_index}: {why}" if step_index else why
    return CaseDiagnosis(
        scenario_id=scenario_id,
        label=FailureLabel.UNRESOLVED,
        reason=reason,
        evidence=(CaseEvidence(role="replay", record=record),),
    )


def label_cases(outcomes: Iterable[ReplayOutcome]) -> tuple[CaseDiagnosis, ...]:
    return tuple(map(label_case, outcomes))


def unnecessary_steps(labels: Iterable[CaseDiagnosis]) -> tuple[UnnecessaryStep, ...]:
    return tuple(
        UnnecessaryStep(scenario_id=label.scenario_id, step_index=label.step_index)
        for label in labels
        if label.label == FailureLabel.STEP_UNNECESSARY and label.step_index is not None
    )
