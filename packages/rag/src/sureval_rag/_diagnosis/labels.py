"""From what gold context did for a case to the stage that failed, and on to what to try."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal

from sureval_protocols import (
    CaseDiagnosis,
    CaseEvidence,
    EvidenceStrength,
    Experiment,
    FailureLabel,
    LabelReason,
    Recommendation,
)

from .result import CaseOutcome
from .selection import Failure

_RECOVERY = EvidenceStrength.INTERVENTION_RECOVERY
_RESOLVED = {
    LabelReason.FAILS_WITH_GOLD_CONTEXT: (
        FailureLabel.GENERATION_FAILURE,
        EvidenceStrength.INTERVENTION_NON_RECOVERY,
    ),
    LabelReason.RELEVANT_NOT_RETRIEVED: (FailureLabel.RETRIEVAL_MISS, _RECOVERY),
    LabelReason.RELEVANT_RANKED_BELOW_TOP_K: (FailureLabel.RANKED_OUT, _RECOVERY),
    LabelReason.RELEVANT_DROPPED_FROM_CONTEXT: (FailureLabel.CONTEXT_ASSEMBLY_LOSS, _RECOVERY),
}
_REMEDIES = {
    FailureLabel.RANKED_OUT: ("ranking depth", "reranker", "top_k"),
    FailureLabel.RETRIEVAL_MISS: ("retrieval coverage", "depth", "index_configuration"),
    FailureLabel.CONTEXT_ASSEMBLY_LOSS: ("context budget", "token_budget", "smaller_chunks"),
    FailureLabel.GENERATION_FAILURE: ("generation with correct context", "prompt_or_model"),
}
_FEWEST_RANKED_OUT = 3


def label(
    failure: Failure, outcome: CaseOutcome, top_k: int | None, evidence: Sequence[CaseEvidence]
) -> CaseDiagnosis:
    """`outcome` is that of gold context. A system that is not staged has no `top_k`."""
    reason = _reason(failure, outcome, top_k)
    found, strength = _RESOLVED.get(reason, (FailureLabel.UNRESOLVED, EvidenceStrength.NONE))
    return CaseDiagnosis(
        scenario_id=failure.scenario_id,
        label=found,
        reason=reason,
        strength=strength,
        best_relevant_position=failure.retrieved.position if failure.retrieved else None,
        evidence=tuple(evidence),
    )


def _reason(failure: Failure, outcome: CaseOutcome, top_k: int | None) -> LabelReason:
    retrieved, in_context = failure.retrieved, failure.in_context
    if top_k is None:
        return LabelReason.INTERVENTION_UNSUPPORTED
    if outcome.is_missing:
        return LabelReason.INTERVENTION_EVIDENCE_MISSING
    if outcome.control_passed:
        return LabelReason.UNSTABLE_UNDER_CONTROL
    if not outcome.intervention_passed:
        return LabelReason.FAILS_WITH_GOLD_CONTEXT
    if not failure.is_labelled:
        return LabelReason.NO_RELEVANCE_LABELS
    if retrieved is None or in_context is None:
        return LabelReason.INTERVENTION_EVIDENCE_MISSING
    if retrieved.is_ambiguous or in_context.is_ambiguous:
        return LabelReason.RELEVANCE_UNIT_MISMATCH
    if retrieved.position is None:
        return LabelReason.RELEVANT_NOT_RETRIEVED
    if retrieved.position > top_k:
        return LabelReason.RELEVANT_RANKED_BELOW_TOP_K
    if in_context.position is None:
        return LabelReason.RELEVANT_DROPPED_FROM_CONTEXT
    return LabelReason.RECOVERED_WITH_RELEVANT_IN_CONTEXT


def recommend(
    cases: Sequence[CaseDiagnosis], recovered: int, source: str
) -> Iterator[Recommendation]:
    groups = {found: [case for case in cases if case.label == found] for found in _REMEDIES}
    generation = FailureLabel.GENERATION_FAILURE
    largest = max(len(group) for found, group in groups.items() if found != generation)
    for found, group in groups.items():
        among: Literal["recovered", "selected"]
        if found == generation:
            among, total, applies = "selected", len(cases), 2 * len(group) >= len(cases)
        else:
            among, total, applies = "recovered", recovered, len(group) == largest
        if applies and len(group) >= (_FEWEST_RANKED_OUT if found == "RANKED_OUT" else 1):
            factor, *kinds = _REMEDIES[found]
            yield Recommendation(
                factor=factor,
                label=found,
                cases=len(group),
                of=total,
                among=among,
                scenario_ids=tuple(case.scenario_id for case in group),
                experiments=tuple(
                    Experiment(kind=kind, value=_enough_top_k(group) if kind == "top_k" else None)
                    for kind in kinds
                ),
                source=source,
            )


def _enough_top_k(cases: Sequence[CaseDiagnosis]) -> int:
    """The 90th percentile of the best positions, by nearest rank."""
    positions = sorted(case.best_relevant_position or 0 for case in cases)
    return positions[math.ceil(len(positions) * 9 / 10) - 1]
