"""The probability judge and the cascade."""

import math

import pytest

from support.judging import CASE, CountingMeter, judge_one
from support.servers import StubJudge, chat
from sureval_judges import Cascade, ProbabilityJudge, RubricJudge
from sureval_protocols import ConfigError, check_evaluator

NOWHERE = {"provider": "openai_compatible", "model": "stub", "base_url": "http://127.0.0.1:1"}
QUESTION = {"question": "Is it right?", "min_probability": 0.7}
CHOICE = {"form": "choice", "options": {"kind": "Warm", "flat": None, "rude": None}}
SCALE = {"form": "score", "levels": {1: "Bad", 2: None, 3: "Good"}}


def odds(probabilities):
    logprobs = {token: math.log(p) for token, p in probabilities.items()}
    return chat(next(iter(logprobs)), finish_reason="length", top_logprobs=logprobs)


def probability_judge(address=NOWHERE, **keys):
    return ProbabilityJudge(criterion="c", **address | QUESTION | keys)


async def ask(reply, **keys):
    with StubJudge(reply) as server:
        return await judge_one(probability_judge(server.keys, **keys)), server.requests[0]


async def test_spellings_are_summed_and_normalised():
    outcome, request = await ask(odds({"Yes": 0.4, " yes.": 0.2, "NO:": 0.2, "Maybe": 0.2}))
    assert outcome.passed and outcome.metadata["answer"] == "yes"
    assert outcome.metadata["probabilities"] == pytest.approx({"yes": 0.75, "no": 0.25})
    figures = [outcome.metadata[key] for key in ("coverage", "passing_probability", "confidence")]
    assert figures == pytest.approx([0.8, 0.75, 0.75])
    body = {key: value for key, value in request.json.items() if key not in ("model", "messages")}
    assert body == {"temperature": 0, "max_tokens": 1, "logprobs": True, "top_logprobs": 20}
    assert list(request.sections) == ["Question", "Input", "Expected", "Output"]


@pytest.mark.parametrize(("yes", "passed"), [(0.69, False), (0.7, True)])
async def test_the_bar_is_included(yes, passed):
    assert (await ask(odds({"yes": yes, "no": 1 - yes})))[0].passed is passed


async def test_choices_are_capital_letters():
    reply = odds({"A": 0.3, "B)": 0.3, "C": 0.1, "a": 0.3})
    outcome, request = await ask(reply, **CHOICE, pass_options=["kind", "flat"])
    assert outcome.metadata["passing_probability"] == pytest.approx(6 / 7)
    assert "\n\nA. kind: Warm\nB. flat\nC. rude\n\nReturn exactly" in request.prompt


async def test_a_scale_passes_from_a_level_up():
    outcome, _ = await ask(odds({"A": 0.4, "B": 0.1, "C": 0.5}), **SCALE, pass_at_least=2)
    assert outcome.metadata["passing_probability"] == pytest.approx(0.6)
    assert (outcome.passed, outcome.metadata["answer"]) == (False, "3")


@pytest.mark.parametrize(
    ("probabilities", "calibrated"),
    [({"yes": 0.75, "no": 0.25}, 9 / (9 + math.e)), ({"yes": 1}, 1)],
)
async def test_calibration(probabilities, calibrated):
    outcome, _ = await ask(odds(probabilities), calibration={"slope": 2, "intercept": -1})
    assert outcome.metadata["passing_probability"] == pytest.approx(calibrated)
    assert outcome.metadata["uncalibrated_probability"] == pytest.approx(probabilities["yes"])


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (odds({"The": 0.6, "yes": 0.4}), "JudgeParseError"),
        (chat("yes"), "JudgeNoLogprobs"),
        (chat("yes", finish_reason="content_filter", top_logprobs={"yes": 0}), "JudgeRefusal"),
    ],
)
async def test_without_probabilities_the_case_is_missing(reply, kind):
    verdict, _ = await ask(reply)
    assert (verdict.type, verdict.usage.input_tokens) == (kind, 100)


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"provider": "anthropic"}, "does not give logprobs"),
        ({"min_probability": 0}, "min_probability"),
        ({"question": " "}, "`question` is empty"),
        ({"calibration": {"slope": 0, "intercept": 0}}, "slope"),
        ({"options": CHOICE["options"]}, "belongs to `form: choice`"),
        (CHOICE, "needs `pass_options`"),
        (CHOICE | {"pass_options": ["nice"]}, "'nice' is not one of"),
        (CHOICE | {"pass_options": ["rude", "flat", "kind"]}, "every answer would pass"),
        (SCALE | {"pass_at_least": 1}, "every answer would pass"),
        ({"form": "score", "levels": dict.fromkeys(range(21)), "pass_at_least": 2}, "at most 20"),
    ],
)
def test_bad_questions_are_refused(keys, problem):
    with pytest.raises(ConfigError, match=problem):
        probability_judge(**keys)


def test_the_version_follows_the_question_and_the_order_of_its_answers():
    base = SCALE | {"pass_at_least": 2}
    changes = [
        {},
        {"levels": dict(reversed(SCALE["levels"].items()))},
        {"levels": SCALE["levels"] | {2: "Fair"}},
        {"pass_at_least": 3},
        {"question": "Other?"},
        {"min_probability": 0.8},
        {"calibration": {"slope": 1, "intercept": 1}},
    ]
    assert len({probability_judge(**base | keys).version.id for keys in changes}) == len(changes)


def cascade(address=NOWHERE, **keys):
    stages = {
        "first": {"type": "probability_judge", **address, **QUESTION},
        "then": {"type": "rubric_judge", **address, "rubric_text": "Is it right?"},
        "escalate_between": [0.3, 0.9],
    }
    return Cascade(criterion="c", **stages | keys)


@pytest.mark.parametrize(
    ("yes", "route", "passed", "cost"),
    [
        (0.95, "first", True, 0.01),
        (0.9, "escalated", False, 0.02),
        (0.3, "escalated", False, 0.02),
        (0.29, "first", False, 0.01),
    ],
)
async def test_the_band_includes_its_ends(yes, route, passed, cost):
    with StubJudge(odds({"yes": yes, "no": 1 - yes}), False) as server:
        outcome = await judge_one(cascade(server.keys), meter=CountingMeter())
    assert (outcome.metadata["route"], outcome.passed) == (route, passed)
    assert outcome.usage.cost_usd == cost


@pytest.mark.parametrize(
    ("script", "kind"),
    [(["yes"], "JudgeNoLogprobs"), ([odds({"yes": 0.8, "no": 0.2}), "Hm"], "JudgeParseError")],
)
async def test_an_error_in_a_stage_makes_the_case_missing(script, kind):
    with StubJudge(*script) as server:
        assert (await judge_one(cascade(server.keys))).type == kind


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"escalate_between": [0.7, 0.7]}, "must rise"),
        ({"escalate_between": [0.1, 0.5]}, "contain"),
        ({"first": {"type": "rubric_judge"}}, "first must be a probability_judge"),
        ({"first": NOWHERE}, "first: `question` is required"),
        ({"then": NOWHERE | {"rubric_txt": "x"}}, "Did you mean 'rubric_text'"),
        ({"then": NOWHERE | {"rubric_text": "x", "criterion": "other"}}, "names the criterion"),
    ],
)
def test_bad_cascades_are_refused(keys, problem):
    with pytest.raises(ConfigError, match=problem):
        cascade(**keys)


def test_a_cascade_has_one_version_over_both_stages():
    def then(text):
        return RubricJudge(criterion="c", rubric_text=text, timeout_s=1, **NOWHERE)

    same = cascade(first=probability_judge(), then=then("Is it right?"))
    assert same.version.id == cascade().version.id
    others = [
        same,
        cascade(then=then("Other?")),
        cascade(first=probability_judge(model="other")),
        cascade(escalate_between=[0.2, 0.9]),
    ]
    assert len({judge.version.id for judge in others}) == len(others)


def test_the_evaluator_contract():
    with StubJudge(odds({"yes": 0.99})) as server:
        check_evaluator(probability_judge(server.keys), [CASE])
        check_evaluator(cascade(server.keys), [CASE])
