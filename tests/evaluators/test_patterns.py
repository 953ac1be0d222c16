import re

import pytest

from sureval_core import evaluate
from sureval_core.evaluators import JsonSchema, Regex
from sureval_protocols import _patterns, sample_case

TEXTS = ["⚠️Warning", "नमस्ते", "x²", "a\x1cb", "ss", "ß", "a_b", "a{e}", "b", "[&]", "-", "aa\n"]


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "pattern",
    [
        *(r"\bWarning\b.*", r"^\w+$", r"\W+\B", r"a\s+b", r"^\S+$", r"[\W_]+", r"^[^\W\d]+$"),
        *(r"(?a)^\w+$", "(?i)^ß+$", "a{e}", "^a{,2}$", r"\\w+", r"\N{HYPHEN-MINUS}+"),
        *("[[:alpha:]]+", "[a&&b]+", "[+--]+", "[]&]+", r"[\b]*b", "(?x) a+ # [ \n \\b [_]*"),
    ],
)
def test_a_pattern_with_repeats_means_what_it_does_in_re(pattern):
    check = Regex(criterion="c", pattern=pattern)
    verdicts = [check.evaluate(sample_case(output=text)) for text in TEXTS]
    assert verdicts == [bool(re.search(pattern, text)) for text in TEXTS]


def test_a_search_that_backtracks_without_end_makes_its_case_missing(tmp_path, monkeypatch):
    monkeypatch.setenv("SUREVAL_HOME", str(tmp_path))
    monkeypatch.setattr(_patterns, "LIMIT_S", 0.2)
    pattern = "^(a|aa)+$"
    result = evaluate(
        system=lambda text: text,
        dataset=[{"id": "stuck", "input": "a" * 80 + "!"}, {"id": "fine", "input": "aaa"}],
        evaluators=[
            Regex(criterion="absent", pattern=pattern, pass_if="no_match"),
            JsonSchema(criterion="valid", schema={"pattern": pattern}),
        ],
    )
    assert [(m.estimate, m.n_missing) for m in result.metrics] == [(0, 1), (1, 1)]
    for judgment in result.cases()[0].judgments.values():
        assert "The pattern took over" in judgment.error.message
