"""The exports of other tools."""

import copy
import csv
import io
import json

import pytest

from support.imports import (
    FIXTURES,
    check_against_the_tool,
    export,
    export_bytes,
    export_json,
    imported,
    metrics,
    values,
)
from sureval import ConfigError, IntervalThresholdRule, ReleasePolicy

REPORTED = [
    (tool, name, figures)
    for tool in ("pydantic-evals", "inspect-ai", "promptfoo", "deepeval", "ragas")
    for file, figures in export_json(f"{tool}/expected.json")["files"].items()
    for name in filter(None, (file, figures.get("csv")))
    if list((FIXTURES / tool).glob(f"{name}*"))
]


def floor(metric, least):
    rule = IntervalThresholdRule(id="bar", metric=metric, direction="min", threshold=least)
    return ReleasePolicy(rules=[rule])


@pytest.mark.parametrize(("tool", "name", "figures"), REPORTED, ids=lambda x: f"{x!s:.22}")
def test_counts_and_means_are_the_tools_own(tool, name, figures, tmp_path):
    check_against_the_tool(export(f"{tool}/{name}", tmp_path), tool, figures, tmp_path)


@pytest.mark.parametrize(
    ("before", "after", "criterion"),
    [
        ("pydantic-evals/before.json", "pydantic-evals/after.json", "EqualsExpected"),
        ("inspect-ai/before.json", "inspect-ai/after.eval", "match"),
        ("promptfoo/before.csv", "promptfoo/after.json", "exact"),
    ],
)
def test_errors_are_missing_pairs(before, after, criterion, tmp_path):
    result = imported(tmp_path, export(before, tmp_path), export(after, tmp_path)).comparison
    difference = next(d for d in result.comparison.differences if d.metric == criterion)
    assert (difference.n_observed, difference.n_missing) == (36, 4)
    assert difference.estimate == pytest.approx(6 / 36)
    assert not any("varies" in note for note in result.candidate.run.notes)


def test_content_and_reasons_are_kept_and_the_name_of_the_file_is_no_clue(tmp_path):
    [run] = imported(tmp_path, export_bytes("promptfoo/before.json"), suffix=".txt").runs
    wrong, crashed = run.iter_cases(["ticket-002", "ticket-007"])
    assert wrong.scenario.input["question"] == "Where is my kettle?"
    assert (wrong.scenario.expected, wrong.execution.output) == ("shipping", "refund")
    assert "to equal" in wrong.judgments["exact"].outcome.rationale
    assert crashed.execution.error.message == "model did not answer in 30s"
    assert run.run.slice_names == ("metadata.tier",)


def test_pydantic_evals_with_several_kinds_of_evaluator(tmp_path):
    path = export("pydantic-evals/scorers.json", tmp_path)
    [run] = imported(tmp_path, path, ranges={"Stars": (1, 5)}).runs
    found = metrics(run)
    assert {"größe", "注文-1", "café ☕"} < {case.scenario.id for case in run.cases()}
    assert found["Stars"].estimate == 3
    assert 1 <= found["Stars"].interval.lower < 3
    assert found["ratio"].estimate == pytest.approx(1 / 6)
    assert (found["short"].n_observed, found["Contains"].n_eligible) == (3, 3)
    [failed] = run.iter_cases(["café ☕"])
    assert "cannot parse" in failed.judgments["ratio"].error.message
    assert {each.criterion: each.model for each in run.evaluators if each.judge} == {
        "LLMJudge": "test:test"
    }
    assert run.decide(floor("LLMJudge", 0.1)).decisions[0].reasons[0] == "evaluator_not_validated"


def test_a_criterion_that_the_candidate_dropped_for_a_case_is_missing(tmp_path):
    before = export_json("pydantic-evals/before.json")
    after = copy.deepcopy(before)
    after["cases"][1]["assertions"] = {}
    runs = imported(tmp_path, before, after).runs
    assert [metrics(run)["EqualsExpected"].n_missing for run in runs] == [2, 3]


def test_inspect_with_several_kinds_of_scorer(tmp_path):
    [run] = imported(tmp_path, export("inspect-ai/scorers.eval", tmp_path), scale=(1, 5)).runs
    assert set(run.stored_suite.ids) == {"größe", "注文/1", "7", "вопрос", "x"}
    assert sorted(values(run, "stars")) == [1, 3, 5]
    assert {name: each.estimate for name, each in metrics(run).items()} == {
        "includes": 0.5,
        "stars": 3,
        "short": 0.5,
        "grade": 0.375,
        "model_graded_qa": 1,
    }
    assert [each.model for each in run.evaluators if each.judge] == ["mockllm/grader"]


def test_grades_and_verdicts_keep_their_own_range_under_a_scale(tmp_path):
    [run] = imported(tmp_path, export("inspect-ai/scorers.eval", tmp_path), scale=(1, 5)).runs
    ranges = {each.criterion: each.score_range for each in run.evaluators}
    assert (ranges["stars"], ranges["grade"], ranges["model_graded_qa"]) == ((1, 5), (0, 1), None)


def test_an_unfinished_inspect_log_cannot_pass(tmp_path):
    path = export("inspect-ai/stopped.eval", tmp_path)
    assert imported(tmp_path, path, policy=floor("includes", 0.01)).exit_code == 5


def test_samples_that_an_inspect_log_lacks_are_missing(tmp_path):
    log = export_json("inspect-ai/before.json")
    del log["samples"][30:]
    assert metrics(imported(tmp_path, log).runs[0])["match"].n_missing == 12
    with pytest.raises(ConfigError, match="version 3"):
        imported(tmp_path, log | {"version": 3})


def with_a_second_provider():
    output = export_json("promptfoo/before.json")
    other = export_json("promptfoo/after.json")["results"]
    output["results"]["prompts"].append(other["prompts"][0] | {"provider": "other"})
    output["results"]["results"] += [row | {"promptIdx": 1} for row in other["results"]]
    return output


def test_promptfoo_gives_a_run_for_each_provider(tmp_path):
    tables = (export_bytes(f"promptfoo/{name}.csv").decode() for name in ("before", "after"))
    one, two = (list(csv.reader(io.StringIO(text))) for text in tables)
    two[0][3] = "[other] Classify: {{question}}"
    both = io.StringIO()
    csv.writer(both).writerows(left + right[3:] for left, right in zip(one, two, strict=True))
    for content in (with_a_second_provider(), both.getvalue()):
        result = imported(tmp_path, content)
        assert [run.system.name[:7] for run in result.runs] == ["a [bot]", "a [othe"]
        assert [sum(values(run, "exact")) for run in result.runs] == [21, 27]
        assert result.comparison.candidate.run.id == result.runs[1].run.id


def test_rules_for_one_run_gate_every_provider_and_comparison_rules_need_two(tmp_path):
    output = with_a_second_provider()
    result = imported(tmp_path, output, policy=floor("exact", 0.45))
    assert ([run.exit_code for run in result.runs], result.exit_code) == ([3, 0], 3)
    rule = {"id": "gain", "metric": "exact", "kind": "superiority"}
    policy = ReleasePolicy.model_validate({"rules": [rule]})
    with pytest.raises(ConfigError, match=r"hold 4.*--variant"):
        imported(tmp_path, output, output, policy=policy)
    assert imported(tmp_path, output, output, policy=policy, variants=["[other]"]).comparison


def test_promptfoo_graders_and_their_failures(tmp_path):
    output = export_json("promptfoo/before.json")
    rows = [row for row in output["results"]["results"] if row["gradingResult"]]
    for row in rows:
        row["testCase"]["description"] = "routing"
        part = row["gradingResult"]["componentResults"][1]
        part["assertion"] |= {"type": "llm-rubric", "provider": {"id": "local:grader"}}
    rows[0]["gradingResult"]["componentResults"][1]["metadata"] = {"graderError": True}
    [run] = imported(tmp_path, output).runs
    assert (run.suite.scenario_count, run.run.replicates) == (40, 1)
    assert [each.criterion for each in run.evaluators if not each.judge] == ["exact"]
    assert [metrics(run)[name].n_missing for name in ("exact", "length_ratio")] == [2, 3]


def test_deepeval_direction_judge_and_unnamed_cases_in_another_order(tmp_path):
    def run_of(questions):
        metric = {"name": "Toxicity", "threshold": 0.5, "evaluationModel": "local"}
        return {
            "testCases": [
                {
                    "name": f"test_case_{position}",
                    "input": f"question {n}",
                    "metricsData": [metric | {"score": n / 10, "success": n <= 5}],
                }
                for position, n in enumerate(questions)
            ]
        }

    result = imported(tmp_path, run_of(range(10)), {"testRunData": run_of(range(9, -1, -1))})
    toxicity = result.runs[0].evaluators[0]
    assert (toxicity.lower_is_better, toxicity.judge, toxicity.model) == (True, True, "local")
    assert result.comparison.comparison.differences[0].concordant == 10


def test_a_changed_deepeval_threshold_is_not_a_gain(tmp_path):
    before = export_bytes("deepeval/before.json").decode()
    after = json.dumps(json.loads(before)).replace('"threshold": 0.6', '"threshold": 0.1')
    with pytest.raises(ConfigError, match=r"threshold 0\.6"):
        imported(tmp_path, before, after, suffix=".json")


def test_ragas_with_contexts_a_judge_and_one_question_twice(tmp_path):
    text = "user_input,retrieved_contexts,response,faithfulness,noise_sensitivity,bleu_score\n"
    text += "".join(f"q{n},\"['a', 'b']\",{n},0.5,0.25,0.1\n" for n in (1, 2, 3, 3))
    [run] = imported(tmp_path, text, judge="local").runs
    assert (run.suite.scenario_count, run.run.replicates) == (4, 1)
    assert [(each.model, each.lower_is_better) for each in run.evaluators] == [
        *(("local", False), ("local", True), (None, False))
    ]


def test_credentials_reach_neither_the_store_nor_a_bundle(tmp_path, monkeypatch):
    ours, theirs = "tok_5f2a9c1e77", "sk-" + "a1" * 14
    monkeypatch.setenv("SERVICE_API_KEY", ours)
    report, leak = export_json("pydantic-evals/before.json"), f"{ours}\n{theirs}"
    report["cases"][0] |= {"inputs": leak, "output": {"debug": leak}, "metadata": {"key": leak}}
    report["cases"][0]["assertions"]["EqualsExpected"]["reason"] = leak
    report["failures"][0]["error_message"] = f"401 for Bearer {'Zm9v9' * 6} and {leak}"
    [run] = imported(tmp_path, report).runs
    text = "".join(path.read_text("utf-8") for path in run.to_bundle(tmp_path / "b").iterdir())
    assert text.count("[masked]") >= 11
    assert not any(secret in text for secret in (ours, theirs, "Zm9v9"))


def graded_rows(output):
    return [row for row in output["results"]["results"] if row["gradingResult"]]


def judges(run):
    return {each.criterion for each in run.evaluators if each.judge}


def test_promptfoo_json_lines_are_no_wide_table(tmp_path):
    output = with_a_second_provider()
    for row in graded_rows(output):
        row["gradingResult"]["componentResults"][1]["assertion"]["type"] = "llm-rubric"
    lines = "\n".join(map(json.dumps, output["results"]["results"]))
    runs = imported(tmp_path, lines, suffix=".jsonl").runs
    assert [sum(values(run, "exact")) for run in runs] == [21, 27]
    assert "success" in judges(runs[0])


def test_promptfoo_providers_are_not_repeats_where_rows_have_no_index(tmp_path):
    output = with_a_second_provider()
    for row in output["results"]["results"]:
        row["provider"] = {"id": f"model-{row.pop('promptIdx')}"}
    assert [sum(values(run, "exact")) for run in imported(tmp_path, output).runs] == [21, 27]


def test_promptfoo_without_its_grading_still_has_judges_and_failures(tmp_path):
    output = export_json("promptfoo/before.json")
    for row in graded_rows(output):
        row["testCase"]["assert"][1]["type"] = "llm-rubric"
        row["gradingResult"] = None
    [run] = imported(tmp_path, output).runs
    assert judges(run) == {"success", "score", "length_ratio"}
    assert run.run.execution_errors == 2


def test_a_promptfoo_metric_that_is_built_on_a_grader_is_judged(tmp_path):
    output = export_json("promptfoo/before.json")
    for row in graded_rows(output):
        inner = {"pass": True, "assertion": {"type": "llm-rubric"}}
        row["gradingResult"]["componentResults"].append({"pass": True, "componentResults": [inner]})
        row["namedScores"]["quality"] = 1
    assert judges(imported(tmp_path, output).runs[0]) == {"success", "score", "quality"}


def test_a_promptfoo_metric_that_was_asked_for_and_has_no_score_is_missing(tmp_path):
    output = export_json("promptfoo/before.json")
    failed = [row for row in graded_rows(output) if not row["success"]]
    for row in failed:
        row["namedScores"] = None
    assert metrics(imported(tmp_path, output).runs[0])["exact"].n_missing == 2 + len(failed)


def test_a_promptfoo_test_without_assertions_is_no_pass(tmp_path):
    output = export_json("promptfoo/before.json")
    for row in graded_rows(output)[1:]:
        row |= {"success": True, "score": 1, "error": None, "failureReason": 0, "namedScores": {}}
        row["gradingResult"] = {"pass": True, "score": 1, "reason": "No assertions"}
        row["testCase"]["assert"] = []
    table = "q,[a] p,Status,Score,Grader Reason\nx,y,PASS,1,ok\nz,,PASS,1,No assertions\n"
    for content in (output, table):
        assert len(values(imported(tmp_path, content).runs[0], "success")) == 1


def test_deepeval_cases_that_share_a_name_are_not_repeats(tmp_path):
    before, after = (export_json(f"deepeval/{name}.json") for name in ("before", "after"))
    for case in (*before["testCases"], *after["testCases"]):
        case["name"] = "test_routing"
    after["testCases"].reverse()
    run = imported(tmp_path, before, after).runs[1]
    assert (run.suite.scenario_count, run.run.replicates) == (40, 1)


def test_deepeval_hides_no_failure(tmp_path):
    def metric(name, passed):
        return {"name": name, "score": float(passed), "threshold": 0.5, "success": passed}

    cases = [
        {"actualOutput": "x", "metricsData": [metric("Fit", False), metric("Fit", True)]},
        {"actualOutput": "x", "metricsData": [metric("Fit", True)], "success": False},
        {"actualOutput": "", "metricsData": [metric("Recall", True)]},
    ]
    named = [case | {"name": f"c{n}"} for n, case in enumerate(cases)]
    [run] = imported(tmp_path, {"testCases": named}).runs
    assert (values(run, "Fit"), values(run, "Fit #2")) == ([0, 1], [1])
    assert (values(run, "success"), metrics(run)["Fit"].n_missing) == ([0, 0, 1], 1)


def test_a_pydantic_evaluator_that_gave_text_for_one_case_leaves_it_missing(tmp_path):
    report = export_json("pydantic-evals/before.json")
    case = report["cases"][1]
    case["labels"]["EqualsExpected"] = case["assertions"].pop("EqualsExpected") | {"value": "n/a"}
    assert metrics(imported(tmp_path, report).runs[0])["EqualsExpected"].n_missing == 3
