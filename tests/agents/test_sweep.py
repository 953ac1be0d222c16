import asyncio
from collections import Counter

import pytest

from support.agents import START, after, call, result, trajectory
from sureval_agent_replay import RecordedTools, find_unnecessary_steps, unnecessary_steps
from sureval_protocols import ConfigError


def thirty_calls(checkpoint_every):
    steps = [step for n in range(30) for step in (call("f", n), result("f", n))]
    points = [after(2 * calls) for calls in range(checkpoint_every, 30, checkpoint_every)]
    return trajectory(*steps, checkpoints=[START, *points], terminal_status="success")


class NeedsOddCalls:
    def __init__(self):
        self.controls = Counter()
        self.running = self.most_at_once = 0

    async def replay(self, trajectory, *, checkpoint, change):
        if change.is_control:
            self.controls[checkpoint.checkpoint_id] += 1
        self.running += 1
        self.most_at_once = max(self.most_at_once, self.running)
        for _ in range(10):
            await asyncio.sleep(0)
        self.running -= 1
        tools = RecordedTools(trajectory, checkpoint=checkpoint, change=change)
        for n in range((checkpoint.step_index or 0) // 2, 30):
            if not tools.is_dropped("f", n):
                tools.call("f", n)
            elif n % 2:
                return tools.tail("failure")
        return tools.tail("success")


@pytest.mark.parametrize(("checkpoint_every", "checkpoints"), [(1, 30), (10, 3), (30, 1)])
async def test_a_sweep_runs_one_control_per_checkpoint(checkpoint_every, checkpoints):
    agent = NeedsOddCalls()
    labels = await find_unnecessary_steps(
        agent, scenario_id="s", trajectory=thirty_calls(checkpoint_every), concurrency=4
    )
    assert list(agent.controls.values()) == [1] * checkpoints
    assert agent.most_at_once == 4
    assert [label.label for label in labels] == ["STEP_UNNECESSARY", "STEP_NEEDED"] * 15
    assert [step.step_index for step in unnecessary_steps(labels)] == list(range(1, 60, 4))


async def test_without_checkpoints_every_call_is_unresolved():
    labels = await find_unnecessary_steps(
        NeedsOddCalls(), scenario_id="s", trajectory=trajectory("a", "b")
    )
    assert [label.evidence[0].record for label in labels] == [
        "step 1: no_checkpoint_recorded",
        "step 2: no_checkpoint_recorded",
    ]


async def test_an_exception_propagates_as_it_is():
    class Broken:
        async def replay(self, trajectory, *, checkpoint, change):
            raise KeyError("order")

    with pytest.raises(KeyError, match="order"):
        await find_unnecessary_steps(Broken(), scenario_id="s", trajectory=thirty_calls(10))


async def test_no_concurrency_is_refused():
    with pytest.raises(ConfigError, match="at least 1"):
        await find_unnecessary_steps(None, scenario_id="s", trajectory=trajectory(), concurrency=0)


async def test_a_tool_result_may_have_integer_keys():
    recorded = trajectory(call("f", 0), result("f", {1: "a"}), checkpoints=[START])
    (label,) = await find_unnecessary_steps(object(), scenario_id="s", trajectory=recorded)
    assert label.reason == "intervention_unsupported"
