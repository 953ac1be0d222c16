from dataclasses import replace

import pytest

from support.rag import CORRECT, case, examine, planted
from support.runs import run
from sureval import FailureLabel
from sureval_rag._diagnosis.labels import label
from sureval_rag._diagnosis.selection import select

BY_CHUNK = [{"doc_id": "doc", "chunk_id": "2"}]
RECOVERY = "intervention_recovery"
TABLE = [
    (case("gold crashes", "x", crashes="on gold"), "UNRESOLVED intervention_evidence_missing none"),
    (
        case("control crashes", "x", crashes="when asked again"),
        "UNRESOLVED intervention_evidence_missing none",
    ),
    (case("generator flaky", "good x", flaky=True), "UNRESOLVED unstable_under_control none"),
    (
        case("generator wrong", "x", wrong=True),
        "GENERATION_FAILURE fails_with_gold_context intervention_non_recovery",
    ),
    (case("unlabelled", "x", relevant=[]), "UNRESOLVED no_relevance_labels none"),
    (
        case("graded 0", "x", relevant=[{"doc_id": "x", "grade": 0}]),
        "UNRESOLVED no_relevance_labels none",
    ),
    (
        case("ambiguous", "doc x doc#2", relevant=BY_CHUNK),
        "UNRESOLVED relevance_unit_mismatch none",
    ),
    (
        case("certain first", "x doc#1 doc#2 doc", relevant=BY_CHUNK),
        f"RANKED_OUT relevant_ranked_below_top_k {RECOVERY}",
    ),
    (case("document removed", "x y z"), f"RETRIEVAL_MISS relevant_not_retrieved {RECOVERY}"),
    (case("ranked too low", "x y good"), f"RANKED_OUT relevant_ranked_below_top_k {RECOVERY}"),
    (
        case("dropped by the budget", "long good"),
        f"CONTEXT_ASSEMBLY_LOSS relevant_dropped_from_context {RECOVERY}",
    ),
    (
        case("distracted", "x good", distracted=True),
        "UNRESOLVED recovered_with_relevant_in_context none",
    ),
]


def diagnosed(rows):
    system = planted(token_budget=101)
    return examine(run(system, rows, [CORRECT]), system).diagnosis


def test_every_planted_cause_is_named():
    report = diagnosed([row for row, _ in TABLE])
    found = {c.scenario_id: f"{c.label} {c.reason} {c.strength}" for c in report.cases}
    assert found == {row["id"]: expected for row, expected in TABLE}
    positions = {c.scenario_id: c.best_relevant_position for c in report.cases}
    assert (positions["ranked too low"], positions["document removed"]) == (3, None)
    assert report.counts.keys() == set(FailureLabel)
    assert (report.selected, report.control_passed, report.recovered, report.missing) == (
        12,
        1,
        8,
        2,
    )


def test_a_system_that_is_not_staged_is_never_called():
    asked = []

    def black_box(given):
        asked.append(given)
        return {"answer": "wrong"}

    found = examine(run(black_box, [case("q", "x")], [CORRECT]), black_box)
    assert (found.supported, found.intervention_run, len(asked)) == (False, None, 1)
    [only] = found.diagnosis.cases
    assert (only.label, only.reason) == ("UNRESOLVED", "intervention_unsupported")


@pytest.mark.parametrize("lacking", ["retrieved", "in_context"])
def test_a_parent_without_retrieval_or_context_is_unresolved(lacking):
    # A staged run always records both, so no public call reaches this row of the table.
    result = run(planted(), [case("q", "x")], [CORRECT])
    [outcome], (_, [failure]) = examine(result, planted()).outcomes, select(result, "correct")
    found = label(replace(failure, **{lacking: None}), outcome, 2, ())
    assert (found.label, found.reason) == ("UNRESOLVED", "intervention_evidence_missing")


def at(position):
    return "x " * (position - 1) + "good"


@pytest.mark.parametrize(
    ("rankings", "wrong", "expected"),
    [
        ([at(3)] * 8 + [at(5), at(9)], 0, {"ranking depth": "10/10 reranker top_k=5"}),
        ([at(3), at(4), at(7), "x"], 3, {"ranking depth": "3/4 reranker top_k=7"}),
        ([at(3), at(3), "x"], 0, {}),
        (
            ["x", "long good"],
            2,
            {
                "retrieval coverage": "1/2 depth index_configuration",
                "context budget": "1/2 token_budget smaller_chunks",
                "generation with correct context": "2/4 prompt_or_model",
            },
        ),
        (["good"], 0, {}),
    ],
)
def test_recommendations(rankings, wrong, expected):
    rows = [case(f"r{n}", ranking) for n, ranking in enumerate(rankings)]
    rows += [case(f"w{n}", "good", wrong=True) for n in range(wrong)]

    def summary(advice):
        tries = (f"{e.kind}={e.value}" if e.value else e.kind for e in advice.experiments)
        return f"{advice.cases}/{advice.of} {' '.join(tries)}"

    assert {each.factor: summary(each) for each in diagnosed(rows).recommendations} == expected
