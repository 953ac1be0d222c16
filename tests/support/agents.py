"""Short ways to write trajectories, and to judge one as a run would."""

import copy
from types import SimpleNamespace

from sureval_protocols import (
    AgentTrajectory,
    NotApplicable,
    Scenario,
    artifact_name,
    dump_artifact,
    load_json,
)

START = {"checkpoint_id": "start", "kind": "checkpoint"}


def call(tool, arguments=None, **fields):
    return {"kind": "tool_call", "tool_name": tool, "arguments": arguments, **fields}


def result(tool, value=None, **fields):
    return {"kind": "tool_result", "tool_name": tool, "result": value, **fields}


def after(step_index):
    return {"checkpoint_id": f"after_{step_index}", "kind": "tool_result", "step_index": step_index}


def trajectory(*steps, **fields):
    """A bare name among the steps is a call to that tool."""
    steps = [call(step) if isinstance(step, str) else step for step in steps]
    numbered = [step | {"index": index} for index, step in enumerate(steps, 1)]
    return AgentTrajectory(steps=numbered, **fields)


def case_of(*recordings, kind="agent_trajectory/v1", expected=None):
    payloads = {artifact_name(kind): [load_json(dump_artifact(kind, r)) for r in recordings]}
    return SimpleNamespace(
        expected=expected,
        scenario=Scenario(id="case", input="go", expected=expected),
        artifacts=lambda name: payloads.get(name, []),
        payloads=payloads,
    )


def judge(evaluator, *recordings, **about):
    case = case_of(*recordings, **about)
    if reason := evaluator.not_applicable(case.scenario):
        return NotApplicable(reason=reason)
    before = copy.deepcopy(case.payloads)
    verdict = evaluator.evaluate(case)
    assert case.payloads == before, "evaluators share one payload"
    return verdict
