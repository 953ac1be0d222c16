import numpy as np
import pytest
from scipy import stats

from sureval_stats import (
    JudgeTable,
    Scores,
    judged_level,
    mean_interval,
    ppi_blocks,
    ppi_interval,
    ppi_weight,
    rate_interval,
    rogan_gladen_difference,
    rogan_gladen_rate,
)

GOOD = JudgeTable(tp=95, fn=5, fp=10, tn=90)
LEVEL = judged_level(0.95)


def worst_error(intervals, truth):
    return np.mean([(one.lower > truth, one.upper < truth) for one in intervals], axis=0).max()


def judged(rng, truth, sensitivity, specificity):
    return rng.random(truth.size) < np.where(truth, sensitivity, 1 - specificity)


def labelled_table(rng, good, bad, sensitivity, specificity):
    tp, tn = rng.binomial(good, sensitivity), rng.binomial(bad, specificity)
    return JudgeTable(tp=tp, fn=good - tp, fp=bad - tn, tn=tn)


def test_kappa():
    assert JudgeTable(tp=20, fn=5, fp=10, tn=15).kappa == pytest.approx((0.7 - 0.5) / (1 - 0.5))
    assert JudgeTable(tp=9, fn=0, fp=3, tn=0).kappa == 0
    assert JudgeTable(tp=9, fn=0, fp=0, tn=0).kappa is None


def test_weight():
    assert ppi_weight(GOOD) == pytest.approx(95 / 105 - 5 / 95)
    assert ppi_weight(None) == ppi_weight(JudgeTable(tp=9, fn=0, fp=3, tn=0)) == 0.6
    assert ppi_weight(JudgeTable(tp=1, fn=9, fp=9, tn=1)) == 0


@pytest.mark.parametrize(("n_cases", "width"), [(3, 1), (20, 6), (1000, 51)])
def test_blocks_are_disjoint_and_follow_the_seed(n_cases, width):
    blocks = ppi_blocks(n_cases, [2, 0, 1], seed=7)
    assert blocks.shape == (3, width) and blocks[:, 0].tolist() == [2, 0, 1]
    assert np.unique(blocks).size == blocks.size
    assert np.array_equal(blocks, ppi_blocks(n_cases, [2, 0, 1], seed=7))
    assert np.array_equal(blocks, ppi_blocks(n_cases, [2, 0, 1], seed=8)) == (width == 1)


@pytest.mark.parametrize(("n_cases", "weight"), [(50, 0.6), (500, 0)])
def test_ppi_without_the_judge_is_clopper_pearson(n_cases, weight):
    blocks = ppi_blocks(n_cases, range(50), seed=0)
    labels = [1] * 40 + [0] * 8 + [None] * 2
    found, alone = (
        ppi_interval([1] * n_cases, labels, blocks, weight=weight),
        rate_interval(40, 8, 2),
    )
    assert (found.estimate, found.lower, found.upper, found.n_missing) == pytest.approx(
        (alone.estimate, alone.lower, alone.upper, 2)
    )


@pytest.mark.parametrize("lost", [0, 0.05])
def test_ppi_covers_the_labelled_rate_behind_a_lenient_judge(lost):
    rng = np.random.default_rng(0)
    found, uncorrected = [], []
    for seed in range(300):
        unsampled = rng.binomial(600, lost)  # these would all have failed
        truth = rng.random(600 - unsampled) < 0.7
        judge = judged(rng, truth, 0.99, 0.6)
        blocks = ppi_blocks(truth.size, range(60), seed=seed)
        found.append(ppi_interval(judge, truth[:60], blocks, unsampled=unsampled))
        uncorrected.append(rate_interval(judge.sum(), (~judge).sum(), unsampled))
    assert (
        worst_error(found, 0.7 * (1 - lost)) <= 0.025 < worst_error(uncorrected, 0.7 * (1 - lost))
    )
    assert np.mean([one.estimate for one in found]) == pytest.approx(0.7, abs=0.01)


def test_a_good_judge_narrows_the_interval_and_missing_verdicts_widen_it():
    rng = np.random.default_rng(1)
    truth = rng.random(5000) < 0.7
    judge, labels = judged(rng, truth, 0.97, 0.97).astype(float), truth[:200]
    blocks = ppi_blocks(5000, range(200), seed=1)
    found, alone = ppi_interval(judge, labels, blocks), rate_interval(labels.sum(), (~labels).sum())
    assert found.upper - found.lower < 0.75 * (alone.upper - alone.lower)
    judge[::20] = np.nan
    partial = ppi_interval(judge, labels, blocks)
    assert partial.lower < found.lower and found.upper < partial.upper
    assert ppi_interval(judge, [None] * 200, blocks).lower is None


def test_rogan_gladen_takes_the_least_favourable_bounds():
    found = rogan_gladen_rate(rate_interval(600, 400, level=LEVEL), GOOD)
    third = 0.025 / 3
    rate, tpr, tnr = stats.beta.ppf([third, 1 - third, third], [600, 96, 90], [401, 5, 11])
    assert found.lower == pytest.approx((rate + tnr - 1) / (tpr + tnr - 1))
    assert found.estimate == pytest.approx((0.6 - 0.1) / 0.85)
    assert "judge_hit_rates_carry_over" in found.assumptions and found.level == 0.95


@pytest.mark.parametrize(
    ("truth", "sensitivity", "specificity", "labels"),
    [(0.65, 1, 38 / 70, 70), (0.9, 0.9, 0.9, 10), (0.3, 0.7, 0.95, 1000)],
)
def test_rogan_gladen_rate_covers_the_truth(truth, sensitivity, specificity, labels):
    rng = np.random.default_rng(2)
    passes = rng.binomial(1000, truth * sensitivity + (1 - truth) * (1 - specificity), 1000)
    raw = [rate_interval(count, 1000 - count, level=LEVEL) for count in passes]
    found = [
        rogan_gladen_rate(one, labelled_table(rng, labels, labels, sensitivity, specificity))
        for one in raw
    ]
    assert worst_error(found, truth) <= 0.025 < worst_error(raw, truth)


def test_rogan_gladen_difference_covers_a_regression_that_the_judge_understates():
    rng = np.random.default_rng(3)
    raw, found = [], []
    for _ in range(200):
        new, old = (
            Scores(judged(rng, rng.random(2000) < rate, 0.9, 0.7), bounds=(0, 1))
            for rate in (0.6, 0.8)
        )
        raw.append(mean_interval(new.minus(old), level=LEVEL))
        found.append(rogan_gladen_difference(raw[-1], labelled_table(rng, 100, 100, 0.9, 0.7)))
    assert worst_error(found, -0.2) <= 0.025 < worst_error(raw, -0.2)
    assert all(one.upper < 0 for one in found)


def test_few_labels_keep_the_sign_of_a_difference_but_not_its_size():
    gain = mean_interval(Scores.from_pairs(40, 5, 155), level=LEVEL)
    found = rogan_gladen_difference(gain, JudgeTable(tp=16, fn=1, fp=0, tn=3))
    assert found.lower > 0 and found.upper == 1


@pytest.mark.parametrize("counts", [(0, 0, 0, 0), (20, 0, 0, 0), (20, 0, 20, 0), (1, 99, 99, 1)])
def test_a_judge_no_better_than_chance_establishes_nothing(counts):
    table = JudgeTable(**dict(zip(("tp", "fn", "fp", "tn"), counts, strict=True)))
    seen = rate_interval(100, 0, level=LEVEL)
    rate, difference = rogan_gladen_rate(seen, table), rogan_gladen_difference(seen, table)
    assert (rate.estimate, rate.lower, rate.upper) == (None, 0, 1)
    assert (difference.estimate, difference.lower, difference.upper) == (None, -1, 1)
