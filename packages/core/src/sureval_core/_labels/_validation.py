"""Changing a version's status."""

import os
from dataclasses import dataclass
from pathlib import Path

from sureval_protocols import (
    AgreementResult,
    EvaluatorStatus,
    EvaluatorVersion,
    JudgeBars,
    RegistryEntry,
)

from .. import _analysis
from .._analysis import ReleasePolicy
from .._store._database import Store, open_store
from ._agreement import judge_trust
from ._matching import compared_outputs, measurement
from ._recording import checked_name
from ._registry import check_not_retired, find_evaluator, registry_entry, save_entry, with_status

StoreLike = Store | str | os.PathLike[str] | None


@dataclass(frozen=True, kw_only=True)
class Assessment:
    """A measurement against the bars. It is true if it clears them."""

    agreement: AgreementResult
    bars: JudgeBars
    version: EvaluatorVersion | None = None

    @property
    def unmet(self) -> list[str]:
        """One clause for each reason why it does not."""
        return _analysis.unmet_bars(judge_trust(self.agreement), self.bars)

    def __bool__(self) -> bool:
        return not self.unmet


def assess(store: Store, version: EvaluatorVersion, policy: ReleasePolicy | None) -> Assessment:
    level, bars = policy.confidence_level if policy else 0.95, _analysis.judge_bars(policy)
    measured = measurement(version, *compared_outputs(store, version), level, bars)
    return Assessment(agreement=measured, bars=bars, version=version)


def stored_version(store: Store, evaluator: EvaluatorVersion | str) -> EvaluatorVersion:
    return find_evaluator(store, evaluator) if isinstance(evaluator, str) else evaluator


def validate_evaluator(
    evaluator: EvaluatorVersion | str,
    *,
    by: str,
    reason: str | None = None,
    policy: ReleasePolicy | str | os.PathLike[str] | None = None,
    store: StoreLike = None,
) -> Assessment:
    """Measure a version against the labels, and validate it if it clears the policy's bars.

    `evaluator` is a version, a unique start of its id, or a criterion with one version. The
    measurement is stored either way, so a judge that new labels contradict stops deciding.
    """
    by, opened = checked_name(by, "--by"), open_store(store, create=False)
    if isinstance(policy, str | os.PathLike):
        policy = _analysis.load_policy(Path(policy))
    version = stored_version(opened, evaluator)
    with opened.transaction():
        check_not_retired(opened, version)
        found = assess(opened, version, policy)
        entry = registry_entry(opened, version).model_copy(update={"agreement": found.agreement})
        if found:
            entry = with_status(entry, EvaluatorStatus.VALIDATED, by, reason)
        save_entry(opened, version, entry)
    return found


def retire_evaluator(
    evaluator: EvaluatorVersion | str,
    *,
    by: str,
    reason: str | None = None,
    store: StoreLike = None,
) -> RegistryEntry:
    """From now on, every rule that reads this version needs manual review."""
    by, opened = checked_name(by, "--by"), open_store(store, create=False)
    version = stored_version(opened, evaluator)
    with opened.transaction():
        entry = registry_entry(opened, version)
        if entry.status != EvaluatorStatus.RETIRED:
            entry = with_status(entry, EvaluatorStatus.RETIRED, by, reason)
            save_entry(opened, version, entry)
    return entry
