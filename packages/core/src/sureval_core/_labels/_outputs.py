"""The outputs of one run, as labels name them."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from sureval_protocols import CaseResult, ConfigError, EvaluatorVersion, did_you_mean

from .._observations import Executed
from .._results._cases import read_cases
from .._results._run import EvaluationResult
from . import _draws

Slot = tuple[int, int]
"""A case's position in its run's suite, and a replicate."""


class OutputKey(NamedTuple):
    """One output within a suite, whichever runs hold it."""

    scenario_id: str
    execution_id: str


def require_verdicts(version: EvaluatorVersion) -> None:
    if version.value_type != "binary":
        raise ConfigError(
            f"{version.criterion!r} gives a score, and labels are pass or fail. Make it pass/fail, "
            "or let its scores decide with `require_validated_evaluators: false`."
        )


class Outputs:
    def __init__(self, result: EvaluationResult, criterion: str) -> None:
        self.result, self.criterion, self.run_id = result, criterion, result.run.id
        self.seen = result.columns.observations
        if criterion not in self.seen.criteria:
            raise ConfigError(
                f"Run {self.run_id} has no criterion {criterion!r}."
                f"{did_you_mean(criterion, self.seen.criteria)}"
                f" It has: {', '.join(self.seen.criteria)}."
            )
        self.column = self.seen.criteria[criterion]

    @cached_property
    def positions(self) -> dict[str, int]:
        return {case_id: position for position, case_id in enumerate(self.seen.ids)}

    def draws(self) -> list[_draws.Draw]:
        return _draws.draws_of(self.result.store, self.run_id, self.result.columns, self.criterion)

    def default_seed(self) -> int:
        """That of the run in which these outputs were first sampled."""
        draws = self.draws()
        return _draws.default_seed(draws[0].run_id if draws else self.run_id, self.criterion)

    def slot(self, scenario_id: str, replicate: int = 0) -> Slot:
        """Where a case's output is. Raises `ConfigError` if it has none to label."""
        position = self.positions.get(scenario_id)
        if position is None:
            raise ConfigError(f"Run {self.run_id} has no case {scenario_id!r}.")
        if type(replicate) is not int or not 0 <= replicate < self.seen.replicates:
            raise ConfigError(
                f"`sample_index` picks a replicate, from 0 to {self.seen.replicates - 1} in this "
                f"run, not {replicate!r}."
            )
        if not self.is_answered((position, replicate)):
            raise ConfigError(
                f"Case {scenario_id!r} has no output to label: its execution failed or never ran."
            )
        return position, replicate

    def is_answered(self, at: Slot) -> bool:
        return bool(self.seen.executed[at] == Executed.OK.value)

    def entry_id(self, at: Slot) -> int:
        """0 for a score that was imported without its output."""
        return int(self.result.columns.executions.entries[at])

    def execution_id(self, at: Slot) -> str:
        return _draws.execution_id(self.run_id, self.result.columns, at)

    def key(self, at: Slot) -> OutputKey:
        return OutputKey(self.seen.ids[at[0]], self.execution_id(at))

    def find(self, keys: Iterable[OutputKey]) -> dict[OutputKey, Slot]:
        """Those of these outputs that the run holds."""
        wanted = set(keys)
        positions = self.result.stored_suite.positions({key.scenario_id for key in wanted})
        slots = ((p, r) for p in sorted(positions) for r in range(self.seen.replicates))
        return {key: at for at in slots if (key := self.key(at)) in wanted}

    def verdict(self, at: Slot) -> bool | None:
        value = float(self.column.value[at])
        return bool(value) if value == value else None

    def case(self, at: Slot) -> CaseResult:
        suite, columns = self.result.stored_suite, self.result.columns
        return list(read_cases(suite, columns, [at[0]], every_replicate=at[1] > 0))[at[1]]
