"""The `confidence` slice: cases by the band that their score falls in."""

from bisect import bisect_right
from itertools import pairwise

from sureval_protocols import Case, CaseReader, ConfigError, at_path

from ._values import as_number


def confidence(argument: str | None, score_field: str | None = "score") -> CaseReader:
    """`confidence:0.25,0.75` has the values `lt_0.25`, `lt_0.75` and `ge_0.75`."""
    try:
        edges = [float(edge) for edge in (argument or "").split(",")]
    except ValueError:
        edges = []
    if not edges or not all(low < high for low, high in pairwise([0, *edges, 1])):
        raise ConfigError(
            "The confidence slice takes ascending numbers between 0 and 1, "
            f"as in `confidence:0.25,0.75`, not {argument or ''!r}."
        )
    bands = [*(f"lt_{edge}" for edge in edges), f"ge_{edges[-1]}"]

    def read(case: Case) -> str | None:
        score = as_number(at_path(case.output, score_field))
        return None if score is None else bands[bisect_right(edges, score)]

    return CaseReader(read=read)
