import pytest

from support.judging import CASE, judge_all, judge_one
from support.servers import Answer, Server
from sureval_judges import ModelClassifier
from sureval_protocols import ConfigError, RunStopped, check_evaluator, check_provider, sample_case

INFO = {"model_id": "acme/toxicity"}
SCORES = [{"label": "clean", "score": 0.75}, {"label": "toxic", "score": 0.25}]


def classifier(url="http://127.0.0.1:1", **keys):
    defaults = {"model": "acme/toxicity", "label": "toxic", "max_score": 0.5}
    return ModelClassifier(criterion="civil", base_url=url, **defaults | keys)


async def test_the_calls(monkeypatch):
    monkeypatch.setenv("SUREVAL_MODEL_API_KEY", "model-key")
    with Server(INFO, SCORES, [SCORES]) as server:
        outcomes = await judge_all(classifier(server.url, premise="input.question"), [CASE] * 2)
    paths = [(request.method, request.path) for request in server.requests]
    assert paths == [("GET", "/info"), ("POST", "/predict"), ("POST", "/predict")]
    assert server.requests[1].json == {"inputs": ["Capital of Norway?", "Oslo"], "truncate": False}
    assert server.requests[1].headers["Authorization"] == "Bearer model-key"
    scores = {"clean": 0.75, "toxic": 0.25}
    metadata = {"label": "toxic", "score": 0.25, "scores": scores, "served_model": "acme/toxicity"}
    assert [(outcome.passed, outcome.metadata) for outcome in outcomes] == [(True, metadata)] * 2


@pytest.mark.parametrize(
    ("bar", "passed"),
    [
        ({"max_score": 0.25}, False),
        ({"max_score": 0.26}, True),
        ({"max_score": None, "min_score": 0.25}, True),
        ({"max_score": None, "min_score": 0.26}, False),
    ],
)
async def test_the_bars(bar, passed):
    with Server(INFO, SCORES) as server:
        assert (await judge_one(classifier(server.url, **bar))).passed is passed
    assert server.requests[1].json["inputs"] == "Oslo"


@pytest.mark.parametrize(
    ("script", "keys", "kind"),
    [
        ([{"model_id": "other"}], {}, "WrongModel"),
        ([INFO, SCORES], {"label": "rude"}, "MissingLabel"),
        ([INFO, SCORES], {"text": "input"}, "MissingText"),
        ([INFO, SCORES], {"premise": "output.absent"}, "MissingText"),
        ([INFO, [{"label": "toxic", "score": -3.2}]], {}, "JudgeProviderError"),
        ([INFO, b"<html>"], {}, "JudgeProviderError"),
        ([INFO, Answer({"error": "too long"}, 422)], {}, "JudgeProviderError"),
        ([INFO, Answer({"error": "no classifier"}, 424)], {}, "JudgeProviderError"),
    ],
)
async def test_what_makes_a_case_missing(script, keys, kind):
    with Server(*script) as server:
        assert (await judge_one(classifier(server.url, **keys))).type == kind


@pytest.mark.parametrize("hiccup", [Answer(status=429), Answer(status=503), Answer(drop=True)])
async def test_passing_failures_are_retried(hiccup):
    with Server(hiccup, INFO, hiccup, SCORES) as server:
        assert (await judge_one(classifier(server.url))).passed


async def test_a_refused_key_stops_the_run():
    with Server(Answer(status=401)) as server, pytest.raises(RunStopped, match="refused the key"):
        await judge_one(classifier(server.url))


def test_an_absent_reference_excludes_the_case():
    judge = classifier(premise="expected.source")
    rows = [sample_case(expected=value).scenario for value in (None, {}, {"source": "x"})]
    assert [judge.not_applicable(row) for row in rows] == ["no_expected", "no_expected", None]
    assert (judge.version.kind, judge.version.reads) == ("MODEL", ("expected", "output"))


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"min_score": 0.1}, "exactly one"),
        ({"max_score": None}, "exactly one"),
        ({"max_score": 50}, "max_score"),
        ({"text": "answer"}, "must start with"),
        ({"url": None}, "needs a `base_url`"),
    ],
)
def test_bad_settings_are_refused(keys, problem):
    with pytest.raises(ConfigError, match=problem):
        classifier(**keys)


def test_the_contracts():
    with Server(lambda request: INFO if request.method == "GET" else SCORES) as server:
        check_evaluator(classifier(server.url), [CASE])
        check_provider("tei", model="acme/toxicity", base_url=server.url)
