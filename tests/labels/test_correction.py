"""Blind samples, and the rates that they correct."""

import pytest
from scipy.stats import binom

import sureval
from support.labelling import (
    cases,
    floor,
    judge,
    judged,
    label,
    label_all,
    label_sample,
    passes_by_route,
    validate,
)
from sureval import ConfigError, ObservedCountRule, ReleasePolicy
from sureval_core._labels import _draws

DEFAULT_SEED = _draws.default_seed


def corrected(result, threshold=0.5):
    return result.decide(floor(threshold)).metrics[0]


def test_a_draw_repeats_and_a_larger_one_extends_it(monkeypatch):
    monkeypatch.setattr(_draws, "default_seed", DEFAULT_SEED)
    result = judged(good=100, crash=50)
    small = label_sample(result, 10, only=0)
    assert label_sample(result, 10, only=0) == small == label_sample(result, 30, only=0)[:10]
    assert label_sample(result, 10, seed=1, only=0) != label_sample(result, 10, seed=2, only=0)
    assert sorted(label_sample(result, 999, only=0)) == sorted(f"c{n}" for n in range(100))
    assert label_sample(judged(good=101, crash=50), 10, only=0) != small


def test_running_again_keeps_the_sample_and_offers_no_other(monkeypatch):
    monkeypatch.setattr(_draws, "default_seed", DEFAULT_SEED)
    rows = cases(good=150, slick=30, bad=15, odd=2, crash=3)
    first, second = judged(rows), judged(rows[::-1])
    drawn = label_sample(first, 60, only=20)
    assert label_sample(second, 60) == drawn
    assert label_sample(judged(rows), 90)[:60] == drawn
    again = judged(rows, policy=floor(0.4))
    assert (again.exit_code, again.metrics[0].ppi.n_labelled) == (0, 60)
    assert again.metrics[0].interval == corrected(first, 0.4).interval


def test_a_sample_drawn_with_a_seed_cannot_be_escaped_by_running_again():
    label_sample(judged(good=40, bad=20), 10, seed=5)
    again = judged(good=40, bad=20)
    label_sample(again, 10)
    assert corrected(again).ppi is None


def test_other_outputs_or_verdicts_do_not_inherit_a_sample():
    @sureval.evaluators.evaluator(criterion="right", judge=True, reads=["output"])
    def tuned(case):
        return case.output.startswith("good")

    label_sample(judged(good=40, slick=20), 30)
    assert corrected(judged(good=40, slick=20, by=tuned)).ppi is None
    assert corrected(judged(good=40, slick=20, options={"fresh": True})).ppi is None


def test_a_draw_ignores_the_judge_and_the_order_of_rows():
    rows = cases(good=30, bad=20, odd=10)
    drawn = label_sample(judged(rows), 30, only=0)
    assert drawn == label_sample(judged(rows[::-1]), 30, only=0)
    assert any(int(case[1:]) >= 50 for case in drawn)


def test_an_unfinished_run_cannot_be_sampled():
    with pytest.raises(sureval.BudgetReached):
        judged(good=50, options={"budget": {"model_calls": 20}})
    with pytest.raises(ConfigError, match="unfinished"):
        label_sample(sureval.load_run(), 5)


def test_labels_correct_a_generous_judge_and_decide_without_validation():
    result = judged(good=300, slick=150, bad=150)
    label(result, label_sample(result, 100)[0], by="ben", purpose="review")
    metric = corrected(result)
    assert metric.method == "ppi_blocked@1"
    assert metric.interval.lower < 0.5 < metric.interval.upper < 0.7
    assert (metric.ppi.judge_only.estimate, metric.ppi.n_review) == (0.75, 1)
    assert (metric.ppi.n_labelled, metric.ppi.weight, len(metric.ppi.label_ids)) == (100, 0.6, 100)
    assert result.decide(floor(0.3)).decisions[0].state == "PASS"
    assert result.decide(floor(0.7)).decisions[0].state == "FAIL"
    count = ReleasePolicy(rules=[ObservedCountRule(id="few", metric="right", max_failures=999)])
    assert result.decide(count).decisions[0].reasons == ("evaluator_not_validated",)


@pytest.mark.parametrize("validated_again", [False, True])
@pytest.mark.parametrize(("kind", "exit_code"), [("good", 0), ("slick", 3)])
def test_a_runs_own_labels_stop_a_judge_that_it_fooled(kind, exit_code, validated_again):
    rows = cases(good=100, bad=100)
    old = judged(rows)
    label_sample(old, 150)
    assert validate(old)
    new = sureval.evaluate(system=lambda text: f"{kind} {text}", dataset=rows, evaluators=[judge])
    label_sample(new, 20)
    assert not validated_again or validate(new)
    better = ReleasePolicy(rules=[sureval.SuperiorityRule(id="better", metric="right")])
    count = ReleasePolicy(rules=[ObservedCountRule(id="none", metric="right", max_failures=0)])
    assert sureval.compare(new, old, better).exit_code == new.decide(count).exit_code == exit_code


def test_only_the_first_draw_with_the_default_seed_corrects():
    chosen, plain, enlarged, late = (judged(good=40 + n, bad=20) for n in range(4))
    label_sample(chosen, 10, seed=5)
    label_sample(chosen, 10)
    label_sample(plain, 10, only=0)
    label_all(plain)
    label_sample(late, 10, only=0)
    label_sample(late, 30)
    assert corrected(chosen).ppi is corrected(plain).ppi is corrected(late).ppi is None
    label_sample(enlarged, 10)
    before = corrected(enlarged)
    label_sample(enlarged, 30)
    assert corrected(enlarged) == before


@pytest.mark.parametrize("extra", ["replicates", "group_id", "time_order"])
def test_dependent_cases_are_not_corrected(extra):
    rows = cases(good=20, bad=10)
    if extra == "replicates":
        result = judged(rows, options={"replicates": 2})
    else:
        result = judged([row | {extra: f"2026-01-{n // 2 + 1:02}"} for n, row in enumerate(rows)])
    label_sample(result, 10)
    assert corrected(result).ppi is None


def test_only_the_first_verdict_on_a_case_counts():
    result = judged(good=30, bad=30)
    label_sample(result, 20)
    before = corrected(result)
    sheet = sureval.select_outputs(result, "right", sample=20)
    for task in sheet.begin():
        sheet.record(task, True, by="ana")
        sheet.record(task, False, by="ben")
    assert corrected(result) == before


def test_a_pass_that_its_author_took_back_does_not_stand():
    result = judged(good=60)
    sheet = sureval.select_outputs(result, "right", sample=40)
    for passed, exit_code in ((True, 0), (False, 1), (True, 0)):
        for task in sheet.begin():
            sheet.record(task, passed, by="ana")
        assert result.decide(floor(0.5)).exit_code == exit_code


def test_unlabelled_unanswered_and_unjudged_cases_count_at_their_worst():
    whole, half, crashing, unjudged = (
        judged(good=200),
        judged(good=201),
        judged(good=200, crash=200),
        judged(good=100, odd=100),
    )
    label_sample(whole, 40)
    label_sample(half, 40, only=20)
    label_sample(crashing, 40)
    label_sample(unjudged, 40)
    assert corrected(whole).interval.lower > 0.8
    assert corrected(half).ppi.human_only.n_missing == 20
    for result in (half, crashing, unjudged):
        assert corrected(result).interval.lower < 0.5


def test_an_output_labelled_before_the_draw_is_not_missing():
    result = judged(good=20)
    label(result, label_sample(judged(good=20, options={"store": ""}), 20, only=0)[-1])
    label_sample(result, 20, only=19)
    assert corrected(result).ppi.n_labelled == 20


def test_the_weight_is_fixed_before_the_labels():
    first = judged(good=30, bad=30)
    label_sample(first, 40)
    validate(first)
    assert corrected(first).ppi.weight == 0.6
    second = judged(good=50, bad=30)
    label_sample(second, 20)
    assert corrected(second).ppi.weight == 1


def test_a_system_on_the_threshold_rarely_passes():
    """A short form of `benchmarks/labels.py errors`, so it allows for chance around 2.5%."""
    trials = 40
    wrong = passes_by_route(trials, rate=0.6, minimum=0.6, seed=5)
    assert max(wrong["corrected"], wrong["validated"]) <= binom.ppf(0.975, trials, 0.025)
    assert wrong["trusting"] > 0.25 * trials


def test_a_system_well_above_the_threshold_passes():
    right = passes_by_route(4, rate=0.7, minimum=0.05, seed=5)
    assert right["corrected"] == 4
    assert right["validated"] > 0
