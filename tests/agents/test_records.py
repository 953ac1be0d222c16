import pytest

from support.agents import START, after, call, trajectory
from sureval_protocols import (
    CONVERSATION,
    AgentTrajectory,
    ContractError,
    dump_artifact,
    load_json,
)

KIND = "agent_trajectory/v1"


@pytest.mark.parametrize(
    ("steps", "fields", "message"),
    [
        ([{"kind": "tool_call"}], {}, "needs a `tool_name`"),
        ([{"kind": "tool_result"}], {}, "needs a `tool_name`"),
        ([{"kind": "handoff", "agent": "a"}], {}, "different `to_agent`"),
        ([{"kind": "handoff", "to_agent": "a"}], {}, "different `to_agent`"),
        ([{"kind": "handoff", "agent": "a", "to_agent": "a"}], {}, "different `to_agent`"),
        ([{"kind": "message", "agent": "a", "to_agent": "b"}], {}, "only a handoff"),
        ([call("x", agent="a"), "y"], {}, "step 2 names no `agent`"),
        ([{"kind": "thought"}], {}, "kind"),
        (["x"], {"checkpoints": [START, START]}, "used twice"),
        (["x"], {"checkpoints": [after(2)]}, "checkpoint points at step 2"),
        (["x"], {"constraints": [{"name": "c", "passed": True, "step_index": 2}]}, "step 2"),
        (["x"], {"constraints": [{"name": "c", "passed": "yes"}]}, "passed"),
        (["x"], {"step_limit": 0}, "step_limit"),
    ],
)
def test_an_invalid_trajectory_is_refused(steps, fields, message):
    with pytest.raises(ValueError, match=message):
        trajectory(*steps, **fields)


@pytest.mark.parametrize("indexes", [[0], [2], [1, 1], [1, 3], [2, 1]])
def test_steps_are_numbered_from_one(indexes):
    with pytest.raises(ContractError, match="index"):
        dump_artifact(KIND, {"steps": [{"index": i, "kind": "message"} for i in indexes]})


def test_a_record_and_its_mapping_are_stored_alike_and_come_back_equal():
    recorded = trajectory(call("x", {"a": [1]}), checkpoints=[START], terminal_status="success")
    stored = dump_artifact(KIND, recorded)
    assert stored == dump_artifact(KIND, recorded.model_dump(exclude_defaults=True))
    assert load_json(stored) == recorded.model_dump(mode="json")
    assert AgentTrajectory.model_validate(load_json(stored)) == recorded


def test_arguments_without_a_json_form_are_refused_by_place():
    with pytest.raises(ContractError, match=r"object at \$\.steps\[0\]\.arguments\.when"):
        dump_artifact(KIND, trajectory(call("x", {"when": object()})))


@pytest.mark.parametrize(
    ("payload", "message"),
    [
        ({"turns": []}, "declared_turns"),
        ({"turns": [], "declared_turns": 0}, "declared_turns"),
        ({"turns": [], "declared_turns": 1}, "sets `truncated`"),
        ({"turns": [{"index": 1}, {"index": 2}], "declared_turns": 1}, "2 turns are recorded"),
        ({"turns": [{"index": 2}], "declared_turns": 1}, "turn 1 has index 2"),
        ({"turns": [{"index": 1, "reply": "hi"}], "declared_turns": 1}, "reply: unknown key"),
        ({"turns": [{"index": 1, "retrieval": {}}], "declared_turns": 1}, "retrieval.depth"),
    ],
)
def test_a_malformed_conversation_is_refused(payload, message):
    with pytest.raises(ContractError, match=message):
        dump_artifact(CONVERSATION, payload)
