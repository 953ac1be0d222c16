"""The options that go beyond the default table."""

import math

from support.reports import case, column, crash, report, styles
from sureval_reporting import ConfusionMatrix, ScalarResult, TableResult


def test_direction_picks_the_colour():
    old = report(case(scores={"latency": 1.0}, metrics={"accuracy": 0.5}))
    new = report(case(scores={"latency": 9.0}, metrics={"accuracy": 0.9}))
    table = new.console_table(
        old,
        score_configs={"latency": {"higher_is_better": False}},
        metric_configs={"accuracy": {"higher_is_better": True}},
    )
    assert (styles(table, "Scores"), styles(table, "Metrics")) == (
        ["bold", "red"],
        ["bold", "green"],
    )


def test_explain_colours_small_drops_and_guesses_no_direction():
    old = report(case(scores={"s": 0.95}, metrics={"m": 0.5}, assertions={"ok": True}))
    new = report(case(scores={"s": 0.91}, metrics={"m": 0.9}, assertions={"ok": False}))
    table = new.console_table(old, explain=True)
    assert (styles(table, "Scores")[-1], styles(table, "Metrics")[-1]) == ("red", "yellow")
    assert styles(table, "Assertions", -1)[0] == "red"
    assert column(table, "Case ID")[-1] == "Averages\n1 of 1"


def test_explain_rounds_no_failure_away():
    cases = [
        case(str(n), assertions={"ok": n > 0}, labels={"t": "xyy"[n % 3]}, scores={"p": 1e-300})
        for n in range(2500)
    ]
    table = report(*cases).console_table(explain=True, max_rows=0)
    assert column(table, "Assertions") == ["99.96% ✔"]
    assert column(table, "Labels") == ["t: x 33.4%, y 66.6%"]
    assert column(table, "Scores") == ["p: 1.00e-300"]


def test_diff_reasons_name_what_changed_and_why():
    old = report(
        case(scores={"s": (0.5, "vague")}, assertions={"a": (True, "fine"), "b": (True, "same")})
    )
    new = report(
        case(scores={"s": (0.8, "clear")}, assertions={"a": (False, "rude"), "b": (True, "same")})
    )
    table = new.console_table(old, include_diff_reasons=True)
    assert column(table, "Assertions")[0] == "a: ✔ → ✗\n  Reason: rude\n  Was: fine\nb: ✔"
    assert column(table, "Scores")[0].endswith("\n  Reason: clear\n  Was: vague")
    assert column(new.console_table(old, include_reasons=True), "Assertions")[0] == "✔✔ → ✗✔"


def test_explain_shows_changes_of_type_and_sorts_numbers_by_value():
    old = report(case("c10", output=1), case("c2", output=None))
    new = report(case("c10", output="1"), case("c2", output=""))
    table = new.console_table(old, include_output=True, include_averages=False, explain=True)
    assert column(table, "Case ID") == ["c2", "c10"]
    assert column(table, "Outputs") == ["None → ''", "1 → '1'"]


def test_explain_compares_analyses_with_the_baseline():
    def side(value):
        table = TableResult(title="Per class", columns=["a long header"], rows=[[value]])
        return report(case(), analyses=[ScalarResult(title="F1", value=value), table])

    text = side(0.7).render(80, side(0.5), explain=True)
    assert "F1: 0.5 → 0.7" in text
    assert text.index("(baseline)") < text.index("│ 0.5") < text.index("│ 0.7")


def test_explain_never_shortens_a_name():
    shown = report(case("checkout_refund_1", output="x" * 90), case("checkout_refund_2"))
    assert "…" in shown.render(30, include_output=True, include_durations=False)
    assert "…" not in shown.render(30, include_output=True, include_durations=False, explain=True)


def test_only_changed_ignores_noise_and_keeps_the_averages():
    old = report(*(case(name, assertions={"ok": True}, scores={"s": math.nan}) for name in "abcd"))
    new = report(
        case(
            "a", assertions={"ok": True}, scores={"s": math.nan}, task_duration=5, metrics={"m": 1}
        ),
        case("b", assertions={"ok": False}, scores={"s": math.nan}),
        case("c", assertions={"ok": True}, scores={"s": math.nan}, output="other"),
        crash("d"),
    )
    table = new.console_table(old, only_changed=True)
    assert column(table, "Case ID")[:-1] == ["b", "d\ncrashed"]
    assert column(table, "Assertions")[-1] == "100.0% ✔ → 50.0% ✔"
    assert table.caption == "Not shown: 2 unchanged"
    with_outputs = new.console_table(old, only_changed=True, include_output=True)
    assert column(with_outputs, "Case ID")[:-1] == ["b", "c", "d\ncrashed"]


def test_a_row_limit_keeps_failing_rows_and_counts_the_rest():
    def side(*failing):
        return report(*(case(name, assertions={"ok": name not in failing}) for name in "abcde"))

    table = side("d", "e").console_table(max_rows=3)
    assert column(table, "Case ID") == ["a", "d", "e", "Averages"]
    diff = side("d", "e").console_table(side("d"), max_rows=1)
    assert column(diff, "Case ID") == ["e", "Averages"]
    assert diff.caption == "Not shown: 4 over the row limit (1 failing)"
    text = report(crash("a"), crash("b")).render(80, max_rows=1)
    assert text.count("boom") == 1
    assert "1 over the" in text


def test_a_cell_limit_keeps_the_part_that_matters():
    long = "x" * 1_000_000
    options = {"include_output": True, "max_cell_length": 10}
    assert (
        column(report(case(output=long)).console_table(**options), "Outputs")[0]
        == "x" * 10 + "<999,990 more>"
    )
    diff = report(case(output=long + "new")).console_table(
        report(case(output=long + "old")), **options
    )
    assert column(diff, "Outputs")[0] == "<999,993 more>xxxxxxxold → <999,993 more>xxxxxxxnew"
    crashed = report(crash(error_stacktrace=long + "KeyError"))
    assert "more>xxKeyError" in crashed.render(120, include_error_stacktrace=True, **options)


def test_a_partial_duration_config_can_keep_its_units():
    def duration(config, **options):
        return column(report(case()).console_table(duration_config=config, **options), "Duration")[
            0
        ]

    assert duration({"diff_rtol": 0.5}) == "0.100"
    assert duration({"diff_rtol": 0.5, "unit": "seconds"}) == "100.0ms"
    assert duration({"diff_rtol": 0.5}, explain=True) == "100.0ms"


def test_a_matrix_too_wide_to_read_lists_its_commonest_confusions():
    matrix = [[int(row != col) for col in range(77)] for row in range(77)]
    matrix[40][3] = 12
    wide = ConfusionMatrix(class_labels=[f"class_{n}" for n in range(77)], matrix=matrix)
    text = report(analyses=[wide]).render(80)
    assert text.index("│ class_40 │ class_3   │    12 │") < text.index("class_0")
    assert "the 20 most frequent of 5852 confusions" in " ".join(text.split())
