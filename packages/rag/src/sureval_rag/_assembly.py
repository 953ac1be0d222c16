"""From ranked candidates to the context that the generator is given."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from numbers import Integral
from typing import Any, NamedTuple

from sureval_protocols import ContractError, Passage

from ._payloads import Payload, decode, encode


class Assembled(NamedTuple):
    passages: bytes
    """What `generate` is given, as JSON."""
    context: bytes
    """The `context/v1` artifact."""


def passages_of(data: bytes) -> list[Passage]:
    """New copies, which the user's code may change."""
    return list(map(Passage.model_validate, decode(data)))


async def count_tokens(count: Callable[[Passage], Any], passages: bytes) -> list[int]:
    """A coroutine, so that counting costs no trip to a thread."""
    counts = list(map(count, passages_of(passages)))
    for found in counts:
        if isinstance(found, bool) or not isinstance(found, Integral) or int(found) < 0:
            raise ContractError(
                f"`count_tokens` must return a whole number of at least 0, not {found!r:.60}."
            )
    return list(map(int, counts))


def assemble(
    candidates: list[Payload],
    top_k: int,
    tokens: Sequence[int] = (),
    token_budget: int | None = None,
    source: str = "retrieval",
) -> Assembled:
    """Take the first `top_k`, then drop from the end until their `tokens` fit the budget."""
    kept = top_k if token_budget is None else sum(n <= token_budget for n in accumulate(tokens))
    items = [
        {
            "doc_id": passage["doc_id"],
            "chunk_id": passage["chunk_id"],
            "position": index + 1,
            "tokens": tokens[index] if index < len(tokens) else None,
            "text": passage["text"] if index < kept else None,
        }
        for index, passage in enumerate(candidates)
    ]
    for index in range(kept, len(items)):
        items[index]["reason"] = "token_budget" if index < top_k else "top_k"
    context = {
        "items": items[:kept],
        "dropped": items[kept:],
        "token_budget": token_budget,
        "source": source,
    }
    return Assembled(encode(candidates[:kept]), encode(context))
