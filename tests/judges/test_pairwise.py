import json

import pytest

from support.servers import StubJudge
from sureval_judges import PairwiseJudge
from sureval_protocols import ConfigError, RunContext


async def prefer(*slots):
    with StubJudge(*(json.dumps({"preferred": slot}) for slot in slots)) as server:
        async with RunContext() as context:
            judge = PairwiseJudge(rubric_text="Which is clearer?", **server.keys).bind(context)
            return await judge("Why?", None, "new", "old"), server.requests


@pytest.mark.parametrize(
    ("slots", "score", "position"),
    [
        (("A", "B"), 1, None),
        (("B", "A"), -1, None),
        (("A", "A"), 0, "A"),
        (("B", "B"), 0, "B"),
        (("A", "tie"), 0, None),
        (("tie", "tie"), 0, None),
    ],
)
async def test_a_win_must_hold_in_both_orders(slots, score, position):
    outcome, (first, second) = await prefer(*slots)
    assert (outcome.score, outcome.metadata["position"]) == (score, position)
    assert outcome.usage.input_tokens == 200
    assert list(first.sections) == ["Rubric", "Input", "Expected", "Answer A", "Answer B"]
    assert first.sections["Answer A"] == second.sections["Answer B"] == '"new"'
    assert first.sections["Answer B"] == second.sections["Answer A"] == '"old"'


async def test_an_error_in_either_order_makes_the_pair_missing():
    verdict, _ = await prefer("A", "both")
    assert (verdict.type, verdict.usage.input_tokens) == ("JudgeParseError", 300)


def test_an_unknown_key_is_named():
    with pytest.raises(ConfigError, match=r"unknown key 'modle'\. Did you mean 'model'"):
        PairwiseJudge(modle="stub")
