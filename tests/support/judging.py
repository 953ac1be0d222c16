"""Judging cases without the engine."""

import asyncio

from sureval_judges import RubricJudge
from sureval_protocols import Meter, RetryPolicy, RunContext, sample_case

CASE = sample_case(input={"question": "Capital of Norway?"}, expected="Oslo", output="Oslo")
QUICK_RETRIES = RetryPolicy(base_s=0.001)


class CountingMeter(Meter):
    """Prices every call at one cent."""

    def __init__(self):
        self.calls = 0
        self.charged = []

    def begin_call(self):
        self.calls += 1

    def charge(self, usage, model=None):
        self.charged.append(model)
        return usage.model_copy(update={"cost_usd": 0.01})


def rubric_judge(server=None, **keys):
    address = {"provider": "openai_compatible", "base_url": f"{server.url}/v1"} if server else {}
    defaults = {"criterion": "right", "model": "stub", "rubric_text": "Is it right?"}
    return RubricJudge(**defaults | address | keys)


async def judge_all(evaluator, cases, **services):
    async with RunContext(**{"retry": QUICK_RETRIES} | services) as context:
        judge = evaluator.bind(context)
        return await asyncio.gather(*map(judge, cases), return_exceptions=True)


async def judge_one(evaluator, case=CASE, **services):
    (verdict,) = await judge_all(evaluator, [case], **services)
    if isinstance(verdict, Exception):
        raise verdict
    return verdict
