"""The three things that a view can show, and what they have in common."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Literal

from sureval_protocols import (
    CaseResult,
    DiagnosisReport,
    GateResult,
    StoredComparison,
    StoredDiagnosis,
    StoredRun,
)

Subject = StoredRun | StoredComparison | StoredDiagnosis
Decided = StoredRun | StoredComparison


def run_of(subject: Subject) -> StoredRun:
    """The run whose cases the subject is about."""
    if isinstance(subject, StoredComparison):
        return subject.candidate
    return subject.parent if isinstance(subject, StoredDiagnosis) else subject


def gates_of(subject: Decided) -> list[GateResult]:
    """A comparison answers to its own gate and to its candidate's."""
    own = subject.comparison.gate if isinstance(subject, StoredComparison) else None
    return [gate for gate in (own, run_of(subject).run.gate) if gate is not None]


def diagnoses_of(subject: Subject) -> tuple[DiagnosisReport, ...]:
    if isinstance(subject, StoredDiagnosis):
        return (subject.diagnosis,)
    return run_of(subject).diagnoses


def short_id(subject: Subject) -> str:
    """The id to type in a command."""
    if isinstance(subject, StoredComparison):
        full = subject.comparison.id
    elif isinstance(subject, StoredDiagnosis):
        full = subject.diagnosis.id
    else:
        return subject.run.id
    return full[: len("sha256:") + 12]


def system_name(stored: StoredRun) -> str:
    return " ".join(filter(None, (stored.system.name, stored.system.version)))


def changed_ids(subject: StoredComparison, change: Literal["broken", "fixed"]) -> list[str]:
    """Cases that got worse, or better, on any criterion. One case can be both."""
    # Latency and cost differ a little on every case, which is no reason to call it broken.
    measured = {d.metric for d in subject.comparison.differences if d.source != "judgment"}
    pairs = subject.comparison.cases
    return list(
        dict.fromkeys(
            pair.scenario_id
            for pair in pairs
            if pair.change == change and pair.metric not in measured
        )
    )


def problem_ids(subject: Subject) -> list[str]:
    """The cases to read first: those that failed, broke or were diagnosed."""
    if isinstance(subject, StoredComparison):
        return changed_ids(subject, "broken")
    if isinstance(subject, StoredDiagnosis):
        return list(dict.fromkeys(case.scenario_id for case in subject.diagnosis.cases))
    return subject.failed_ids()


def replicates_of(
    stored: StoredRun, ids: Iterable[str] | None = None
) -> Iterator[list[CaseResult]]:
    """Each case with all its replicates."""
    cases = stored.iter_cases(ids, every_replicate=True)
    return (list(group) for _, group in groupby(cases, key=lambda case: case.scenario.id))
