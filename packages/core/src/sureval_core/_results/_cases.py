"""Building a case's full record from a run's columns and the store."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sureval_protocols import CacheLink, CaseResult, Judgment, JudgmentStatus, Outcome

from .._observations import CriterionColumn, Executed, Judged, Observations
from .._store._database import Store
from .._store._entries import (
    Answer,
    Finding,
    decode_finding,
    decode_json,
    error_of,
    execution_name,
    read_answer,
    usage_of,
)
from .._store._runs import Columns, Links
from .._store._suites import Suite, scenario_of

_NO_DETAIL = ("Error", "The source of these scores gave no detail.", None)


def not_needed(observations: Observations) -> NDArray[np.bool_]:
    spared = np.zeros(observations.size, np.bool_)
    if observations.order is not None and observations.stopped_at is not None:
        spared[observations.order[observations.stopped_at :]] = True
    return spared


def failed_positions(observations: Observations) -> list[int]:
    failed = observations.executed != Executed.OK
    for column in observations.criteria.values():
        failed |= column.judged == Judged.ERROR
        if column.version.value_type == "binary":
            failed |= column.value == 0
    positions: list[int] = np.flatnonzero(failed.any(axis=1) & ~not_needed(observations)).tolist()
    return positions


def read_cases(
    suite: Suite, columns: Columns, positions: Iterable[int], *, every_replicate: bool
) -> Iterator[CaseResult]:
    seen = columns.observations
    spared = not_needed(seen)
    readers = {
        name: _JudgmentReader(suite.store, column, columns.judgments[name])
        for name, column in seen.criteria.items()
    }
    for position in positions:
        scenario = scenario_of(suite.row(position))
        for replicate in range(seen.replicates if every_replicate else 1):
            at = position, replicate
            judgments = {name: found for name, read in readers.items() if (found := read(at))}
            parts: dict[str, Any] = {}
            if status := int(seen.executed[at]):
                entry_id = int(columns.executions.entries[at])
                if entry_id:
                    answer = read_answer(suite.store, entry_id)
                else:
                    answer = Answer(
                        status=status, error=None if status == Executed.OK else _NO_DETAIL
                    )
                reused = tuple(name for name in judgments if columns.judgments[name].from_cache[at])
                parts = {
                    "execution": answer.execution(execution_name(entry_id)),
                    "artifacts": answer.payloads(),
                    "link": CacheLink(
                        execution_from_cache=bool(columns.executions.from_cache[at]),
                        judgments_from_cache=reused,
                    ),
                }
            yield CaseResult(
                scenario=scenario,
                replicate=replicate,
                judgments=judgments,
                not_needed=bool(spared[position]),
                **parts,
            )


class _JudgmentReader:
    def __init__(self, store: Store, column: CriterionColumn, links: Links) -> None:
        self._store, self._column, self._links = store, column, links
        version = column.version
        self._is_binary = version.value_type == "binary"
        self._names = {"criterion": version.criterion, "evaluator_version_id": version.id}

    def __call__(self, at: tuple[int, int]) -> Judgment | None:
        column = self._column
        judged = int(column.judged[at])
        if judged == Judged.NOT_JUDGED:
            return None
        if judged == Judged.EXCLUDED:
            reason = column.exclusion.names[column.exclusion.codes[at]]
            return self._judgment(
                status=JudgmentStatus.NOT_APPLICABLE, not_applicable_reason=reason
            )
        entry_id = int(self._links.entries[at])
        finding = decode_finding(self._store.entry(entry_id)) if entry_id else Finding()
        if judged == Judged.ERROR:
            error = error_of(finding.error or _NO_DETAIL)
            return self._judgment(status=JudgmentStatus.ERROR, error=error)
        value = float(column.value[at])
        outcome = Outcome(
            passed=bool(value) if self._is_binary else None,
            score=None if self._is_binary else value,
            rationale=finding.rationale,
            metadata=decode_json(finding.metadata) if finding.metadata else {},
            usage=usage_of(finding.usage),
        )
        return self._judgment(status=JudgmentStatus.OK, outcome=outcome)

    def _judgment(self, **fields: object) -> Judgment:
        return Judgment.model_validate(self._names | fields)
