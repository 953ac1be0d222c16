"""CPU time of one interval on a million cases, best of three: `python intervals.py`."""

import time
import timeit

import numpy as np

import sureval_stats as stats

CASES = 1_000_000


def main():
    rng = np.random.default_rng(0)
    scores = rng.beta(8, 2, CASES)
    new, old = (rng.random((2, CASES)) < scores).astype(float)
    groups, passed = np.arange(CASES) // 10, int(new.sum())

    def mean(values, bounds=(0, 1), **options):
        return stats.mean_interval(stats.Scores(values, bounds=bounds, **options))

    def stopped_early():
        design = stats.SpendingDesign(suite_size=CASES, threshold=0.8)
        return design.interval(new)

    jobs = {
        "Rate": lambda: stats.rate_interval(passed=passed, failed=CASES - passed),
        "Quantile": lambda: stats.quantile_interval(scores, 0.95),
        "Paired pass/fail": lambda: mean(new - old, (-1, 1)),
        "ROC AUC": lambda: stats.roc_auc_interval(new, scores),
        "Groups of 10": lambda: mean(new, groups=groups),
        "Continuous mean": lambda: mean(scores),
        "Early-stopped rate": stopped_early,
        "Cost per accepted": lambda: stats.cost_per_accepted_interval(scores, new, ceiling=1),
    }
    for name, job in jobs.items():
        best = min(timeit.repeat(job, timer=time.process_time, number=1, repeat=3))
        print(f"{name:20} {best * 1000:7.1f} ms")


if __name__ == "__main__":
    main()
