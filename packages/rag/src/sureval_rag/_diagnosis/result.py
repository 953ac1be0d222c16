"""What an intervention did to each selected case."""

from dataclasses import dataclass

from sureval_protocols import DiagnosisReport, InterventionSpec, Record, Run, Selection


class CaseOutcome(Record):
    scenario_id: str
    control_passed: bool | None
    intervention_passed: bool | None
    recovered: bool
    """The control failed and the intervention passed."""

    @property
    def is_missing(self) -> bool:
        return self.control_passed is None or self.intervention_passed is None


class ExecutionLink(Record):
    scenario_id: str
    child_run_id: str
    parent_execution_id: str | None
    child_execution_id: str


@dataclass(frozen=True, kw_only=True, repr=False)
class InterventionResult:
    parent_run_id: str
    supported: bool
    """False for a system that is not staged: nothing ran, and every case is unresolved."""
    intervention: InterventionSpec
    selection: Selection
    control: str
    intervention_run: Run | None
    control_run: Run | None
    outcomes: tuple[CaseOutcome, ...]
    links: tuple[ExecutionLink, ...]
    selected: int
    control_passed: int
    recovered: int
    missing: int
    assumptions: tuple[str, ...]
    diagnosis: DiagnosisReport

    def __repr__(self) -> str:
        recovered = f"{self.recovered} of {self.selected} recovered"
        return f"<InterventionResult {self.intervention.kind} on {self.parent_run_id}: {recovered}>"
