import asyncio
import itertools
from dataclasses import dataclass
from typing import ClassVar

import pytest

from sureval_protocols import (
    BaseEvaluator,
    ContractError,
    EvaluatorVersion,
    check_evaluator,
    sample_case,
)


class Plain:
    criterion = "c"

    def __init__(self, evaluate, **traits):
        self.evaluate = evaluate
        self.version = EvaluatorVersion(criterion="c", type="plain", kind="CUSTOM", **traits)


async def waits(case):
    await asyncio.sleep(0.001)
    return True


async def ignores_cancellation(case):
    try:
        return await waits(case)
    except asyncio.CancelledError:
        return False


@dataclass(frozen=True, kw_only=True)
class Drifting(BaseEvaluator):
    type: ClassVar[str] = "drifting"
    counter: ClassVar = itertools.count()

    def traits(self):
        return {"config": {"n": next(self.counter)}}


SCORE = {"value_type": "score", "score_range": (0, 1)}


async def test_sound_evaluators_pass_also_inside_a_running_loop():
    seen = []
    check_evaluator(Plain(lambda case: seen.append(case.output) is None))
    assert seen[:5] == ["yes", None, "", {}, []]
    check_evaluator(Plain(waits))
    check_evaluator(Plain(lambda case: 2.0, open_ended=True, **SCORE))


@pytest.mark.parametrize(
    ("evaluator", "reason"),
    [
        (object(), "needs `criterion`"),
        (Drifting(criterion="c"), "built again"),
        (Plain(waits, config={"client": object()}), "cannot be stored"),
        (Plain(lambda case: case.output[0] == "a"), "raised TypeError.*for the output None"),
        (Plain(lambda case: case.output.pop() == "a"), "changed the case"),
        (Plain(lambda case: case.scenario.metadata.update(a=1) is None), "changed the case"),
        (Plain(lambda case: 1), "not True or False"),
        (Plain(lambda case: True, **SCORE), "not a score"),
        (Plain(lambda case: float("nan"), **SCORE), "not a score"),
        (Plain(lambda case: 2.0, **SCORE), "above its range"),
        (Plain(ignores_cancellation), "when cancelled"),
    ],
)
def test_each_breach_is_named(evaluator, reason):
    with pytest.raises(AssertionError, match=reason):
        check_evaluator(evaluator, [sample_case(output=["a"])])


def test_a_sample_case_holds_stored_forms():
    case = sample_case(
        output=(1, float("nan")),
        artifacts={"citations/v1": {"ids": ["a"]}, "log": [1, 2]},
        metadata={"lang": "en"},
    )
    assert case.output == case.execution.output == [1, None]
    assert case.scenario.metadata == {"lang": "en"}
    found = [case.artifacts(name) for name in ("citations", "log", "other")]
    assert found == [[{"ids": ["a"]}], [1, 2], []]
    with pytest.raises(ContractError, match="Malformed retrieval/v1"):
        sample_case(artifacts={"retrieval/v1": {}})
