import math

import pytest

import sureval_stats as s

UNIT = {"bounds": (0, 1)}
TABLE = s.JudgeTable(tp=9, fn=1, fp=1, tn=9)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: s.rate_interval(-1, 2), "passed must be a whole number"),
        (lambda: s.rate_interval(1, 2.5), "failed must be a whole number"),
        (lambda: s.rate_interval(1, 2, level=95), "level must be strictly between"),
        (lambda: s.rate_interval(1, 2, level=math.nan), "level must be strictly between"),
        (lambda: s.Scores([0.5, 1.2], **UNIT), "outside the bounds 0 to 1"),
        (lambda: s.Scores([math.inf], **UNIT), "must be finite"),
        (lambda: s.Scores([[0.5]], **UNIT), "one-dimensional"),
        (lambda: s.Scores([0.5], [0.4], **UNIT), "above its high"),
        (lambda: s.Scores([0.5], bounds=(0, math.inf)), "bounds must be two finite"),
        (lambda: s.Scores([0.5], counts=[0.5], **UNIT), "counts must hold whole"),
        (lambda: s.Scores([0.5], groups=[1, 2], **UNIT), "groups must have 1"),
        (lambda: s.Scores([1], **UNIT).minus(s.Scores([1, 0], **UNIT)), "cannot pair"),
        (lambda: s.Scores.from_rate(1, 2).minus(s.Scores.from_rate(2, 1)), "not counts"),
        (lambda: s.mean_interval(s.Scores.from_rate(2, 1).grouped([0, 0, 0], 2)), "has 3 cases"),
        (lambda: s.mean_interval(s.Scores([1], **UNIT), method="wald"), "method must be"),
        (lambda: s.mean_p_values(s.Scores([1], **UNIT), null=math.nan), "null must be"),
        (lambda: s.quantile_interval([1], 1), "q must be"),
        (lambda: s.SpendingDesign(0, 0.8), "suite_size must be"),
        (lambda: s.SpendingDesign(30, 80), "threshold must be"),
        (lambda: s.SpendingDesign(30, 0.8).decide([1] * 31), "31 outcomes"),
        (lambda: s.SpendingDesign(30, 0.8).decide([0.5]), "must hold 1, 0"),
        (lambda: s.pass_at_k([1], [1], k=3), "only 2 replicates"),
        (lambda: s.roc_auc_interval([1, 2], [0.1, 0.2]), "labels must hold"),
        (lambda: s.cost_per_accepted_interval([-1], [1]), "negative"),
        (lambda: s.cost_per_accepted_interval([1], [1], ceiling=0), "above 0"),
        (lambda: s.benjamini_yekutieli([math.nan]), "between 0 and 1"),
        (lambda: s.ppi_blocks(5, [1, 1], seed=0), "distinct indices"),
        (lambda: s.ppi_interval([1, 0], [1], [[0, 2]]), "below 2"),
        (lambda: s.rogan_gladen_rate(s.rate_interval(9, 1), TABLE), "needs level 0.98"),
        (lambda: s.cases_needed(s.Scores.from_rate(1, 1)), "give a minimum"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
