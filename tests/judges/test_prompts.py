import json

import pytest
from hypothesis import given, settings, strategies as st

from support.judging import judge_one, rubric_judge
from support.servers import HEADINGS, StubJudge
from sureval_judges import CitationSupport, ConversationJudge, Groundedness, RubricJudge
from sureval_protocols import JudgeResponse, check_evaluator, sample_case

CONTEXT = {
    "items": [
        {"doc_id": "faq", "chunk_id": "2", "text": "Å is a village."},
        {"doc_id": "map", "text": ""},
    ],
    "dropped": [{"doc_id": "old", "text": "unseen", "reason": "top_k"}],
}
LAYOUTS = {
    RubricJudge: ["Rubric", "Input", "Expected", "Output"],
    Groundedness: ["Rubric", "Question", "Context passages", "Answer"],
    CitationSupport: ["Rubric", "Question", "Context passages", "Answer", "Cited passage ids"],
    ConversationJudge: ["Rubric", "The conversation", "Reference"],
}


def case_saying(text):
    turns = [{"index": 1, "asked": text, "answer": text}, {"index": 2, "answer": {text: text}}]
    artifacts = {
        "context/v1": {"items": [{"doc_id": text or "doc", "text": text}]},
        "citations/v1": {"ids": [text or "doc"]},
        "conversation/v1": {"turns": turns, "declared_turns": 3, "truncated": True},
    }
    return sample_case(input={text: text}, expected=[text], output=text, artifacts=artifacts)


async def sections(kind, case):
    with StubJudge(True) as server:
        assert (await judge_one(kind(criterion="c", **server.keys), case)).passed
    return server.requests[0].sections


async def test_values_are_one_line_of_sorted_json():
    case = sample_case(input={"b": "Å\nø", "a": 1}, output=[1.5, None])
    with StubJudge(True) as server:
        await judge_one(rubric_judge(server), case)
    opening, rest = server.requests[0].prompt.split("\n\n", 1)
    assert not any(f"{heading}:" in opening for heading in HEADINGS)
    assert rest.startswith(
        'Rubric:\nIs it right?\n\nInput:\n{"a": 1, "b": "Å\\nø"}\n\n'
        "Expected:\nnull\n\nOutput:\n[1.5, null]\n\nReturn exactly"
    )


async def test_passages_and_citations():
    artifacts = {"context/v1": CONTEXT, "citations/v1": {"ids": ["faq#2"]}}
    shown = await sections(CitationSupport, sample_case(output="Å", artifacts=artifacts))
    assert json.loads(shown["Context passages"]) == [
        {"passage": 1, "id": "faq#2", "text": "Å is a village."},
        {"passage": 2, "id": "map", "text": ""},
    ]
    assert (shown["Answer"], shown["Cited passage ids"]) == ('"Å"', '["faq#2"]')


async def test_a_transcript():
    shown = await sections(ConversationJudge, case_saying("a\nb"))
    assert shown["The conversation"].splitlines() == [
        "User (turn 1): a\\nb",
        "Assistant (turn 1): a\\nb",
        'Assistant (turn 2): {"a\\nb": "a\\nb"}',
        "[The conversation was truncated after 2 of 3 turns.]",
    ]


class Listener:
    name = "listener"

    async def complete(self, request):
        self.prompt = request.messages[0]["content"]
        return JudgeResponse(text='{"pass": true}')


BREAKS = "\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"
FORGERIES = [*BREAKS, *(f"{name}:" for name in HEADINGS), "Return exactly", '"', "\\"]


@pytest.mark.parametrize("kind", LAYOUTS)
@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(text=st.lists(st.sampled_from(FORGERIES), max_size=12).map("".join))
async def test_no_text_of_a_case_starts_a_line(kind, text):
    provider = Listener()
    judge = kind(criterion="c", provider=provider, model="m", rubric_text="Be strict.")
    await judge_one(judge, case_saying("plain"))
    plain_lines = len(provider.prompt.splitlines())
    await judge_one(judge, case_saying(text))
    lines = provider.prompt.splitlines()
    assert len(lines) == plain_lines
    assert [line[:-1] for line in lines if line[:-1] in HEADINGS] == LAYOUTS[kind]


@pytest.mark.parametrize(
    ("kind", "artifacts", "problem"),
    [
        (Groundedness, {}, "MissingArtifact"),
        (Groundedness, {"context/v1": [CONTEXT, CONTEXT]}, "MissingArtifact"),
        (Groundedness, {"context/v1": {"items": [{"doc_id": "faq"}]}}, "MissingPassageText"),
        (CitationSupport, {"context/v1": CONTEXT}, "MissingArtifact"),
        (CitationSupport, {"citations/v1": {"ids": []}}, "MissingArtifact"),
        (ConversationJudge, {}, "MissingArtifact"),
    ],
)
async def test_absent_evidence_is_missing_and_costs_nothing(kind, artifacts, problem):
    with StubJudge(True) as server:
        judge = kind(criterion="c", **server.keys)
        assert (await judge_one(judge, sample_case(artifacts=artifacts))).type == problem
    assert not server.requests


@pytest.mark.parametrize("kind", LAYOUTS)
def test_the_evaluator_contract(kind):
    with StubJudge(True) as server:
        check_evaluator(kind(criterion="c", rubric_text="Fits?", **server.keys), [case_saying("x")])


@pytest.mark.parametrize("kind", [Groundedness, CitationSupport, ConversationJudge])
@pytest.mark.parametrize("nothing", [None, "", " \n", {}, {"answer": None, "sources": []}])
async def test_no_answer_is_no_pass_for_a_judge_that_looks_for_faults(kind, nothing):
    for turns in ([], [{"index": 1, "asked": "Hello?", "answer": nothing}]):
        artifacts = {
            "context/v1": CONTEXT,
            "citations/v1": {"ids": []},
            "conversation/v1": {"turns": turns, "declared_turns": 1, "truncated": not turns},
        }
        provider = Listener()
        judge = kind(criterion="c", provider=provider, model="m")
        found = await judge_one(judge, sample_case(output=nothing, artifacts=artifacts))
        assert (found.type, hasattr(provider, "prompt")) == ("MissingText", False)


@pytest.mark.parametrize("output", [0, False, {"answer": "No."}])
async def test_a_short_answer_is_an_answer(output):
    case = sample_case(output=output, artifacts={"context/v1": CONTEXT})
    assert await sections(Groundedness, case)
