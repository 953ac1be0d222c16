"""Decisions, and the gate that they add up to."""

from enum import StrEnum
from typing import Literal

from ._reasons import ReasonCode
from ._record import Record


class DecisionState(StrEnum):
    PASS = "PASS"
    FAIL = "FAIL"
    INSUFFICIENT_EVIDENCE = "INSUFFICIENT_EVIDENCE"
    MANUAL_REVIEW = "MANUAL_REVIEW"

    @property
    def words(self) -> str:
        return {
            "PASS": "established",
            "FAIL": "ruled out",
            "INSUFFICIENT_EVIDENCE": "not established yet",
            "MANUAL_REVIEW": "needs review",
        }[self]


class ReleaseAction(StrEnum):
    ALLOW = "ALLOW"
    WARN = "WARN"
    BLOCK = "BLOCK"


class Decision(Record):
    rule_id: str
    metric: str
    scope: str = "global"
    state: DecisionState
    reasons: tuple[ReasonCode, ...]
    release_action: ReleaseAction
    evidence_refs: tuple[str, ...] = ()
    rule_digest: str
    direction: Literal["min", "max"] | None = None
    threshold: float | None = None
    max_failures: int | None = None
    rule_kind: str | None = None
    margin: float | None = None
    decided_lower: float | None = None
    """The bounds that decided: the metric's own, unless there is a `decided_display`."""
    decided_upper: float | None = None
    rule_description: str | None = None
    """The rule in words: `correct_label at least 80.0%`."""
    threshold_display: str | None = None
    decided_display: str | None = None
    family: str | None = None
    family_position: int | None = None
    adjusted_level: float | None = None


class Advice(Record):
    """One line on what would settle an undecided rule."""

    rule_id: str
    scope: str = "global"
    line: str
    more_cases: int | None = None


class JudgeBars(Record):
    minimum_agreement: float | None = None
    maximum_bias: float | None = None


class GateResult(Record):
    release_action: ReleaseAction
    exit_code: int
    decisions: tuple[Decision, ...]
    reasons: tuple[str, ...] = ()
    advice: tuple[Advice, ...] = ()
    notes: tuple[str, ...] = ()
    """Sentences that belong beside the verdict, such as how many cases errored."""
    run_id: str
    policy_digest: str
    gate_key: str
    judge_bars: JudgeBars | None = None

    def __bool__(self) -> bool:
        return self.release_action != ReleaseAction.BLOCK
