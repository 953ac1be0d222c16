"""Text, numbers and formatters that must neither stop a table nor change what it says."""

import dataclasses
import io
import json
import math

import pytest
from hypothesis import given, settings, strategies as st
from rich.cells import cell_len
from rich.console import Console

from support.reports import case, column, crash, evaluator_failure, printed, report, styles
from sureval_reporting import (
    ConfusionMatrix,
    EvaluationReportAdapter,
    LinePlot,
    ScalarResult,
    TableResult,
)

ALL = {"include_output": True, "include_reasons": True, "include_error_stacktrace": True}
PLACES = 16


def everywhere(text):
    """A report that prints `text` in each of its PLACES, and again in the Averages row."""
    return report(
        case(
            text,
            output=text,
            scores={text: (0.5, text)},
            labels={"tone": text},
            assertions={text: True},
            evaluator_failures=[evaluator_failure("Judge", text)],
        ),
        crash(text, error_message=text, error_stacktrace=text),
        name=text,
        experiment_metadata={"note": text},
        report_evaluator_failures=[evaluator_failure("Judge", text)],
        analyses=[
            ScalarResult(title=text, value=1),
            TableResult(title="T", columns=[text], rows=[[text]]),
        ],
    )


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b[2J", r"\x1b[2J"),
        ("\x1b]0;title\x07", r"\x1b]0;title\x07"),
        ("a\x00\x9b\rb", r"a\x00\x9b\rb"),
        ("a\u202eb", r"a\u202eb"),
        ("a\ud800", r"a\ud800"),
    ],
    ids=ascii,
)
def test_control_characters_show_as_escapes(text, shown):
    output = printed(everywhere(text), width=300, **ALL)
    assert output.count(shown) >= PLACES
    assert output.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    "text",
    ["2001:db8:a:b:100:1", ":x:", "[/bold]", "[red]", r"\[x^2\]", "C:\\", "1<2 <b>x</b> [/INST]"],
)
def test_markup_and_emoji_codes_stay_text(text):
    assert printed(everywhere(text), width=300, **ALL).count(text) >= PLACES
    own_console = Console(file=io.StringIO(), width=300)
    own_console.print(report(case(output=text), name=text).console_table(include_output=True))
    assert own_console.file.getvalue().count(text) == 2


tricky = st.lists(st.sampled_from([*"[]\\:/ax#@= ", "red", ":x:", "[b]"]), min_size=1).map("".join)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(tricky, tricky, tricky)
def test_neighbouring_texts_never_form_markup(key, old, new):
    table = report(case(labels={key: new + "."})).console_table(
        report(case(labels={key: old})), label_configs={key: {"diff_checker": None}}
    )
    assert column(table, "Labels")[0] == f"{key}: {old} → {new}."


def test_windows_line_ends_are_line_ends():
    table = report(case(output="a\r\nb")).console_table(include_output=True)
    assert column(table, "Outputs")[0] == "a\nb"


@pytest.mark.parametrize("unit", ["[ms]", "[/s]"])
def test_number_formatter_output_is_not_markup(unit):
    config = {"m": {"value_formatter": "{:.1f} " + unit, "diff_formatter": "{:+.1f} " + unit}}
    text = report(case(metrics={"m": 2.0})).render(
        200, report(case(metrics={"m": 1.0})), metric_configs=config
    )
    assert f"m: 1.0 {unit} → 2.0 {unit} (+1.0 {unit})" in text


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_what_a_stream_cannot_encode_is_escaped_and_the_table_stays_straight(encoding):
    assert (
        printed(everywhere("日本"), encoding=encoding, width=300, **ALL).count(r"\u65e5\u672c")
        >= PLACES
    )
    for width in (20, 80):
        shown = report(case("a_very_long_case_name", output="日本", labels={"語": "x"}))
        text = printed(shown, encoding=encoding, width=width, include_output=True)
        assert len(set(map(cell_len, text.splitlines()))) == 1


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


@dataclasses.dataclass
class Holder:
    content: object


def circular():
    value = {}
    value["a"] = value["b"] = value
    return value


@pytest.mark.parametrize(
    ("output", "loaded"),
    [
        (b"a\xff", r"a\xff"),
        ({"\ud800": "\udfff"}, {r"\ud800": r"\udfff"}),
        ([math.nan, -math.inf], ["NaN", "-Infinity"]),
        ({(1, 2): {3}, None: 1}, {"1,2": [3], "None": 1}),
        (range(3), "range(0, 3)"),
        (Holder(range(3)), {"content": "range(0, 3)"}),
        (Holder(b"\xff"), r"Holder(content=b'\xff')"),
        (circular(), {"a": "...", "b": "..."}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_any_output_is_saved_and_loads(output, loaded):
    saved = EvaluationReportAdapter.dump_json(report(case(output=output)))
    assert EvaluationReportAdapter.validate_json(saved).cases[0].output == loaded


def test_deep_and_ill_formed_reports_load():
    awkward = everywhere("\ud800")
    awkward.cases[0].inputs = nested(500)
    loaded = EvaluationReportAdapter.validate_json(EvaluationReportAdapter.dump_json(awkward))
    assert loaded.name == loaded.cases[0].labels["tone"].value == r"\ud800"


def test_non_finite_numbers_survive_as_strict_json():
    curves = [{"name": "c", "points": [{"x": math.inf, "y": 0}]}]
    original = report(
        case(scores={"s": math.nan}, metrics={"m": -math.inf}, task_duration=math.inf),
        analyses=[LinePlot(title="t", x_label="x", y_label="y", curves=curves)],
    )
    saved = EvaluationReportAdapter.dump_json(original)
    json.loads(saved, parse_constant=pytest.fail)
    assert repr(EvaluationReportAdapter.validate_json(saved)) == repr(original)
    as_pydantic_evals_writes = saved.replace(b'"NaN"', b"null")
    assert repr(EvaluationReportAdapter.validate_json(as_pydantic_evals_writes)) == repr(original)


def test_non_finite_values_are_flagged_counted_and_left_out_of_means():
    shown = report(
        case(scores={"s": 0.5}), case("b", scores={"s": math.nan}, task_duration=math.inf)
    )
    assert shown.averages().scores == {"s": 0.5}
    assert shown.averages().non_finite == {"scores.s": 1, "durations.task": 1}
    table = shown.console_table()
    assert column(table, "Scores")[1:] == ["s: nan (not finite)", "s: 0.500\n(1 not finite)"]
    assert column(table, "Duration")[1:] == ["inf (not finite)", "100.0ms\n(1 not finite)"]
    for repeat in shown.cases:
        repeat.source_case_name = "a"
    assert shown.averages().non_finite["scores.s"] == 1


@pytest.mark.parametrize("value", [math.nan, math.inf])
def test_a_change_to_a_non_finite_value_is_a_warning(value):
    table = report(case(scores={"s": value})).console_table(report(case(scores={"s": 0.9})))
    assert column(table, "Scores")[0] == f"s: 0.900 → {value} (not finite)"
    assert set(styles(table, "Scores")) == {"bold", "yellow"}


def test_formatters_for_one_value_work_on_the_averages_row():
    def tokens(*counts):
        return report(
            *(case(str(n), labels={"t": "x"}, metrics={"m": c}) for n, c in enumerate(counts))
        )

    options = {
        "label_configs": {"t": {"value_formatter": str.upper}},
        "metric_configs": {"m": {"value_formatter": "{:d}", "diff_formatter": "{:+d}"}},
    }
    table = tokens(2, 4).console_table(tokens(1, 2), **options)
    assert column(table, "Labels")[-1] == "t: {'X': 1.0}"
    assert column(table, "Metrics") == ["m: 1 → 2 (+1)", "m: 2 → 4 (+2)", "m: 1.50 → 3 (+1.5)"]
    with pytest.raises(ValueError, match="format code"):
        tokens(1).render(metric_configs={"m": {"value_formatter": "{:q}"}})


def test_averages_of_repeats_keep_first_seen_order():
    names = list("zqamkbxc")
    shown = report(*(case(n, source_case_name=n, scores={n: 1}, labels={"t": n}) for n in names))
    assert list(shown.averages().scores) == list(shown.averages().labels["t"]) == names


def test_a_misshapen_confusion_matrix_is_reported():
    matrix = ConfusionMatrix(class_labels=["a", "b"], matrix=[[1, 2], [3]])
    text = report(case(), crash("b"), analyses=[matrix]).render(120)
    assert "expected 2 x 2 counts for the class labels, got row lengths [2, 1]" in text
    assert "Case Failures" in text


def test_render_is_plain_whatever_the_environment(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert "\x1b" not in everywhere("a").render()
