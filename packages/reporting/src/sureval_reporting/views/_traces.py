"""What a case recorded on its way: a trajectory, ranked passages, a conversation."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import Struct

from sureval_protocols import CaseResult, DiagnosisReport, FailureLabel
from sureval_reporting._text import visible

from ._content import Content

_PLACES = {"top_k": "beyond top_k", "token_budget": "over the token budget"}


class Step(Struct, omit_defaults=True):
    """One line of a timeline. A tool call and its result are one."""

    index: int
    kind: str
    name: str = ""
    agent: str | None = None
    text: str | None = None
    result: str | None = None
    error: str | None = None
    latency_ms: float | None = None
    failed_checks: list[str] = []
    not_needed: bool = False


class Timeline(Struct):
    steps: list[Step]
    ending: str
    failed_checks: list[str]
    """Those that name no step."""


class Ranked(Struct, omit_defaults=True):
    rank: int | None
    """`None` for a relevant passage that was not retrieved."""
    name: str
    relevant: bool = False
    place: str = ""
    score: float | None = None
    text: str | None = None


class Turn(Struct):
    index: int
    asked: str | None
    answer: str | None


class Conversation(Struct):
    turns: list[Turn]
    declared_turns: int


def needless_steps(diagnoses: Iterable[DiagnosisReport]) -> dict[str, set[int]]:
    """By case, the steps that the newest replay of each showed to be unnecessary."""
    labels = {
        (case.scenario_id, case.step_index): case.label
        for diagnosis in diagnoses
        for case in diagnosis.cases
    }
    steps = defaultdict(set)
    for (case_id, index), label in labels.items():
        if label == FailureLabel.STEP_UNNECESSARY and index is not None:
            steps[case_id].add(index)
    return dict(steps)


def timeline_of(case: CaseResult, content: Content, needless: Iterable[int]) -> Timeline | None:
    trajectory = _last(case, "agent_trajectory/v1")
    if trajectory is None:
        return None
    steps, by_index = _steps(trajectory["steps"], content)
    for number in by_index.keys() & needless:
        by_index[number].not_needed = True
    unplaced: list[str] = []
    checks = [
        (check["name"], check.get("detail"), check.get("step_index"))
        for check in trajectory.get("constraints", ())
        if not check["passed"]
    ]
    calls = [step.index for step in steps if step.kind == "tool_call"]
    checks += [
        (criterion, None, index)
        for criterion, judgment in case.judgments.items()
        if judgment.outcome and judgment.outcome.passed is False
        for index in _blamed_steps(judgment.outcome.metadata, calls)
    ]
    for name, detail, index in checks:
        text = ": ".join(filter(None, (visible(name), content(detail))))
        (by_index[index].failed_checks if index in by_index else unplaced).append(text)
    cut = "; the recording stops before the agent did" if trajectory.get("truncated") else ""
    return Timeline(steps, trajectory.get("terminal_status", "unknown") + cut, unplaced)


def _blamed_steps(metadata: dict[str, Any], calls: list[int]) -> list[int]:
    """The steps that an agent evaluator's metadata points at."""
    place = metadata.get("first_divergence") if "called" in metadata else None
    blamed = calls[place : place + 1] if isinstance(place, int) else []
    for entries in metadata.values():
        if isinstance(entries, list):
            blamed += [e["step"] for e in entries if isinstance(e, dict) and "step" in e]
    return list(dict.fromkeys(index for index in blamed if isinstance(index, int)))


def _steps(recorded: list[dict[str, Any]], content: Content) -> tuple[list[Step], dict[int, Step]]:
    steps, by_index = [], {}
    # Transcripts reuse call ids, so a result belongs to the oldest such call still waiting.
    waiting: dict[tuple[str, str | None], deque[Step]] = defaultdict(deque)
    for raw in recorded:
        kind, key = raw["kind"], (raw.get("tool_name") or "", raw.get("call_id"))
        if kind == "tool_result" and waiting[key]:
            step = waiting[key].popleft()
        else:
            name = (
                raw.get("to_agent") or raw.get("tool_name") or raw.get("metadata", {}).get("role")
            )
            step = Step(raw["index"], kind, visible(str(name or "")))
            step.agent = raw.get("agent") and visible(raw["agent"])
            step.text = content(raw.get("arguments"))
            steps.append(step)
        if kind == "tool_call":
            waiting[key].append(step)
        step.result = content(raw.get("result"))
        if raw.get("error"):
            step.error = content(raw["error"]) or "error"
        step.latency_ms = raw.get("latency_ms") or step.latency_ms
        by_index[raw["index"]] = step
    return steps, by_index


def ranking_of(case: CaseResult, content: Content) -> list[Ranked] | None:
    retrieval = _last(case, "retrieval/v1")
    if retrieval is None:
        return None
    context = _last(case, "context/v1") or {}
    places = {_unit(item): _PLACES[item["reason"]] for item in context.get("dropped", ())}
    places |= {_unit(item): "in context" for item in context.get("items", ())}
    relevant = _relevant(case.scenario.expected)
    ranking, found = [], set()
    for rank, passage in enumerate(retrieval["candidates"], 1):
        unit = _unit(passage)
        matches = {unit, (unit[0], None)} & relevant.keys()
        found |= matches
        place, text = places.get(unit, ""), content(passage.get("text"))
        ranking.append(Ranked(rank, _name(unit), bool(matches), place, passage.get("score"), text))
    absent = [unit for unit in relevant if unit not in found]
    return ranking + [Ranked(None, _name(unit), True, "not retrieved") for unit in absent]


def conversation_of(case: CaseResult, content: Content) -> Conversation | None:
    conversation = _last(case, "conversation/v1")
    if conversation is None or not content.shown:
        return None
    turns = [
        Turn(turn["index"], content(turn.get("asked")), content(turn.get("answer")))
        for turn in conversation["turns"]
    ]
    return Conversation(turns, conversation["declared_turns"])


def _last(case: CaseResult, kind: str) -> dict[str, Any] | None:
    payloads = case.artifacts.get(kind)
    return payloads[-1] if payloads else None


def _relevant(expected: Any) -> dict[tuple[str, str | None], None]:
    entries = expected.get("relevant") if isinstance(expected, dict) else None
    return dict.fromkeys(
        _unit(entry)
        for entry in (entries if isinstance(entries, list) else ())
        if isinstance(entry, dict) and "doc_id" in entry and entry.get("grade") != 0
    )


def _unit(entry: Mapping[str, Any]) -> tuple[str, str | None]:
    chunk = entry.get("chunk_id")
    return str(entry["doc_id"]), None if chunk is None else str(chunk)


def _name(unit: tuple[str, str | None]) -> str:
    return visible("#".join(filter(None, unit)))
