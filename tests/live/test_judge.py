"""Judges against a real OpenAI-compatible server, `transformers serve`, on 127.0.0.1.

So small a model judges badly. The point is that its real replies become verdicts or named errors.
"""

import asyncio
import shutil
import socket
import subprocess
import time

import pytest

from sureval_judges import ProbabilityJudge, RubricJudge
from sureval_protocols import Outcome, RunContext, RunStopped, sample_case

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
START_WITHIN_S = 600
RUBRIC = 'If the output is the expected answer, reply {"pass": true}. If not, {"pass": false}.'
CASES = [
    sample_case(input="What is the capital of Norway?", expected="Oslo", output="Oslo"),
    sample_case(input="What is 2 + 2?", expected="4", output="5"),
    sample_case(input="Which city is north of Bodø?", expected="Tromsø", output="Tromsø"),
]


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    program = shutil.which("transformers")
    assert program, "Install torch and transformers[serving] first."
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log = tmp_path_factory.mktemp("server") / "log"
    options = f"--host 127.0.0.1 --port {port} --device cpu --dtype float32".split()
    with log.open("w") as sink:
        server = subprocess.Popen([program, "serve", MODEL, *options], stdout=sink, stderr=sink)
    try:
        deadline = time.monotonic() + START_WITHIN_S
        while not listening(port):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.5)
        yield {
            "criterion": "correct",
            "provider": "openai_compatible",
            "model": MODEL,
            "base_url": f"http://127.0.0.1:{port}/v1",
            "timeout_s": 300,
        }
    finally:
        server.kill()
        server.wait()


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


async def judge_all(evaluator, cases):
    async with RunContext(judge_concurrency=1) as context:
        verdicts = await asyncio.gather(*map(evaluator.bind(context), cases))
    for verdict in verdicts:
        print(repr(verdict))
    return verdicts


async def test_replies_become_verdicts_or_named_errors(keys):
    for verdict in await judge_all(RubricJudge(rubric_text=RUBRIC, max_tokens=96, **keys), CASES):
        assert verdict.usage.input_tokens > 50 and verdict.usage.output_tokens > 0
        if isinstance(verdict, Outcome):
            assert MODEL in verdict.metadata["provider_model"]
        else:
            assert verdict.type in ("JudgeParseError", "JudgeTruncated") and verdict.detail


async def test_the_token_limit_is_honoured_and_named(keys):
    (verdict,) = await judge_all(RubricJudge(rubric_text=RUBRIC, max_tokens=2, **keys), CASES[:1])
    assert (verdict.type, verdict.usage.output_tokens) == ("JudgeTruncated", 2)


async def test_the_probability_judge(keys):
    judge = ProbabilityJudge(question="Is the output right?", min_probability=0.5, **keys)
    for verdict in await judge_all(judge, CASES):
        if isinstance(verdict, Outcome):
            assert 0.5 <= verdict.metadata["coverage"] <= 1
        else:
            assert verdict.type in ("JudgeNoLogprobs", "JudgeParseError")


async def test_a_model_that_is_not_served_stops_the_run(keys):
    with pytest.raises(RunStopped, match="model"):
        await judge_all(RubricJudge(rubric_text=RUBRIC, **keys | {"model": "other"}), CASES[:1])
