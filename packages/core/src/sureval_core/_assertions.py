"""`assert_gate`: a verdict as a test's assertion."""

import warnings

from sureval_protocols import ReleaseAction, gate_listeners, load_plugin

from ._results._comparison import ComparisonEvaluationResult
from ._results._run import EvaluationResult


class GateWarning(UserWarning):
    """The gate allowed the release, with a warning."""


def assert_gate(result: EvaluationResult | ComparisonEvaluationResult) -> None:
    """Raise `AssertionError` if the gate blocks, or if there is none; warn if it warns."""
    __tracebackhide__ = True
    if isinstance(result, ComparisonEvaluationResult):
        found = [result.comparison.gate, result.candidate.gate]
    elif isinstance(result, EvaluationResult):
        found = [result.gate]
    else:
        raise TypeError(
            "assert_gate takes the result of evaluate or evaluate_comparison, "
            f"not {type(result).__name__}."
        )
    actions = {gate.release_action for gate in found if gate is not None}
    if not actions:
        raise AssertionError("There is no gate, because no policy was given. Pass `policy=`.")
    for listener in gate_listeners:
        listener(result)
    if ReleaseAction.BLOCK in actions:
        raise AssertionError(load_plugin("renderers", "gate")(result))
    if ReleaseAction.WARN in actions:
        warnings.warn(load_plugin("renderers", "gate")(result), GateWarning, stacklevel=2)
