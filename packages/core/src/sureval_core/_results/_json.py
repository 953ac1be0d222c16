"""A verdict as JSON, for programs that read the CLI's output or a run's events."""

from typing import Any, Literal

from sureval_protocols import Advice, Decision, MetricResult

from ._run import EvaluationResult

Freshness = Literal["current", "stale", "unknown"]


def verdict_json(result: EvaluationResult, evidence: Freshness) -> dict[str, Any] | None:
    gate = result.gate
    if gate is None:
        return None
    metrics = {(m.metric, m.scope): m for m in (*result.run.metrics, *result.run.slice_metrics)}
    advice = {(item.rule_id, item.scope): item for item in gate.advice}
    decisions = []
    for decision in gate.decisions:
        scope = decision.scope if decision.scope.startswith("slice/") else "global"
        hint = advice.get((decision.rule_id, decision.scope)) or advice.get(
            (decision.rule_id, scope)
        )
        decisions.append(_decision(decision, metrics.get((decision.metric, scope)), hint))
    head = gate.model_dump(mode="json", exclude={"decisions", "advice", "judge_bars"})
    return head | {"evidence": evidence, "decisions": decisions}


def _decision(
    decision: Decision, metric: MetricResult | None, advice: Advice | None
) -> dict[str, Any]:
    measured = metric.model_dump(mode="json") if metric else {}
    shown = measured.get("display", {})
    copied = ("observed_failures", "estimate", "interval", "confidence_level", "method")
    counts = {name: measured.get(f"n_{name}", 0) for name in ("observed", "eligible", "missing")}
    details = (decision.rule_description, shown.get("denominator"), decision.decided_display)
    return {
        **decision.model_dump(mode="json"),
        "words": decision.state.words,
        **{name: measured.get(name) for name in copied},
        "cases": counts | {"excluded": measured.get("n_total", 0) - counts["eligible"]},
        "estimate_display": shown.get("estimate"),
        "interval_display": shown.get("interval"),
        "details": [line for line in details if line],
        "advice": advice and advice.line,
        "more_cases": advice and advice.more_cases,
    }
