import numpy as np
import pytest

from support.observations import (
    SCORE,
    analyze,
    compare,
    floor,
    no_worse,
    observe,
    outcomes,
    verdict,
)

EVERY_LANGUAGE = "slice/metadata.lang=*"


def by_language(**cases):
    values = [value for each in cases.values() for value in each]
    return observe(values, slices={"lang": [name for name, each in cases.items() for _ in each]})


def by_value(records):
    return {r.scope.partition("=")[2]: r for r in records if r.scope != "global"}


def test_slices_that_differ_are_marked_and_small_ones_get_no_interval():
    seen = by_language(en=outcomes(90, 10), fr=outcomes(10, 30), de=outcomes(28, 12), it=[1] * 29)
    analysis = analyze(seen, floor(0.6))
    slices = by_value(analysis.slice_metrics)
    assert (slices["fr"].estimate, slices["fr"].support) == (0.25, 40)
    assert [slices[name].fdr_marked for name in ("fr", "de", "it")] == [True, False, None]
    assert (slices["it"].estimate, slices["it"].interval) == (1, None)
    assert all(metric.exploratory for metric in slices.values())
    assert analysis.gate


def test_a_case_without_a_value_is_in_no_slice():
    (only,) = analyze(observe([1, 0, 0], slices={"lang": ["en", None, None]})).slice_metrics
    assert (only.scope, only.n_total) == ("slice/metadata.lang=en", 1)


def test_a_star_decides_each_value_that_the_metric_applies_to():
    seen = by_language(
        en=outcomes(100), fr=outcomes(10, 30), it=outcomes(10), xx=outcomes(excluded=40)
    )
    analysis = analyze(seen, floor(0.5, scope=EVERY_LANGUAGE))
    states = {name: d.state for name, d in by_value(analysis.gate.decisions).items()}
    assert states == {"en": "PASS", "fr": "FAIL", "it": "INSUFFICIENT_EVIDENCE"}
    assert analysis.gate.advice[0].more_cases == 20
    assert not by_value(analysis.slice_metrics)["fr"].exploratory


@pytest.mark.parametrize("slices", [{}, {"lang": [None] * 50}])
def test_a_star_over_no_value_blocks(slices):
    analysis = analyze(
        observe([1] * 50, slices=slices), floor(0, scope=EVERY_LANGUAGE), block_on=[]
    )
    assert verdict(analysis)[1] == "no_observations"
    assert not analysis.gate


@pytest.mark.parametrize("fallen", [outcomes(7, 12), outcomes(7, crash=12)])
def test_a_slice_that_fell_is_named_though_the_whole_rose(fallen):
    old = by_language(en=outcomes(120, 80), de=outcomes(50, 10), fr=outcomes(19))
    new = by_language(en=outcomes(158, 42), de=outcomes(49, 11), fr=fallen)
    overall, *slices = compare(new, old).differences
    assert overall.estimate > 0.08
    assert [d.scope for d in slices if d.worse] == ["slice/metadata.lang=fr"]
    assert list(by_value(compare(new, old, slices=False).differences)) == ["fr"]


def test_a_language_dropped_from_the_suite_blocks_its_slice_rule():
    old = by_language(en=outcomes(200), fr=outcomes(40))
    found = compare(by_language(en=outcomes(200)), old, no_worse(0.1, scope=EVERY_LANGUAGE))
    assert by_value(found.gate.decisions)["fr"].reasons[0] == "no_observations"
    assert not found.gate


def test_without_slices_a_comparison_still_shows_those_with_rules():
    seen = by_language(en=outcomes(50), fr=outcomes(50))
    found = compare(seen, seen, no_worse(0.1, scope="slice/metadata.lang=fr"), slices=False)
    assert list(by_value(found.differences)) == ["fr"]


def test_exploratory_intervals_of_fine_scores_are_close_to_the_exact_ones():
    scores = np.random.default_rng(1).beta(80, 20, 3000)
    seen = observe(scores, slices={"lang": ["a", "b", "c"] * 1000}, **SCORE)
    exact = analyze(seen, floor(0.5, scope=EVERY_LANGUAGE)).slice_metrics
    for quick, slow in zip(analyze(seen).slice_metrics, exact, strict=True):
        width = slow.interval.upper - slow.interval.lower
        assert quick.estimate == slow.estimate
        assert quick.interval.lower == pytest.approx(slow.interval.lower, abs=0.1 * width)
        assert quick.interval.upper == pytest.approx(slow.interval.upper, abs=0.1 * width)


@pytest.mark.parametrize("grouped", [False, True])
def test_marks_on_scores_find_a_real_gap_and_seldom_noise(grouped):
    rng = np.random.default_rng(2)
    groups = np.arange(400) // (5 if grouped else 1)

    def marks(gap):
        scores = rng.choice([0.4, 0.9, 1], p=[0.1, 0.2, 0.7], size=400)[groups]
        scores[:100] -= gap
        keys = {"slices": {"lang": np.repeat(list("abcd"), 100).tolist()}}
        seen = observe(scores, groups=groups if grouped else None, **keys, **SCORE)
        return [metric.fdr_marked for metric in analyze(seen).slice_metrics]

    assert marks(0.35)[0]
    assert sum(any(marks(0)) for _ in range(40)) <= 4


def test_a_case_that_the_baseline_lacks_hides_no_slice_of_fine_scores():
    scores = np.linspace(0.5, 0.6, 200)
    old = by_language(fr=scores[:50], en=scores[50:])
    new = by_language(fr=scores[:50] / 5, en=[*scores[50:] ** 0.5, 0.7])
    for run in (new, old):
        run.criteria = observe(run.criteria["ok"].value, **SCORE).criteria
    slices = by_value(compare(new, old).differences)
    assert (slices["fr"].worse, slices["en"].better) == (True, True)


def test_ten_slices_on_their_margin_rarely_fail_as_a_family():
    rng, languages = np.random.default_rng(0), {"lang": [f"l{n % 10}" for n in range(1000)]}
    old, rule = observe([1] * 1000, slices=languages), no_worse(0.2, scope=EVERY_LANGUAGE)
    fails = np.zeros(2)
    for _ in range(25):
        new = observe(rng.random(1000) < 0.8, slices=languages)
        for place, families in enumerate([[], [{"id": "f", "rules": ["no_worse"]}]]):
            fails[place] += compare(new, old, rule, families=families).gate.exit_code == 1
    assert fails[1] <= 1 < fails[0]
