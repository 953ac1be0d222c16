from xml.etree import ElementTree

from support.views import FLOOR, HOSTILE, Explained, case, rows
from sureval_core.evaluators import ExactMatch, TokenF1, evaluator
from sureval_reporting import EvaluationReportAdapter
from sureval_reporting.views import to_junit, to_report


def parsed(subject):
    return ElementTree.fromstring(to_junit(subject).encode())


def test_junit_has_one_failure_and_one_error(runner):
    root = parsed(runner.run([case(0), case(1, HOSTILE + "\0"), case(2, {"raise": "\x07"})], FLOOR))
    [failure], [error] = root.iter("failure"), root.iter("error")
    assert [root.get(count) for count in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert "output: " + HOSTILE.replace("\x1b", "\\x1b") + "\\x00" in failure.text
    assert error.get("message") == "RuntimeError: \\x07"


def test_junit_is_never_green_when_the_gate_blocks(runner):
    [failure] = parsed(runner.run(rows(3), FLOOR)).iter("failure")
    assert failure.get("message").startswith("Blocked: correct is 100.0%, but")
    assert not list(parsed(runner.run(rows(30), FLOOR)).iter("failure"))


def test_cases_that_early_stopping_spared_are_skipped(runner):
    result = runner.run(rows(500), FLOOR, policy={"early_stopping": True})
    early = result.run.early_stopping
    assert len(list(parsed(result).iter("skipped"))) == early.cases_not_needed > 0
    report = to_report(result)
    assert (len(report.cases), report.failures) == (early.cases_run, [])


def test_a_report_has_replicates_as_groups_and_errors_as_failures(runner):
    dataset = [case(0, ["yes", "no"]), case(1, ["yes", {"raise": "boom"}])]
    report = to_report(runner.run(dataset, replicates=2))
    assert [each.name for each in report.cases] == ["c0 [1/2]", "c0 [2/2]", "c1 [1/2]"]
    assert [(f.name, f.error_message) for f in report.failures] == [
        ("c1 [2/2]", "RuntimeError: boom")
    ]
    assert [(g.name, g.summary.assertions) for g in report.case_groups()] == [
        ("c0", 0.5),
        ("c1", 1),
    ]


def test_a_report_keeps_scores_reasons_and_evaluator_errors(runner):
    @evaluator(criterion="broken")
    def broken(case):
        raise KeyError("gone")

    evaluators = [Explained(criterion="correct"), TokenF1(criterion="overlap"), broken]
    report = to_report(runner.run(rows(1), evaluators=evaluators))
    [only] = report.cases
    assert only.assertions["correct"].reason == "because of yes"
    assert only.scores["overlap"].value == 1
    assert [(f.name, f.error_type) for f in only.evaluator_failures] == [("broken", "KeyError")]
    assert (
        EvaluationReportAdapter.validate_json(EvaluationReportAdapter.dump_json(report)) == report
    )


def test_a_report_carries_the_predictive_analyses(runner):
    dataset = [
        case(n, {"label": n > 3, "score": n / 10}, expected={"label": n > 5}) for n in range(10)
    ]
    evaluators = [ExactMatch(criterion="correct", field="label")]
    report = to_report(runner.run(dataset, evaluators=evaluators, predictive={}))
    assert report.analyses[0].matrix == [[4, 2], [0, 4]]
    assert {"scalar", "precision_recall", "line_plot"} <= {each.type for each in report.analyses}
