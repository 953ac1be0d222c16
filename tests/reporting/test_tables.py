import dataclasses
import io
import random

import pytest
from rich.console import Console
from rich.markup import render
from rich.text import Text

from support import generated_reports
from support.reports import case, column, crash, evaluator_failure, printed, report
from sureval_reporting import (
    ConfusionMatrix,
    EvaluationRenderer,
    EvaluationReportAdapter,
    LinePlot,
    PrecisionRecall,
    ReportCaseRenderer,
    ScalarResult,
    TableResult,
)


def test_the_summary_table():
    shown = report(
        case("greet", scores={"sim": 0.8}, assertions={"ok": True, "short": False}),
        case("extra", scores={"sim": 0.2}, assertions={"ok": True}, task_duration=0.05),
    )
    assert shown.render(80).splitlines() == [
        "             Evaluation Summary: v2              ",
        "┏━━━━━━━━━━┳━━━━━━━━━━━━┳━━━━━━━━━━━━┳━━━━━━━━━━┓",
        "┃ Case ID  ┃ Scores     ┃ Assertions ┃ Duration ┃",
        "┡━━━━━━━━━━╇━━━━━━━━━━━━╇━━━━━━━━━━━━╇━━━━━━━━━━┩",
        "│ greet    │ sim: 0.800 │ ✔✗         │  100.0ms │",
        "├──────────┼────────────┼────────────┼──────────┤",
        "│ extra    │ sim: 0.200 │ ✔          │   50.0ms │",
        "├──────────┼────────────┼────────────┼──────────┤",
        "│ Averages │ sim: 0.500 │ 66.7% ✔    │   75.0ms │",
        "└──────────┴────────────┴────────────┴──────────┘",
    ]
    assert str(shown) == shown.render()


def test_cells_with_everything_included():
    one = case(
        output="",
        scores={"s": (0.5, "so so")},
        labels={"tone": "cold"},
        assertions={"ok": (False, "why")},
        metrics={"tokens": 150},
        evaluator_failures=[evaluator_failure(), evaluator_failure("Mute", "")],
    )
    flags = ("input", "metadata", "expected_output", "output", "reasons", "total_duration")
    table = report(one).console_table(**{f"include_{flag}": True for flag in flags})
    assert [(each.header, column(table, each.header)) for each in table.columns] == [
        ("Case ID", ["a", "Averages"]),
        ("Inputs", ["q", ""]),
        ("Metadata", ["<missing>", ""]),
        ("Expected Output", ["<missing>", ""]),
        ("Outputs", ["-", ""]),
        ("Scores", ["s: 0.500\n  Reason: so so\n", "s: 0.500"]),
        ("Labels", ["tone: cold", "tone: {'cold': 1.0}"]),
        ("Metrics", ["tokens: 150", "tokens: 150.0"]),
        ("Assertions", ["ok: ✗\n  Reason: why\n\n", "0.0% ✔"]),
        ("Evaluator Failures", ["Judge: timeout\nMute", ""]),
        ("Durations", ["task: 100.0ms\ntotal: 200.0ms"] * 2),
    ]


def test_diff_rows_are_pairs_then_added_then_removed():
    old = report(case("z", assertions={"short": True}), case("gone"), name="v1")
    new = report(case("new"), case("z", assertions={"short": True, "ok": True}))
    table = new.console_table(old, include_removed_cases=True, include_averages=False)
    assert table.title == "Evaluation Diff: v1 → v2"
    assert column(table, "Case ID") == ["z", "+ Added Case\nnew", "- Removed Case\ngone"]
    assert column(table, "Assertions") == ["ok: - → ✔\nshort: ✔", "-", "-"]
    assert new.console_table(old, with_title=False).title == ""


def test_value_configuration():
    config = {
        "value_formatter": str.upper,
        "diff_checker": lambda old, new: len(old) != len(new),
        "diff_formatter": lambda old, new: f"{len(new) - len(old):+} [chars]",
    }
    old = report(case("a", output="x"), case("b", output="x"))
    new = report(case("a", output="xy"), case("b", output="y"))
    table = new.console_table(old, include_output=True, output_config=config)
    assert column(table, "Outputs") == ["X → XY (+1 [chars])", "X → Y", ""]


def test_printed_parts_and_their_order():
    curve = {"name": "c", "points": [{"x": 0, "y": 0, "threshold": 0, "precision": 1, "recall": 0}]}
    analyses = [
        ConfusionMatrix(class_labels=["a", "b"], matrix=[[1200, 0], [2, 3]]),
        ScalarResult(title="F1", value=0.5, unit="%"),
        PrecisionRecall(curves=[curve | {"auc": 0.5}]),
        LinePlot(title="ROC", x_label="x", y_label="y", curves=[curve]),
        TableResult(title="Extra", columns=["k", "v"], rows=[["[b]", None]]),
    ]
    new = report(
        case(),
        crash("b"),
        analyses=analyses,
        report_evaluator_failures=[evaluator_failure()],
        experiment_metadata={"model": "m2", "new": 1, "same": 0},
    )
    old = report(case(), name="v1", experiment_metadata={"model": "m1", "old": 1, "same": 0})
    text = new.render(80, old)
    parts = [
        *("╭─ Evaluation Diff: v1 → v2 ─╮", "model: m1 → m2", "+ new: 1", "- old: 1", "same: 0"),
        *("Averages", "Expected \\ Predicted", "│ 1200 │ 0 │", "F1: 0.5 %\n"),
        *("  c: 1 points, AUC=0.5000\n", "ROC\n  c: 1 points\n", "│ [b] │   │"),
        *("\n\nReport Evaluator Failures:\n  Judge: timeout\n", "Case Failures", "boom"),
    ]
    assert sorted(parts, key=text.index) == parts
    off = {"include_analyses": False, "include_errors": False, "include_evaluator_failures": False}
    assert not [part for part in parts[6:] if part in new.render(80, old, **off)]


def test_failures_table():
    table = report(crash(error_message="")).failures_table(include_input=True)
    assert {each.header: column(table, each.header) for each in table.columns} == {
        "Case ID": ["a"],
        "Inputs": ["q"],
        "Error Message": ["-"],
        "Error Stacktrace": ["trace"],
    }


def test_ascii_mode_changes_our_marks_only():
    old = report(case(assertions={"ok": True}, task_duration=1e-4), name="v1")
    new = report(case(assertions={"ok": False}, task_duration=2e-4))
    text = printed(new, baseline=old, encoding="ascii")
    assert all(part in text for part in ("v1 -> v2", "v -> x", "100us -> 200us (+100us / +100.0%)"))
    table = new.console_table(ascii_only=True, duration_config={"value_formatter": "{} µs"})
    assert column(table, "Duration")[0] == "0.0002 µs"


def required_fields(renderer, **values):
    names = [f.name for f in dataclasses.fields(renderer) if f.default is dataclasses.MISSING]
    return {name: True if name.startswith("include") else values.get(name, {}) for name in names}


def test_evaluation_renderer():
    renderer = EvaluationRenderer(**required_fields(EvaluationRenderer))
    new, old = report(case(scores={"s": 1})), report(case("gone", labels={"t": "x"}))
    assert column(renderer.build_table(new), "Durations")[0] == "task: 0.100\ntotal: 0.200"
    assert (renderer.include_scores(new), renderer.include_labels(new)) == (True, False)
    assert renderer.include_labels(new, old)
    assert not dataclasses.replace(renderer, include_removed_cases=False).include_labels(new, old)
    assert not renderer.include_metrics(new) and not renderer.include_assertions(new)
    assert not renderer.include_evaluator_failures_column(new)


def test_case_renderer_takes_any_cell_renderer():
    class Cell:
        def render_value(self, name, v):
            return f"[b]{name}={v}[/]"

        def render_diff(self, name, old, new):
            return f"{name}={old}>{new}"

    cells = {f"{kind}_renderer": Cell() for kind in ("input", "metadata", "output", "duration")}
    renderer = ReportCaseRenderer(
        **required_fields(ReportCaseRenderer, score_renderers={"s": Cell()}, **cells)
    )
    old, new = case(scores={"s": 1}), case(scores={"s": 2})
    row = renderer.build_row(new)
    assert len(row) == len(renderer.build_base_table("t").columns)
    assert (row[1], row[5]) == ("[b]None=q[/]", "[b]s=2[/]")
    assert renderer.build_diff_row(new, old)[5] == "s=1>2"
    averages = report(new).averages(), report(old).averages()
    assert render(renderer.build_aggregate_row(averages[0])[5]).plain == "s=2.0"
    assert renderer.build_diff_aggregate_row(*averages)[5] == "s=1.0>2.0"
    assert renderer.build_failure_row(crash())[-2:] == ["boom", "trace"]
    with pytest.raises(ValueError, match="equal names"):
        renderer.build_diff_row(new, case("other"))


def test_bad_options_are_refused():
    with pytest.raises(TypeError, match="include_inputs"):
        report().render(include_inputs=True)
    with pytest.raises(TypeError, match="include_errors"):
        report().console_table(include_errors=True)
    with pytest.raises(ValueError, match="max_rows"):
        report().render(max_rows=-1)
    with pytest.raises(ValueError, match="needs a baseline"):
        report().render(only_changed=True)


@pytest.mark.parametrize("seed", range(80))
def test_printing_draws_what_rich_draws_of_the_table(seed):
    rng = random.Random(seed)
    bare = {"analyses": [], "report_evaluator_failures": [], "experiment_metadata": None}
    new, old = (
        data and EvaluationReportAdapter.validate_python(data | bare)
        for data in generated_reports.report_and_baseline(rng)
    )
    options = {"include_input": True, "include_reasons": True, "max_rows": rng.choice([None, 2])}
    settings = {"width": rng.randint(14, 160), "color_system": rng.choice([None, "standard"])}
    fast, general = (Console(file=io.StringIO(), **settings) for _ in range(2))
    new.print(baseline=old, console=fast, **options)
    general.print(new.console_table(old, **options))

    def drawn(console):
        text = Text.from_ansi(console.file.getvalue())
        marks = [
            (c, str(s.style or "")) for s in text.render(console) for c in s.text if not c.isspace()
        ]
        return text.plain, marks

    assert drawn(fast) == drawn(general)
