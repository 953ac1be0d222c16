import dataclasses
import json
import subprocess
import sys

import pytest
from pydantic import BaseModel, TypeAdapter

from support.reports import FIXTURES, case, crash, evaluator_failure, report, results
from sureval_reporting import (
    EvaluationReport,
    EvaluationReportAdapter,
    EvaluationResult,
    EvaluatorSpec,
    ReportCaseAdapter,
    ReportCaseAggregate,
    ReportCaseFailureAdapter,
)


@pytest.mark.parametrize(
    ("short", "args", "kwargs"),
    [("X", (), {}), ({"X": 3}, (3,), {}), ({"X": {"a": 1}}, (), {"a": 1})],
)
def test_evaluator_spec_short_forms(short, args, kwargs):
    spec = EvaluatorSpec.model_validate(short)
    assert (spec.name, spec.args, spec.kwargs) == ("X", args, kwargs)
    assert EvaluatorSpec.model_validate_json(spec.model_dump_json()) == spec


def test_a_bool_downcasts_only_to_bool():
    source = EvaluatorSpec(name="X", arguments=None)
    verdict = EvaluationResult[bool](name="ok", value=True, reason=None, source=source)
    assert verdict.downcast(bool) is verdict
    assert verdict.downcast(int, float) is None
    score = dataclasses.replace(verdict, value=1)
    assert (score.downcast(int, float), score.downcast(bool)) == (score, None)


def test_average_takes_each_name_over_the_cases_that_have_it():
    average = report(
        case(
            scores={"s": 1}, labels={"t": "x"}, assertions={"a": True, "b": True}, metrics={"m": 3}
        ),
        case(scores={"s": 0, "r": 0.5}, labels={"t": "y"}, assertions={"a": False}),
        case(),
    ).averages()
    assert average.scores == {"s": 0.5, "r": 0.5}
    assert average.labels == {"t": {"x": 0.5, "y": 0.5}}
    assert repr(average.metrics) == "{'m': 3.0}"
    assert average.assertions == 2 / 3


def test_nothing_to_average():
    assert report(crash()).averages() is None
    assert ReportCaseAggregate.average([]).model_dump() == {
        "name": "Averages",
        "scores": {},
        "labels": {},
        "metrics": {},
        "assertions": None,
        "task_duration": 0.0,
        "total_duration": 0.0,
    }


def test_repeats_are_grouped_and_each_case_counts_once():
    repeated = report(
        *[
            case(f"A [{n}/3]", source_case_name="A", scores={"s": 1.0}, labels={"t": "x"})
            for n in "123"
        ],
        case("B", scores={"s": 0.0}, labels={"t": "y"}),
        crash("C [1/1]", source_case_name="C", inputs="from the crash"),
    )
    groups = repeated.case_groups()
    assert [(g.name, len(g.runs), len(g.failures)) for g in groups] == [
        ("A", 3, 0),
        ("B", 1, 0),
        ("C", 0, 1),
    ]
    assert groups[2].inputs == "from the crash"
    assert repeated.averages().scores == {"s": 0.5}
    assert repeated.averages().labels == {"t": {"x": 0.5, "y": 0.5}}
    assert report(case()).case_groups() is None


@pytest.mark.parametrize(("name", "rate"), [("before", 21 / 38), ("after", 27 / 37)])
def test_a_report_of_pydantic_evals_loads_and_saves_unchanged(name, rate):
    saved = (FIXTURES / f"{name}.json").read_bytes()
    loaded = EvaluationReportAdapter.validate_json(saved)
    assert loaded.averages().assertions == rate
    assert json.dumps(json.loads(EvaluationReportAdapter.dump_json(loaded))) == json.dumps(
        json.loads(saved)
    )


def test_parts_round_trip_and_ints_stay_ints():
    one = case(scores={"stars": 4, "sim": 4.0}, evaluator_failures=[evaluator_failure()])
    assert repr(ReportCaseAdapter.validate_json(ReportCaseAdapter.dump_json(one))) == repr(one)
    saved = ReportCaseFailureAdapter.dump_python(crash()) | {"unknown": 1}
    assert ReportCaseFailureAdapter.validate_python(saved) == crash()


def test_typed_payloads_round_trip():
    class Question(BaseModel):
        text: str

    adapter = TypeAdapter(EvaluationReport[Question, str, None])
    typed = report(case(inputs=Question(text="why")))
    assert adapter.validate_json(adapter.dump_json(typed)) == typed


def test_assert_passed_lists_every_unmet_criterion():
    failing = report(
        case(
            "greet",
            assertions={"ok": True, "short": (False, "why")},
            evaluator_failures=[evaluator_failure()],
        ),
        crash(),
        report_evaluator_failures=[evaluator_failure(), evaluator_failure()],
    )
    with pytest.raises(AssertionError) as raised:
        failing.assert_passed()
    assert str(raised.value).splitlines() == [
        "Evaluation 'v2' failed its pass criteria:",
        "",
        "- 1 task failure",
        "- 1/2 assertions passed, below the required pass rate of 1.0",
        "- 1 failed assertion",
        "- 1 evaluator failure",
        "- 2 report evaluator failures",
        "",
        "Failed assertions:",
        "- greet: short - why",
    ]
    failing.assert_passed(
        min_assertion_pass_rate=0.5,
        fail_on_task_failures=False,
        fail_on_evaluator_failures=False,
        fail_on_report_evaluator_failures=False,
    )


def test_assert_passed_edges():
    with pytest.raises(AssertionError, match="no assertions were produced"):
        report(case()).assert_passed()
    report(case()).assert_passed(require_assertions=False)
    many = report(case())
    many.cases[0].assertions = results({f"n{n}": (False, "why") for n in range(12)})
    with pytest.raises(AssertionError, match=r"- a: n9\n- \.\.\. 2 more$"):
        many.assert_passed(include_reasons=False)
    many.assert_passed(min_assertion_pass_rate=None)
    for rate in (1.5, float("nan")):
        with pytest.raises(ValueError, match="between 0 and 1"):
            many.assert_passed(min_assertion_pass_rate=rate)


def test_the_package_stands_alone_and_imports_late():
    program = f"""
import sys, sureval_reporting
assert "pydantic" not in sys.modules
load = sureval_reporting.EvaluationReportAdapter.validate_json
report = load(open({str(FIXTURES / "after.json")!r}, "rb").read())
assert "rich" not in sys.modules
assert "ticket-001" in report.render(200, report)
assert not {{"numpy", "scipy", "sureval_core"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
