import pytest
from hypothesis import given, settings, strategies as st

from support.agents import START, after, call, result, trajectory
from sureval_agent_replay import (
    FAULT_RESULTS,
    AgentCheckpoint,
    AgentTrajectory,
    Replayable,
    ReplayChange,
    ReplayDivergence,
    UnnecessaryStep,
    checkpoint_for,
    label_case,
    label_cases,
    replay_case,
    supports_replay,
    unnecessary_steps,
)
from sureval_protocols import ContractError

A, B, C = ([call(tool, {"n": 1}), result(tool, "ok")] for tool in "abc")
RESUME = ReplayChange(kind="resume")
DROP_C = ReplayChange(kind="drop_step", step_index=5)
FAULT_C = ReplayChange(kind="inject_fault", step_index=5, fault="timeout")


def ends(status, *steps, **fields):
    return trajectory(*steps, terminal_status=status, **fields)


RECORDED = ends("success", *A, *B, *C, checkpoints=[START, after(2), after(6)])
AFTER_A = RECORDED.checkpoints[1]
SAME = ends("success", *B, *C)


class Scripted:
    """Gives one tail to the control and another to the change, or raises it."""

    def __init__(self, changed=SAME, control=SAME):
        self.tails = {True: control, False: changed}
        self.asked = []

    async def replay(self, trajectory, *, checkpoint, change):
        self.asked.append(change.kind)
        if isinstance(tail := self.tails[change.is_control], Exception):
            raise tail
        return tail


async def replay(system, change=DROP_C, checkpoint=AFTER_A, recorded=RECORDED):
    return await replay_case(
        system, scenario_id="s", trajectory=recorded, checkpoint=checkpoint, change=change
    )


def label_row(outcome):
    label = label_case(outcome)
    return label.label, label.reason, label.strength, label.step_index


NO_EVIDENCE = ("UNRESOLVED", "intervention_evidence_missing", "none", None)
UNSUPPORTED = ("UNRESOLVED", "intervention_unsupported", "none", None)
UNSTABLE = ("UNRESOLVED", "unstable_under_control", "none", None)


def assert_discarded(outcome, reason, row):
    assert (outcome.discarded, outcome.terminal_status, outcome.usable) == (reason, None, False)
    assert label_row(outcome) == row
    assert reason in label_case(outcome).evidence[0].record


@pytest.mark.parametrize(
    ("reason", "checkpoint", "change", "row"),
    [
        ("no_checkpoint_recorded", None, DROP_C, UNSUPPORTED),
        (
            "checkpoint_not_in_the_recorded_trajectory",
            AgentCheckpoint(**after(4)),
            DROP_C,
            NO_EVIDENCE,
        ),
        ("checkpoint_not_before_the_dropped_step", RECORDED.checkpoints[2], DROP_C, NO_EVIDENCE),
        (
            "checkpoint_not_before_the_dropped_step",
            AFTER_A,
            ReplayChange(kind="drop_step", step_index=2),
            NO_EVIDENCE,
        ),
        (
            "fault_not_at_a_tool_call",
            AFTER_A,
            FAULT_C.model_copy(update={"step_index": 4}),
            NO_EVIDENCE,
        ),
        (
            "fault_not_at_a_tool_call",
            AFTER_A,
            FAULT_C.model_copy(update={"step_index": 99}),
            NO_EVIDENCE,
        ),
    ],
)
async def test_discards_that_never_call_the_system(reason, checkpoint, change, row):
    system = Scripted()
    assert_discarded(await replay(system, change, checkpoint), reason, row)
    assert system.asked == []


async def test_a_system_without_replay_is_unsupported():
    assert_discarded(await replay(lambda request: request), "replay_unavailable", UNSUPPORTED)


@pytest.mark.parametrize(
    ("reason", "control", "row"),
    [
        ("replay_echoed_the_recorded_trajectory", RECORDED, NO_EVIDENCE),
        ("control_diverged", ends("failure", *B, *C), UNSTABLE),
        ("control_diverged", ends("success", *B), UNSTABLE),
        ("control_diverged", ends("success", *B, call("c", {"n": True})), UNSTABLE),
        ("control_diverged", ReplayDivergence("c"), UNSTABLE),
    ],
)
async def test_after_a_bad_control_the_change_is_not_tried(reason, control, row):
    system = Scripted(control=control)
    assert_discarded(await replay(system), reason, row)
    assert system.asked == ["resume"]


@pytest.mark.parametrize(
    ("reason", "change", "changed"),
    [
        ("replay_echoed_the_recorded_trajectory", DROP_C, RECORDED),
        ("replay_diverged_before_checkpoint", DROP_C, ends("success")),
        ("replay_diverged_before_checkpoint", FAULT_C, ends("success", *A, *C)),
        ("replay_kept_the_step", DROP_C, SAME),
        ("replay_kept_the_step", ReplayChange(kind="drop_step", step_index=4), ends("success", *B)),
        ("replay_did_not_inject_the_fault", FAULT_C, SAME),
        ("replay_did_not_inject_the_fault", FAULT_C, ends("failure", *B)),
        ("replay_did_not_inject_the_fault", FAULT_C, ends("failure", *B, C[0])),
        (
            "replay_did_not_inject_the_fault",
            FAULT_C,
            ends("failure", *B, C[0], result("c", FAULT_RESULTS["error"])),
        ),
        ("replay_left_the_recording", DROP_C, ReplayDivergence("d")),
    ],
)
async def test_a_replay_that_did_something_else_is_no_evidence(reason, change, changed):
    outcome = await replay(Scripted(changed), change)
    assert_discarded(outcome, reason, NO_EVIDENCE)
    assert outcome.control_status == "success"


@pytest.mark.parametrize(
    ("recorded", "without", "row"),
    [
        (
            "success",
            "success",
            ("STEP_UNNECESSARY", "succeeded_without_step", "replay_confirmed", 5),
        ),
        (
            "failure",
            "success",
            ("STEP_UNNECESSARY", "succeeded_without_step", "replay_confirmed", 5),
        ),
        ("success", "failure", ("STEP_NEEDED", "failed_without_step", "replay_confirmed", 5)),
        ("success", "unknown", NO_EVIDENCE),
        pytest.param(
            "failure", "failure", NO_EVIDENCE, id="a step is not needed by a run that fails anyway"
        ),
    ],
)
async def test_labels_of_a_dropped_step(recorded, without, row):
    system = Scripted(ends(without, *B), control=ends(recorded, *B, *C))
    outcome = await replay(
        system, recorded=RECORDED.model_copy(update={"terminal_status": recorded})
    )
    assert system.asked == ["resume", "drop_step"]
    assert (outcome.control_status, outcome.terminal_status) == (recorded, without)
    assert label_row(outcome) == row


@pytest.mark.parametrize("fault", [{"error": "timeout"}, '{"error": "timeout"}'])
async def test_an_injected_fault_is_usable_and_labels_no_step(fault):
    outcome = await replay(Scripted(ends("failure", *B, C[0], result("c", fault))), FAULT_C)
    assert (outcome.usable, outcome.spec.kind) == (True, "replay_with_fault")
    assert label_row(outcome) == NO_EVIDENCE


async def test_from_the_start_the_whole_recording_is_the_right_tail():
    outcome = await replay(Scripted(control=RECORDED), RESUME, RECORDED.checkpoints[0])
    assert (outcome.usable, outcome.spec.kind) == (True, "replay_from_checkpoint")
    assert outcome.replayed.steps == RECORDED.steps
    assert "replayed" not in outcome.model_dump()
    assert label_row(outcome) == NO_EVIDENCE


async def test_labels_keep_their_order_and_give_the_unnecessary_steps():
    outcomes = [await replay(Scripted(ends(s, *B))) for s in ("failure", "success", "unknown")]
    labels = label_cases(outcomes)
    assert [label.label for label in labels] == ["STEP_NEEDED", "STEP_UNNECESSARY", "UNRESOLVED"]
    assert unnecessary_steps(labels) == (UnnecessaryStep(scenario_id="s", step_index=5),)


async def test_an_exception_from_replay_propagates():
    with pytest.raises(KeyError, match="order"):
        await replay(Scripted(KeyError("order")))


async def test_replay_must_return_a_trajectory():
    with pytest.raises(ContractError, match="returned NoneType"):
        await replay(Scripted(control=None))


async def test_a_plain_method_behind_a_forwarding_wrapper_replays():
    class Agent:
        def replay(self, trajectory, *, checkpoint, change):
            return SAME if change.is_control else ends("success", *B)

    class Wrapper:
        def __getattr__(self, name):
            return getattr(Agent(), name)

    assert isinstance(Agent(), Replayable)
    assert supports_replay(Wrapper())
    assert (await replay(Wrapper())).usable


def test_checkpoint_for_gives_the_last_one_strictly_before():
    found = [checkpoint_for(RECORDED, step).checkpoint_id for step in (1, 2, 3, 6, 7)]
    assert found == ["start", "start", "after_2", "after_2", "after_6"]
    assert checkpoint_for(trajectory(*A, checkpoints=[after(2)]), 2) is None


@pytest.mark.parametrize(
    "fields",
    [
        {"kind": "resume", "step_index": 1},
        {"kind": "resume", "fault": "error"},
        {"kind": "drop_step"},
        {"kind": "drop_step", "step_index": 1, "fault": "error"},
        {"kind": "inject_fault", "step_index": 1},
        {"kind": "inject_fault", "fault": "error"},
    ],
)
def test_a_change_takes_only_the_fields_of_its_kind(fields):
    with pytest.raises(ValueError, match="goes with"):
        ReplayChange(**fields)


@st.composite
def trajectories(draw, tool):
    steps = st.sampled_from([call(tool), result(tool), {"kind": "message"}])
    if draw(st.booleans()):
        steps = steps.map(lambda step: step | {"agent": tool})
        steps |= st.just({"kind": "handoff", "agent": tool, "to_agent": "other"})
    steps = draw(st.lists(steps, max_size=5))
    marked = [index for index in range(1, len(steps) + 1) if draw(st.booleans())]
    return trajectory(
        *steps,
        checkpoints=[START, *map(after, marked)],
        constraints=[{"name": tool, "passed": True, "step_index": index} for index in marked],
        terminal_status=draw(st.sampled_from(["success", "failure", "unknown"])),
        truncated=draw(st.booleans()),
    )


@settings(derandomize=True, deadline=None, max_examples=200)
@given(trajectories("old"), trajectories("new"), st.data())
async def test_a_prefix_and_any_tail_join_into_a_valid_trajectory(recorded, tail, data):
    checkpoint = data.draw(st.sampled_from(recorded.checkpoints))
    kept = checkpoint.step_index or 0
    prefix = [step.model_dump() for step in recorded.steps[:kept]]
    agent = {"agent": recorded.steps[0].agent if recorded.steps else None}
    recorded = trajectory(*prefix, call("dropped", **agent), checkpoints=[checkpoint])
    change = ReplayChange(kind="drop_step", step_index=kept + 1)

    system = Scripted(tail, control=trajectory("dropped"))
    joined = (await replay(system, change, checkpoint, recorded)).replayed

    assert AgentTrajectory.model_validate(joined.model_dump()) == joined
    wanted = recorded.steps[:kept] + tail.steps
    assert [(s.kind, s.tool_name) for s in joined.steps] == [(s.kind, s.tool_name) for s in wanted]
    assert (joined.terminal_status, joined.truncated) == (tail.terminal_status, tail.truncated)
    moved = [check.step_index + kept for check in tail.constraints]
    assert [check.step_index for check in joined.constraints] == moved
    assert [point.step_index for point in joined.checkpoints[1:]] == moved
