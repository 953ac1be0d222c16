"""promptfoo: the output of `eval -o`, as JSON or CSV."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

from sureval_core import fold_key, read_table
from sureval_protocols import ConfigError

from .._cells import text_of, value_of
from .._export import Export, declare_judges
from .._json import decode
from .._rows import UNNAMED_JUDGE, Row, Score, id_from, number_repeats

_OVERALL = ("success", "score")
_ERROR = 2
_MODEL_GRADED = (
    *("llm-rubric", "search-rubric", "model-graded-", "factuality", "g-eval", "answer-relevance"),
    *("context-", "conversation-relevance", "select-best", "classifier", "moderation"),
    *("trajectory:goal-success", "promptfoo:redteam"),
)
_BY_MODEL = ("similar", "pi")


class _Assertion(Struct):
    type: str = ""
    metric: str | None = None
    provider: Any = None


class _Grading(Struct, rename="camel"):
    passed: bool | None = field(default=None, name="pass")
    reason: Any = None
    assertion: _Assertion | None = None
    metadata: dict[str, Any] | None = None
    component_results: "list[_Grading] | None" = None


class _Test(Struct):
    description: str | None = None
    vars: dict[str, Any] | None = None
    metadata: dict[str, Any] | None = None
    options: dict[str, Any] | None = None


class _Tokens(Struct):
    prompt: float | None = None
    completion: float | None = None


class _Response(Struct, rename="camel"):
    output: Any = None
    error: Any = None
    cached: bool | None = None
    token_usage: _Tokens | None = None


class _Result(Struct, rename="camel"):
    success: bool
    score: float | None = None
    prompt_idx: int = 0
    failure_reason: int | None = None
    error: Any = None
    named_scores: dict[str, float | None] | None = None
    grading_result: _Grading | None = None
    test_case: _Test | None = None
    vars: dict[str, Any] | None = None
    response: _Response | None = None
    latency_ms: float | None = None
    cost: float | None = None


class _Prompt(Struct):
    label: str = ""
    provider: str = ""


class _Results(Struct):
    results: list[_Result]
    prompts: list[_Prompt] = []


class _Output(Struct):
    results: _Results


def recognises(export: Export) -> bool:
    return {"evalId", "results"} <= export.keys or {"status", "grader reason"} <= set(export.header)


def read(export: Export) -> Iterator[Row]:
    rows = list(_json_rows(export) if export.keys else _table_rows(export))
    # Tests may share a description, as when a variable holds a list.
    keys = [id_from({k: text_of(value) for k, value in row.input.items()}) for row in rows]
    shared = Counter(name for name, _ in {(r.case_id, k) for r, k in zip(rows, keys, strict=True)})
    for row, key in zip(rows, keys, strict=True):
        if not row.case_id or shared[row.case_id] > 1:
            row.case_id = f"{row.case_id} {key}".strip()
        row.expected = row.input.get("expected")
        row.lists_all_criteria = True
    return number_repeats(rows)


def _criterion(metric: str) -> str:
    return f"metric.{metric}" if metric in _OVERALL else metric


def _distinct(names: list[str]) -> list[str]:
    counts = Counter(names)
    return [name if counts[name] == 1 else f"{name} #{n}" for n, name in enumerate(names, 1)]


def _json_rows(export: Export) -> Iterator[Row]:
    found = export.json(_Output).results
    variants = dict(enumerate(_distinct([f"[{p.provider}] {p.label}" for p in found.prompts])))
    judges: defaultdict[str, set[str]] = defaultdict(set)
    for result in sorted(found.results, key=lambda result: result.prompt_idx):
        test, response = result.test_case or _Test(), result.response or _Response()
        tokens = response.token_usage or _Tokens()
        row = Row(
            (test.description or "").strip(),
            variant=variants.get(result.prompt_idx, f"prompt {result.prompt_idx + 1}"),
            input=test.vars or result.vars or {},
            output=response.output,
            metadata=test.metadata,
        )
        if not response.cached:
            row.measures = {"latency_ms": result.latency_ms, "cost_usd": result.cost}
            row.measures |= {"input_tokens": tokens.prompt, "output_tokens": tokens.completion}
        ungraded = result.error and not result.grading_result
        if result.failure_reason == _ERROR or response.error or ungraded:
            row.error = text_of(result.error or response.error) or "The provider failed."
        else:
            _grade(row, result, judges)
        yield row
    declare_judges(export, judges)


def _grade(row: Row, result: _Result, judges: defaultdict[str, set[str]]) -> None:
    grading = result.grading_result or _Grading()
    parts = grading.component_results or []
    default_grader = ((result.test_case or _Test()).options or {}).get("provider")
    by_metric: defaultdict[str | None, list[_Grading]] = defaultdict(list)
    named = result.named_scores or {}
    for part in parts:
        assertion = part.assertion or _Assertion()
        by_metric[assertion.metric].append(part)
        kind = assertion.type.removeprefix("not-")
        if kind.startswith(_MODEL_GRADED) or kind.partition(":")[0] in _BY_MODEL:
            grader = assertion.provider or default_grader
            grader = grader.get("id") if isinstance(grader, dict) else grader
            # A metric's name may be a template, which could stand for any of the row's.
            own = [assertion.metric] if assertion.metric in named else assertion.metric and named
            for name in (*_OVERALL, *map(_criterion, filter(None, own or ()))):
                judges[name].add(grader if isinstance(grader, str) else UNNAMED_JUDGE)
    row.scores = {
        "success": _unless_grader_failed(Score(result.success, text_of(grading.reason)), parts),
        "score": _unless_grader_failed(Score(result.score), parts),
    }
    for metric, value in named.items():
        own_parts = by_metric[metric]
        reason = "; ".join(text_of(part.reason) for part in own_parts if part.reason)
        passed = all(part.passed for part in own_parts) if own_parts else None
        score = Score(value, reason, passed)
        row.scores[_criterion(metric)] = _unless_grader_failed(score, own_parts)


def _unless_grader_failed(score: Score, parts: list[_Grading]) -> Score:
    broken = [part for part in parts if (part.metadata or {}).get("graderError")]
    return Score(None, text_of(broken[0].reason)) if broken else score


def _table_rows(export: Export) -> Iterator[Row]:
    table = read_table(export.path, known=export.known_headers)
    _, header = next(table, (0, list[str]()))
    folded = [fold_key(name) for name in header]
    # Each prompt and provider has a block of columns under the same headers.
    starts = [at for at in range(len(header)) if folded[at + 1 : at + 3] == ["status", "score"]]
    if not starts:
        raise ConfigError(f"{export.path}: has no Status and Score columns. Use promptfoo's JSON.")
    described = folded[0] == "description"
    variants = _distinct([header[start] for start in starts])
    blocks = list(zip(variants, starts, [*starts[1:], len(header)], strict=True))
    export.notes.append("promptfoo's CSV does not say which metrics a model graded: see --judge.")
    for line, cells in table:
        variables = {header[at]: cells[at] for at in range(described, starts[0]) if cells[at]}
        for variant, start, end in blocks:
            row = Row(cells[0].strip() if described else "", variant=variant, line=line)
            row.input, row.output = variables, cells[start]
            try:
                _grade_block(row, dict(zip(folded[start:end], cells[start:end], strict=True)))
            except ValueError as error:
                raise ConfigError(f"{export.path}:{line}: {str(error).rstrip('.')}.") from None
            yield row


def _grade_block(row: Row, cells: dict[str, str]) -> None:
    status = fold_key(cells["status"])
    if status in ("error", ""):
        row.error = row.output or "promptfoo reported an error, or no result."
        return
    if status not in ("pass", "fail"):
        raise ValueError(f"the Status is {cells['status']!r:.40}, not PASS, FAIL or ERROR")
    row.scores = {
        "success": Score(status == "pass", cells.get("grader reason")),
        "score": value_of(cells["score"]),
    }
    text = cells.get("named scores", "").strip() or "{}"
    named: dict[str, Any] = decode(text.encode(), dict[str, float | None], "Named Scores")
    row.scores |= {_criterion(metric): value for metric, value in named.items()}
