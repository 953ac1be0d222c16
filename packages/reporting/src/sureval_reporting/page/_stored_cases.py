"""The cases of a stored run, comparison or diagnosis, listed problems first."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from sureval_protocols import (
    CaseResult,
    Scenario,
    StoredComparison,
    StoredDiagnosis,
    StoredRun,
    canonical_json,
)
from sureval_reporting._text import visible
from sureval_reporting.views._case_view import case_view
from sureval_reporting.views._findings import findings_by_case, label_name
from sureval_reporting.views._subject import (
    Subject,
    changed_ids,
    diagnoses_of,
    problem_ids,
    replicates_of,
    run_of,
)
from sureval_reporting.views._traces import needless_steps

from ._listing import Entry, Limits, Listing

_BATCH = 50


def list_cases(subject: Subject, include_content: bool, limits: Limits) -> Listing:
    stored, marks = run_of(subject), _marks(subject)
    diagnosed = isinstance(subject, StoredDiagnosis)
    first = problem_ids(subject) if diagnosed else [*dict.fromkeys((*marks, *stored.failed_ids()))]
    total = len(first) if diagnosed else stored.suite.scenario_count
    listing = Listing(total, include_content, limits)
    needless = needless_steps(diagnoses_of(subject))
    causes = findings_by_case(diagnoses_of(subject))
    keys = [
        n.removeprefix("metadata.") for n in stored.run.slice_names if n.startswith("metadata.")
    ]
    groups = islice(_problems_first(stored, first[: limits.cases]), min(total, limits.cases))
    while batch := {group[0].scenario.id: group for group in islice(groups, _BATCH)}:
        earlier = {}
        if isinstance(subject, StoredComparison):
            earlier = {g[0].scenario.id: g for g in replicates_of(subject.baseline, list(batch))}
        for case_id, group in batch.items():
            content, traces = listing.content, listing.has_room_for_details
            entry = Entry(
                case_view(group, content, traces=traces, needless=needless.get(case_id, ())),
                marks=marks.get(case_id, ()),
                slices=_slices(group[0].scenario, keys),
                cause=causes.get(case_id),
            )
            if case_id in earlier:
                entry.before = before = case_view(earlier[case_id], content, traces=traces)
                before.input = before.expected = before.metadata = None
            listing.add(entry)
    return listing


def _problems_first(stored: StoredRun, ids: list[str]) -> Iterator[list[CaseResult]]:
    yield from replicates_of(stored, ids)
    seen = set(ids)
    yield from (group for group in replicates_of(stored) if group[0].scenario.id not in seen)


def _marks(subject: Subject) -> dict[str, list[str]]:
    marks = defaultdict(list)
    if isinstance(subject, StoredComparison):
        for change in ("broken", "fixed"):
            for case_id in changed_ids(subject, change):
                marks[case_id].append(str(change))
    elif isinstance(subject, StoredDiagnosis):
        for case in subject.diagnosis.cases:
            if (name := label_name(case.label)) not in marks[case.scenario_id]:
                marks[case.scenario_id].append(name)
    return marks


def _slices(scenario: Scenario, keys: list[str]) -> list[str]:
    values = ((key, scenario.metadata.get(key)) for key in keys)
    return [
        visible(f"{key}={value if isinstance(value, str) else canonical_json(value).decode()}")
        for key, value in values
        if value is not None
    ]
