"""Agents in a real run, and the replay of what it stored."""

import asyncio
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from support.agents import START, call, result, trajectory
from sureval_agent_replay import (
    AgentConstraintsSatisfied,
    AgentMaxSteps,
    AgentToolCalls,
    AgentToolSequence,
    RecordedTools,
    replay_run,
    unnecessary_steps,
)
from sureval_core import current_case, evaluate, system
from sureval_protocols import ConfigError

EXAMPLE = Path(__file__).parents[2] / "examples/agent"
RECORDS = ("agent_trajectory/v1",)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("SUREVAL_HOME", str(tmp_path))


class Agent:
    """Needs `work` and not `idle`. Its input says how it misbehaves."""

    def __call__(self, mood):
        if mood == "crashes":
            raise RuntimeError("down")
        steps = [step for tool in ("idle", "work") for step in (call(tool), result(tool, "ok"))]
        current_case().agent_trajectory(
            trajectory(
                *([] if mood == "lazy" else steps),
                checkpoints=[START | {"payload": mood}],
                terminal_status="unknown" if mood == "silent" else "success",
                truncated=mood == "cut",
            )
        )
        return "done"

    async def replay(self, trajectory, *, checkpoint, change):
        if checkpoint.payload == "raises" and change.step_index == 3:
            raise KeyError("token-that-must-not-be-stored")
        if checkpoint.payload == "exits":
            raise SystemExit(0)
        if checkpoint.payload == "hangs":
            await asyncio.Event().wait()
        tools = RecordedTools(trajectory, checkpoint=checkpoint, change=change)
        used = [
            tool for tool in ("idle", "work") if not tools.is_dropped(tool) and tools.call(tool)
        ]
        return tools.tail("success" if "work" in used else "failure")


def run_agent(*moods, evaluators=None, expected=None, **options):
    agent = system(Agent(), name="agent", version="1", records=RECORDS)
    rows = [{"id": mood, "input": mood, "expected": expected} for mood in moods]
    evaluators = evaluators or [AgentMaxSteps(3)]
    return agent, evaluate(system=agent, dataset=rows, evaluators=evaluators, **options)


def test_truncated_and_crashed_cases_are_missing_and_slices_are_read():
    _, run = run_agent(
        *("fine", "lazy", "cut", "crashes"),
        evaluators=[AgentToolSequence(), AgentConstraintsSatisfied(["safe"])],
        expected={"tools": ["idle", "work"]},
        slices=["tool_calls:1"],
        metrics=[{"id": "most", "type": "quantile", "source": "agent_steps", "quantile": 0.9}],
    )
    figures = [(m.estimate, m.n_observed, m.n_missing) for m in run.metrics]
    assert figures == [(0.5, 2, 2), (None, 0, 4), (4, 2, 2)]
    by_slice = {
        m.scope: m.estimate for m in run.run.slice_metrics if m.metric == "agent_tool_sequence"
    }
    assert by_slice == {"slice/tool_calls:1=le_1": 0, "slice/tool_calls:1=gt_1": 1}


def test_a_malformed_reference_is_refused_before_the_run():
    with pytest.raises(ConfigError, match=r"expected\.tools"):
        run_agent("fine", evaluators=[AgentToolSequence()], expected={"tools": "work"})


async def test_a_replay_that_raises_or_hangs_loses_no_other():
    agent, run = run_agent("raises", "hangs", "exits", "fine", "lazy", "silent", "crashes")
    report = await replay_run(agent, run, timeout_s=1)

    found = [(step.scenario_id, step.step_index) for step in unnecessary_steps(report.cases)]
    assert found == [("raises", 1), ("fine", 1)]
    assert (report.selected, report.confirmed, report.missing) == (4, 3, 5)
    assert (report.counts["STEP_NEEDED"], report.parent_run_id) == (1, run.run.id)
    causes = [label.evidence[0].record for label in report.cases]
    assert causes[1].startswith("step 3: replay raised KeyError at test_runs.py:")
    assert causes[2] == "step 1: replay timed out"
    assert "token-that" not in report.model_dump_json()
    excluded = {entry.reason: entry.count for entry in report.selection.excluded}
    assert excluded == {"no_tool_call": 1, "no_terminal_status": 1, "no_trajectory": 1}


async def test_only_the_chosen_cases_are_replayed():
    agent, run = run_agent("fine", "hangs", "crashes")
    assert (await replay_run(agent, run, case_ids=["fine"])).selection.scenario_ids == ("fine",)
    with pytest.raises(ConfigError, match="no case 'fnie'"):
        await replay_run(agent, run, case_ids=["fnie"])
    with pytest.raises(ConfigError, match="no trajectory to replay"):
        await replay_run(agent, run, case_ids=["crashes"])
    with pytest.raises(ConfigError, match="cannot be replayed"):
        await replay_run(system(lambda mood: mood), run)


async def test_replay_finds_the_needless_step_of_the_example():
    app = runpy.run_path(str(EXAMPLE / "app.py"))
    agent = system(app["agent"], name="returns", version="1", records=RECORDS)
    run = evaluate(
        system=agent, dataset=EXAMPLE / "data/cases.jsonl", evaluators=[AgentToolCalls()]
    )
    assert run.metrics[0].estimate == 1
    app["TOOLS"].clear()  # A live call would now raise.
    report = await replay_run(agent, run)
    assert [step.step_index for step in unnecessary_steps(report.cases)] == [3] * 40
    assert report.missing == 0


def test_a_synchronous_replay_that_hangs_lets_the_process_end(tmp_path):
    program = f"""
import asyncio, runpy, threading
from sureval import evaluate, system
from sureval.evaluators import AgentToolCalls
from sureval_agent_replay import replay_run

app = runpy.run_path({str(EXAMPLE / "app.py")!r})
app["ReturnsAgent"].replay = lambda *_, **__: threading.Event().wait()
agent = system(app["agent"], version="1", records={RECORDS!r})
run = evaluate(
    system=agent, dataset={str(EXAMPLE / "data/cases.jsonl")!r}, evaluators=[AgentToolCalls()]
)
report = asyncio.run(replay_run(agent, run, case_ids=[run.cases()[0].scenario.id], timeout_s=0.05))
assert report.missing == len(report.cases) > 0
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True, timeout=60)
