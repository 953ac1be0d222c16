"""Crashes, duplicates and different sets of cases must not make a report look better."""

from support.reports import case, column, crash, evaluator_failure, report, styles


def ok(name, passed=True, **fields):
    return case(name, assertions={"ok": passed}, **fields)


def repeats(*verdicts):
    """Runs of the case `a`; `None` is a crash."""
    names = [f"a [{n}/{len(verdicts)}]" for n in range(1, len(verdicts) + 1)]
    return [
        crash(name, source_case_name="a")
        if passed is None
        else ok(name, passed, source_case_name="a")
        for name, passed in zip(names, verdicts, strict=True)
    ]


def test_duplicate_names_keep_every_row():
    table = report(ok("a", False), ok("a"), ok("a")).console_table(report(ok("a"), ok("a")))
    assert column(table, "Case ID") == ["a", "a", "+ Added Case\na", "Averages"]
    assert column(table, "Assertions") == ["✔ → ✗", "✔", "✔", "100.0% ✔ → 66.7% ✔"]


def test_crashes_count_as_not_passed_in_the_table_but_not_in_averages():
    shown = report(case("a", assertions={"x": True, "y": True}), crash("b"), crash("c"))
    table = shown.console_table()
    assert column(table, "Case ID")[-1] == "Averages\n1 of 3"
    assert column(table, "Assertions")[-1] == "33.3% ✔"
    assert shown.averages().assertions == 1.0


def test_a_case_whose_repeats_crash_still_counts_once():
    table = report(*repeats(True, None, None, None), crash("b"), ok("c")).console_table()
    assert column(table, "Assertions")[-1] == f"{(0.25 + 0 + 1) / 3:.1%} ✔"


def test_crashes_make_no_pass_rate_where_nothing_is_asserted():
    table = report(case(scores={"s": 1.0}), crash("b")).console_table()
    assert [each.header for each in table.columns] == ["Case ID", "Scores", "Duration"]


def test_a_crashed_case_keeps_its_row_in_a_diff():
    old = report(
        ok("a", scores={"s": 0.9}), ok("b", scores={"s": 0.1}), ok("c", False, scores={"s": 0.1})
    )
    new = report(ok("a", scores={"s": 0.9}), crash("b"), crash("c"))
    for removed in (False, True):
        table = new.console_table(old, include_removed_cases=removed)
        assert column(table, "Case ID") == [
            "a",
            "b\ncrashed",
            "c\ncrashed",
            "Averages\n3 of 3 → 1 of 3\nmeans of 1",
        ]
        assert column(table, "Assertions") == [
            "✔",
            "✔ → crashed",
            "✗ → crashed",
            "66.7% ✔ → 33.3% ✔",
        ]
        assert column(table, "Scores")[-1] == "s: 0.900"


def test_a_case_that_stops_crashing_is_not_added():
    table = report(ok("a"), crash("b"), crash("new")).console_table(report(crash("a"), crash("b")))
    names = ["a\ncrashed before", "b\ncrashed again", "+ Added Case\nnew\ncrashed"]
    assert column(table, "Case ID")[:3] == names
    assert column(table, "Assertions")[-1] == "0.0% ✔ → 50.0% ✔"


def test_when_everything_crashes_nothing_looks_faster():
    table = report(crash("a")).console_table(report(ok("a")))
    assert column(table, "Assertions")[-1] == "100.0% ✔ → 0.0% ✔"
    assert column(table, "Duration")[-1] == "100.0ms → <missing>"
    assert "green" not in styles(table, "Duration", -1)


def test_an_assertion_that_raised_is_not_passed():
    unchecked = case("b", evaluator_failures=[evaluator_failure("ok")])
    table = report(ok("a"), unchecked).console_table(include_evaluator_failures=False)
    assert column(table, "Case ID")[-1] == "Averages\n1 unscored"
    assert column(table, "Assertions")[-1] == "50.0% ✔"
    always_raising = report(unchecked).console_table(report(ok("b")))
    assert column(always_raising, "Assertions")[-1] == "100.0% ✔ → 0.0% ✔"


def test_averages_compare_the_paired_cases():
    hard, easy = case("hard", scores={"s": 0.5}), case("easy", scores={"s": 1.0})
    added = report(hard, easy).console_table(report(hard))
    removed = report(hard).console_table(report(hard, easy), include_removed_cases=True)
    for table in (added, removed):
        assert column(table, "Case ID")[-1] == "Averages\n1 paired"
        assert column(table, "Scores")[-1] == "s: 0.500"


def test_repeats_pair_when_their_count_changes():
    table = report(*repeats(None, True, False)).console_table(report(*repeats(False, True)))
    assert column(table, "Case ID")[:3] == ["a [1/3]\ncrashed", "a [2/3]", "+ Added Case\na [3/3]"]
    assert column(table, "Assertions") == ["✗ → crashed", "✔", "✗", "50.0% ✔ → 33.3% ✔"]


def test_repeats_pair_with_a_single_run():
    table = report(ok("a")).console_table(report(*repeats(False, True)))
    assert column(table, "Assertions") == ["✗ → ✔", "50.0% ✔ → 100.0% ✔"]
