import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy import stats

from sureval_stats import (
    Scores,
    SpendingDesign,
    Stopping,
    look_schedule,
    mean_interval,
    mean_p_values,
    rate_interval,
)

ALPHA = 0.025 + 1e-12


def test_look_schedule():
    assert look_schedule(200) == (20, 25, 32, 40, 50, 63, 79, 99, 124, 155, 200)
    assert (look_schedule(22), look_schedule(23)) == ((22,), (20, 23))
    assert look_schedule(6, first_look=1) == (1, 2, 3, 4, 5, 6)


def test_reference_boundaries():
    design = SpendingDesign(200, 0.8)
    assert design.ones_needed == (21, 26, 32, 39, 48, 59, 72, 90, 111, 138, 173)
    assert design.zeros_needed == (11, 12, 14, 16, 19, 23, 27, 32, 38, 45, 53)


def chance_to_cross(looks, needed, rate):
    running, done, crossed = np.ones(1), 0, 0.0
    for look, count in zip(looks, needed, strict=True):
        running = np.convolve(running, stats.binom.pmf(range(look - done + 1), look - done, rate))
        crossed += running[count:].sum()
        running[count:], done = 0, look
    return crossed


@pytest.mark.parametrize("suite", [23, 200, 5000])
@pytest.mark.parametrize("threshold", [0, 0.01, 0.5, 0.8, 0.999, 1])
def test_boundaries_spend_at_most_alpha(suite, threshold):
    design = SpendingDesign(suite, threshold)
    assert chance_to_cross(design.looks, design.ones_needed, threshold) <= ALPHA
    assert chance_to_cross(design.looks, design.zeros_needed, 1 - threshold) <= ALPHA


def test_peeking_with_a_fixed_size_test_would_not():
    looks = look_schedule(200)
    wald = [int(0.8 * n + 1.96 * (0.16 * n) ** 0.5) + 1 for n in looks]
    assert chance_to_cross(looks, wald, 0.8) > 2 * ALPHA


def endings(design, cut_off):
    """Every way to end by `cut_off` cases: one such path, and how many orders end that way."""
    running = {0: ([], 1.0)}
    for done, look in zip((0, *design.looks), design.looks, strict=False):
        added, reached = look - done, {}
        for ones, (path, orders) in running.items():
            for new in range(added + 1):
                before = reached.get(ones + new, (None, 0))[1]
                ways = orders * stats.binom.pmf(new, added, 0.5) * 2**added
                reached[ones + new] = path + [1] * new + [0] * (added - new), before + ways
        running = {}
        for ones, (path, orders) in reached.items():
            if design.decide(path) or look == cut_off:
                yield path, orders
            else:
                running[ones] = path, orders
        if look == cut_off:
            return


@pytest.mark.parametrize("cut_off", [32, 79])
def test_interval_covers_every_rate_wherever_the_run_stops(cut_off):
    design, rates = SpendingDesign(79, 0.7), np.linspace(0.01, 0.99, 491)
    total, too_high, too_low = np.zeros((3, rates.size))
    for path, orders in endings(design, cut_off):
        chance = orders * rates ** sum(path) * (1 - rates) ** (len(path) - sum(path))
        found, verdict = design.interval(path), design.decide(path)
        assert (found.lower >= 0.7, found.upper < 0.7) == (verdict == "pass", verdict == "fail")
        total += chance
        too_high += chance * (found.lower > rates)
        too_low += chance * (found.upper < rates)
    assert total == pytest.approx(1)
    assert 0.02 < too_high.max() <= ALPHA and 0.02 < too_low.max() <= ALPHA


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 2**32), st.floats(0.3, 1), st.floats(0, 0.3))
def test_missing_cases_only_widen_the_interval_and_hold_back_verdicts(seed, rate, lost):
    rng, design = np.random.default_rng(seed), SpendingDesign(100, 0.7)
    complete = rng.random(100) < rate
    partial = np.where(rng.random(100) < lost, np.nan, complete)
    full, found = design.interval(complete), design.interval(partial)
    assert found.lower <= full.lower + 1e-9 and full.upper <= found.upper + 1e-9
    assert design.decide(partial) in (None, design.decide(complete))


def test_a_decided_rule_is_frozen():
    design, outcomes = SpendingDesign(200, 0.8), [1] * 32 + [0] * 168
    assert (design.decide(outcomes[:31]), design.decide(outcomes)) == (None, "pass")
    assert design.interval(outcomes) == design.interval(outcomes[:32])
    assert (design.interval(outcomes).n_observed, design.interval([1] * 19).lower) == (32, None)


def test_a_maximum_mirrors_a_minimum():
    outcomes = np.random.default_rng(0).random(200) < 0.6
    floor = SpendingDesign(200, 0.8)
    ceiling = SpendingDesign(200, 0.2, direction="max")
    assert floor.decide(outcomes) == ceiling.decide(~outcomes) == "fail"
    assert floor.interval(outcomes).upper == pytest.approx(1 - ceiling.interval(~outcomes).lower)


def test_without_an_interim_look_the_interval_is_clopper_pearson():
    found, fixed = SpendingDesign(21, 0.5).interval([1] * 17 + [0] * 4), rate_interval(17, 4)
    assert (found.lower, found.upper) == pytest.approx((fixed.lower, fixed.upper))


def test_wealth_follows_its_definition():
    values, null = np.array([2, 5, 5, 4, 5, 3] * 6), 3.0
    bets = np.geomspace(0.5 / np.sqrt(400), 0.95, 24)
    wealth = bets / bets.sum() @ np.prod(1 + np.outer(bets, (values - null) / (null - 1)), axis=1)
    scores, stopping = Scores(values, bounds=(1, 5)), Stopping(suite_size=400, finished=False)
    assert mean_p_values(scores, null=null, stopping=stopping).above == pytest.approx(2 / wealth)
    at_full_alpha = mean_p_values(scores, null=null, stopping=stopping, method="wealth_mixture@1")
    assert at_full_alpha.above == pytest.approx(1 / wealth)


def test_the_last_look_is_dirichlet_at_half_of_alpha():
    scores = Scores.from_pairs(30, 10, 160)
    found = mean_interval(scores, stopping=Stopping(suite_size=200, finished=True))
    assert found.lower == pytest.approx(mean_interval(scores, level=0.975).lower)
    assert found.method == "wealth_mixture@1"


def test_a_paired_run_at_the_null_rarely_decides_at_any_look():
    rng, looks = np.random.default_rng(4), look_schedule(200)
    ours, wald = [], []
    for _ in range(600):
        tallies = rng.multinomial(np.diff([0, *looks]), [0.15, 0.15, 0.7]).cumsum(axis=0)
        found = [
            mean_p_values(
                Scores.from_pairs(*counts),
                null=0,
                stopping=Stopping(suite_size=200, finished=counts.sum() == 200),
            )
            for counts in tallies
        ]
        ours.append(np.min([(p.above, p.below) for p in found], axis=0) <= ALPHA)
        wald.append(
            any(wins - losses > 1.96 * (wins + losses) ** 0.5 for wins, losses, _ in tallies)
        )
    assert np.mean(ours, axis=0).max() <= ALPHA < np.mean(wald)


def test_a_schedule_of_ones_own_may_repeat_a_look():
    design = SpendingDesign(90, 0.6, looks=[7, 30, 30, 90])
    assert 0.015 < chance_to_cross(design.looks, design.ones_needed, 0.6) <= ALPHA
    assert design.decide([1] * 30) == "pass" and design.interval([1] * 30).lower > 0.6
    with pytest.raises(ValueError, match="looks must rise"):
        SpendingDesign(90, 0.6, looks=[30, 7, 90])
