"""How many cases a verdict takes, against Oloproof's recorded figures for the same scenarios.

Run `python tests/benchmarks/cases_needed.py [--rows]`; it takes a few CPU minutes, and exits 1
if a target is missed or a wrong verdict is more likely than 2.5%.
"""

import json
import math
import sys
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from scipy import stats

from sureval_stats import (
    Scores,
    SpendingDesign,
    Stopping,
    look_schedule,
    mean_p_values,
    passes_needed,
    ppi_blocks,
    ppi_interval,
)

SCENARIOS = json.loads(
    (Path(__file__).parents[1] / "fixtures/statistics/scenarios.json").read_text()
)
ALPHA, POWER, DRAWS = 0.025, 0.8, 1000


def rounded(law, low, high, step):
    values = np.linspace(low, high, round((high - low) / step) + 1)
    chances = np.diff(np.r_[0, law.cdf(values[:-1] + step / 2), 1])
    return values, chances, (low, high)


def table(values, counts, bounds):
    return values, np.divide(counts, sum(counts)), bounds


# Each is (values, their probabilities, declared range).
DISTRIBUTIONS = {
    "score_beta_8_2": rounded(stats.beta(8, 2), 0, 1, 0.01),
    "score_uniform": rounded(stats.beta(1, 1), 0, 1, 0.01),
    "score_low_variance": rounded(stats.beta(180, 20), 0, 1, 0.01),
    "paired_score_sup": rounded(stats.norm(0.03, 0.15), -1, 1, 0.02),
    "paired_score_ni": rounded(stats.norm(0, 0.05), -1, 1, 0.02),
    "rating_1_5": table([1, 2, 3, 4, 5], [6, 10, 24, 70, 90], (1, 5)),
    "replicates_3": table([0, 1 / 3, 2 / 3, 1], [16, 10, 22, 152], (0, 1)),
    "paired_rating_sup": table([-2, -1, 0, 1, 2], [4, 26, 116, 46, 8], (-4, 4)),
}


def distribution(row):
    if "scores" in row:
        return DISTRIBUTIONS[row["scores"]]
    win, loss = row["p_win"], row["p_loss"]
    return [1, -1, 0], [win, loss, 1 - win - loss], (-1, 1)


def size_for_power(power, high):
    """A size at which the chance of PASS crosses 80%, by bisection to 1%."""
    low = high // 12
    if power(high) < POWER:
        raise SystemExit(f"No saving: the chance of PASS is under {POWER} at {high} cases")
    while high - low > max(1, 0.01 * low):
        middle = max(low + 1, math.isqrt(low * high))
        low, high = (low, middle) if power(middle) >= POWER else (middle, high)
    return high


def simulated_power(passes, draws=DRAWS):
    """The share of draws that pass, cut short once it is clearly on one side of 80%."""
    count = 0
    for done in range(1, draws + 1):
        count += passes()
        if done % 50 == 0 and abs(count / done - POWER) > 4 * 0.4 / math.sqrt(done):
            break
    return count / done


def one_rate(row):
    def power(n):
        return stats.binom.sf((passes_needed(n, row["minimum"]) or n + 1) - 1, n, row["rate"])

    return next(n for n in range(1, 10_000) if power(n) >= POWER)


def paired_power(row, n):
    """Exact: more losses never need fewer wins, so one walk finds every passing outcome."""
    win, loss, null = row["p_win"], row["p_loss"], row["null_difference"]
    counts = np.arange(int(stats.binom.isf(1e-9, n, max(win, loss))) + 1)
    fewest_wins, wins = [], 0
    for losses in counts:
        while wins <= min(counts[-1], n - losses):
            pairs = Scores.from_pairs(wins, losses, n - wins - losses)
            if mean_p_values(pairs, null=null).above <= ALPHA:
                break
            wins += 1
        fewest_wins.append(wins)
    passing = counts[:, None] >= np.array(fewest_wins)
    if row["rule"] == "equivalence":
        passing = passing & passing.T
    chance = stats.binom.pmf(counts, n, loss) * stats.binom.pmf(
        counts[:, None], n - counts, win / (1 - loss)
    )
    return chance[passing].sum()


def mean_power(row, n):
    values, chances, bounds = distribution(row)
    rng = np.random.default_rng([3, n])

    def passes():
        scores = Scores(values, counts=rng.multinomial(n, chances), bounds=bounds)
        return mean_p_values(scores, null=row["minimum"]).above <= ALPHA

    return simulated_power(passes)


def judged_run(row, labels):
    """A function that draws a judged run, labels a sample and returns the corrected interval."""
    rng = np.random.default_rng([6, labels])
    blocks = ppi_blocks(row["judged"], np.arange(labels), seed=labels)

    def draw():
        truth = rng.random(row["judged"]) < row["true_rate"]
        judge = rng.random(truth.size) < np.where(truth, row["sensitivity"], 1 - row["specificity"])
        return ppi_interval(judge, truth[:labels], blocks)

    return draw


def judge_power(row, labels):
    draw = judged_run(row, labels)
    return simulated_power(lambda: draw().lower >= row["minimum"], DRAWS // 2)


def judge_errors(row):
    draw = judged_run(row, 200)
    found = [draw() for _ in range(DRAWS)]
    truth = row["true_rate"]
    return np.mean([(one.lower >= truth, one.upper < truth) for one in found], axis=0)


def stop_on_rate(row):
    """Exact: (mean cases run, chance of PASS, chance of FAIL)."""
    design = SpendingDesign(row["suite"], row["minimum"])
    running, done, cases, passed, failed = np.ones(1), 0, 0.0, 0.0, 0.0
    for look, ones, zeros in zip(
        design.looks, design.ones_needed, design.zeros_needed, strict=True
    ):
        added, done = look - done, look
        cases += added * running.sum()
        running = np.convolve(running, stats.binom.pmf(np.arange(added + 1), added, row["rate"]))
        passes, fails = np.arange(look + 1) >= ones, look - np.arange(look + 1) >= zeros
        passed += running[passes].sum()
        failed += running[fails].sum()
        running[passes | fails] = 0
    return cases, passed, failed


def stop_on_mean(row):
    """Simulated: (mean cases run, chance of PASS, chance of FAIL)."""
    values, chances, bounds = distribution(row)
    suite = row["suite"]
    looks, rng = look_schedule(suite), np.random.default_rng([4, suite])

    def run():
        tallies = rng.multinomial(np.diff([0, *looks]), chances).cumsum(axis=0)
        for look, counts in zip(looks, tallies, strict=True):
            p = mean_p_values(
                Scores(values, counts=counts, bounds=bounds),
                null=row["threshold"],
                stopping=Stopping(suite_size=suite, finished=look == suite),
            )
            if min(p.above, p.below) <= ALPHA:
                break
        return look, p.above <= ALPHA, p.below <= ALPHA

    return np.mean([run() for _ in range(DRAWS)], axis=0)


def searched(power):
    return lambda row: size_for_power(partial(power, row), row["peer"])


def mean_cases(stop):
    return lambda row: stop(row)[0]


def main():
    rate, general = SCENARIOS["early_stopping_one_rate"], SCENARIOS["early_stopping_general"]
    clear = [row for row in rate if row["rate"] != row["minimum"]]
    large, small = (
        [row for row in general if row["suite"] == suite and not row["at_null"]]
        for suite in (1000, 200)
    )
    reached = [row for row in SCENARIOS["judge"] if row["peer"]]
    savings = [
        ("Early stop, one rate, clear result", 5, clear, mean_cases(stop_on_rate)),
        ("Early stop, paired or scores, suite of 1,000", 3.5, large, mean_cases(stop_on_mean)),
        ("Early stop, paired or scores, suite of 200", 1, small, mean_cases(stop_on_mean)),
        ("Paired pass/fail, fixed size", 1.7, SCENARIOS["paired_binary"], searched(paired_power)),
        ("Bounded means, fixed size", 1.5, SCENARIOS["bounded_mean"], searched(mean_power)),
        ("Labels to correct a judge", 3, reached, searched(judge_power)),
        ("One rate, fixed size", 1, SCENARIOS["one_rate"], one_rate),
    ]
    met = []
    print("| Problem | Scenarios | Oloproof ÷ sureval | Range | Target |\n|---|---|---|---|---|")
    for name, target, rows, cases in savings:
        ours = [cases(row) for row in rows]
        ratios = [row["peer"] / own for row, own in zip(rows, ours, strict=True)]
        saving, spread = geometric_mean(ratios), f"{min(ratios):.1f}–{max(ratios):.1f}"
        met.append(saving >= target)
        print(f"| {name} | {len(rows)} | {saving:.2f} | {spread} | {target} |", flush=True)
        if "--rows" in sys.argv:
            for row, own in zip(rows, ours, strict=True):
                print(f"    {own:7.1f} {row}")

    errors = {
        "Early stop, one rate": (stop_on_rate(row)[1:] for row in rate if row not in clear),
        "Early stop, paired": (stop_on_mean(row)[1:] for row in general if row["at_null"]),
        "Corrected judge, 200 labels": map(judge_errors, SCENARIOS["judge"]),
    }
    print("\n| Truth on the threshold | Worst wrong PASS | Worst wrong FAIL |\n|---|---|---|")
    for name, rates in errors.items():
        wrong_pass, wrong_fail = np.max(list(rates), axis=0)
        met.append(max(wrong_pass, wrong_fail) <= ALPHA)
        print(f"| {name} | {wrong_pass:.2%} | {wrong_fail:.2%} |", flush=True)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
