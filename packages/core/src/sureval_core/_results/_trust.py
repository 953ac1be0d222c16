"""What the store knows about the judges of a run."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from sureval_protocols import EvaluatorKind, EvaluatorStatus, EvaluatorVersion

from .. import _analysis
from .._store._database import Store
from .._store._runs import Columns
from .._store._suites import Suite

if TYPE_CHECKING:
    from .._analysis import JudgeTrust
    from ._run import EvaluationResult


def _on_record(store: Store) -> set[str]:
    """The criteria with a registry entry or a sample. Most runs have none, and stop here."""
    query = "SELECT criterion FROM registry UNION SELECT criterion FROM draws"
    return {criterion for (criterion,) in store.rows(query)}


def trust_in(suite: Suite, run_id: str, columns: Columns) -> "Mapping[str, JudgeTrust]":
    """By criterion. A judge without an entry is unvalidated."""
    store, criteria = suite.store, columns.observations.criteria
    if not (names := _on_record(store) & criteria.keys()):
        return {}
    from .._labels._agreement import judge_trust
    from .._labels._draws import correcting_sample
    from .._labels._registry import registry_entry

    trust = {}
    for name in names:
        version = criteria[name].version
        entry = registry_entry(store, version)
        measured = judge_trust(entry.agreement) if entry.agreement else _analysis.JudgeTrust()
        is_exact = version.kind == EvaluatorKind.DETERMINISTIC
        sample = None if is_exact else correcting_sample(store, run_id, columns, name)
        trust[name] = replace(measured, status=entry.status, sample=sample)
    return trust


def with_todays_status(result: "EvaluationResult") -> tuple[EvaluatorVersion, ...]:
    """The run's evaluators, each with the status that a decision would find now."""
    versions = result.setup.evaluators
    names = _on_record(result.store)
    if not any(version.criterion in names for version in versions):
        return versions
    from .._labels._registry import registry_entry

    def status(version: EvaluatorVersion) -> EvaluatorStatus:
        entry = registry_entry(result.store, version)
        if version.judge and entry.status == EvaluatorStatus.VALIDATED and entry.agreement:
            served = result.columns.observations.criteria[version.criterion].served_models
            if not set(served) <= set(entry.agreement.served_models):
                return EvaluatorStatus.RECALIBRATION_REQUIRED
        return entry.status

    return tuple(v.model_copy(update={"status": status(v)}) for v in versions)
