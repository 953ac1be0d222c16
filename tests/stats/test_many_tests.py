import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy import stats

from sureval_stats import benjamini_yekutieli, rate_slice_p_value

quick = settings(derandomize=True, deadline=None, max_examples=50)


@quick
@given(st.lists(st.floats(0.0001, 0.099), min_size=1, max_size=12))
def test_benjamini_yekutieli_matches_scipy(p_values):
    expected = np.atleast_1d(stats.false_discovery_control(p_values, method="by")) <= 0.1
    assert benjamini_yekutieli(p_values) == expected.tolist()


@quick
@given(*[st.integers(1, 40) | st.integers(1, 5000)] * 4)
def test_rate_slice_test_is_fishers(a, b, c, d):
    tails = [stats.fisher_exact([[a, b], [c, d]], side).pvalue for side in ("less", "greater")]
    assert rate_slice_p_value(a, b, c, d) == pytest.approx(min(1, 2 * min(tails)), abs=1e-12)


def test_nothing_stands_out_among_no_tests_or_in_an_empty_slice():
    assert benjamini_yekutieli([]) == []
    assert rate_slice_p_value(0, 0, 5, 5) == 1
