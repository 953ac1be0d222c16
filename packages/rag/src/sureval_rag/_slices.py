"""The slices of a RAG run. Each function is an entry point of its name."""

from sureval_protocols import Case, CaseReader, ConfigError, Unscored, single_artifact

from ._payloads import CONTEXT, RETRIEVAL, Payload
from ._relevance import first_match, relevant_entries


def relevant_position(argument: str | None) -> CaseReader:
    _refuse("relevant_position", argument)
    return CaseReader(read=_relevant_position, needs=(RETRIEVAL, CONTEXT))


def context_truncated(argument: str | None) -> CaseReader:
    _refuse("context_truncated", argument)
    return CaseReader(read=_context_truncated, needs=(CONTEXT,))


def _refuse(name: str, argument: str | None) -> None:
    if argument is not None:
        raise ConfigError(f"`{name}:{argument}` takes nothing after the colon. Write `{name}`.")


def _relevant_position(case: Case) -> str | None:
    retrieval, context = single_artifact(case, "retrieval"), single_artifact(case, "context")
    entries = relevant_entries(case.scenario)
    if isinstance(retrieval, Unscored) or isinstance(context, Unscored) or not entries:
        return None
    position, is_ambiguous = first_match(retrieval["candidates"], entries)
    if position is None:
        return None if is_ambiguous else "not_retrieved"
    taken = context["items"] + _over_budget(context)
    return "top_k" if first_match(taken, entries).position else "beyond_top_k"


def _context_truncated(case: Case) -> str | None:
    context = single_artifact(case, "context")
    if isinstance(context, Unscored):
        return None
    return "true" if _over_budget(context) else "false"


def _over_budget(context: Payload) -> list[Payload]:
    return [item for item in context["dropped"] if item["reason"] == "token_budget"]
