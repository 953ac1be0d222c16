import contextlib

import pytest

from support.agents import after, call, result, trajectory
from sureval_agent_replay import RecordedToolError, RecordedTools, ReplayChange, ReplayDivergence

LOOKUP = [call("lookup", {"id": 1}), result("lookup", {"total": 30})]
POLLS = trajectory(
    "poll", result("poll", "wait"), "poll", result("poll", "done"), checkpoints=[after(2)]
)


def test_a_recorded_call_is_replayed_and_another_is_a_divergence():
    tools = RecordedTools(trajectory(*LOOKUP))
    assert tools["lookup"](id=1) == {"total": 30}
    with pytest.raises(ReplayDivergence, match=r'refund\(\{"id":1\}\)'):
        tools["refund"](id=1)


@pytest.mark.parametrize("arguments", [{"id": 2}, {"id": True}, {"id": "1"}, None])
def test_other_arguments_are_a_divergence(arguments):
    with pytest.raises(ReplayDivergence):
        RecordedTools(trajectory(*LOOKUP)).call("lookup", arguments)


def test_empty_text_is_no_arguments():
    assert RecordedTools(trajectory(call("now", ""), result("now", "noon")))["now"]() == "noon"


def test_the_same_call_answers_in_recorded_order_and_only_as_often():
    tools = RecordedTools(POLLS)
    assert [tools["poll"](), tools.call("poll")] == ["wait", "done"]
    with pytest.raises(ReplayDivergence):
        tools.call("poll")


def test_from_a_checkpoint_only_later_calls_answer():
    assert RecordedTools(POLLS, checkpoint=POLLS.checkpoints[0]).call("poll") == "done"


@pytest.mark.parametrize(
    "steps",
    [
        [
            call("f", 1, call_id="a"),
            call("f", 2, call_id="b"),
            result("f", 20, call_id="b"),
            result("f", 10, call_id="a"),
        ],
        [call("f", 1), call("f", 2), result("f", 10), result("f", 20)],
        [
            call("f", 0),
            {"kind": "message"},
            call("f", 1),
            result("f", 10),
            call("f", 2),
            result("f", 20),
        ],
        [call("f", 1, result=10), call("f", 2, result=20)],
    ],
    ids=["by id", "by position", "past an unanswered call", "on the call itself"],
)
def test_each_call_gets_its_own_result(steps):
    tools = RecordedTools(trajectory(*steps))
    assert (tools.call("f", 2), tools.call("f", 1)) == (20, 10)


def test_a_call_that_was_never_answered_is_a_divergence():
    with pytest.raises(ReplayDivergence, match="no result"):
        RecordedTools(trajectory("f")).call("f")


def test_a_recorded_error_is_raised_again():
    with pytest.raises(RecordedToolError, match="out of stock"):
        RecordedTools(trajectory("f", result("f", error="out of stock"))).call("f")


def test_an_agent_cannot_change_the_recording_through_a_result():
    recorded = trajectory(*LOOKUP)
    RecordedTools(recorded)["lookup"](id=1).clear()
    assert RecordedTools(recorded)["lookup"](id=1) == {"total": 30}


def test_a_fault_replaces_one_result():
    change = ReplayChange(kind="inject_fault", step_index=3, fault="malformed")
    tools = RecordedTools(POLLS, change=change)
    assert [tools.call("poll"), tools.call("poll")] == ["wait", change.fault_result]
    wanted = trajectory("poll", result("poll", "wait"), "poll", result("poll", change.fault_result))
    assert tools.tail("failure").steps == wanted.steps


def test_only_the_named_one_of_two_same_calls_is_dropped():
    tools = RecordedTools(POLLS, change=ReplayChange(kind="drop_step", step_index=3))
    assert not tools.is_dropped("poll")
    tools.call("poll")
    assert [tools.is_dropped("poll"), tools.is_dropped("poll")] == [True, False]


def test_a_divergence_that_the_agent_swallowed_still_voids_the_tail():
    tools = RecordedTools(POLLS)
    with contextlib.suppress(Exception):
        tools.call("refund")
    with pytest.raises(ReplayDivergence, match="refund"):
        tools.tail("failure")
