"""Matches the runs of a report with those of its baseline."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from sureval_reporting._averages import completed
from sureval_reporting._cases import Run

_REPEAT = re.compile(r" \[(\d{1,9})/\d+\]\Z")


@dataclass(frozen=True)
class Pairing:
    """Every run of both reports, exactly once."""

    pairs: list[tuple[Run, Run]]  # old, new
    added: list[Run]
    removed: list[Run]


def pair_runs(old: Sequence[Run], new: Sequence[Run]) -> Pairing:
    """Pair by name, duplicates in order; then what is left by source case and repeat number."""
    partners: dict[int, int] = {}
    for keys in (_names, _repeats):
        taken = set(partners.values())
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for index, key in enumerate(keys(old)):
            if index not in taken:
                waiting[key].append(index)
        for index, key in enumerate(keys(new)):
            if index not in partners and waiting.get(key):
                partners[index] = waiting[key].popleft()
        if len(partners) == min(len(old), len(new)):
            break
    taken = set(partners.values())
    return Pairing(
        pairs=[(old[partners[index]], new[index]) for index in sorted(partners)],
        added=[run for index, run in enumerate(new) if index not in partners],
        removed=[run for index, run in enumerate(old) if index not in taken],
    )


def of_paired_cases(
    pairs: Sequence[tuple[Run, Run]], old: Sequence[Run], new: Sequence[Run]
) -> tuple[list[Run], list[Run]]:
    """On each side, all repeats of the cases that appear in `pairs`."""
    old_cases = {case_name(run) for run, _ in pairs}
    new_cases = {case_name(run) for _, run in pairs}
    return (
        [run for run in old if case_name(run) in old_cases],
        [run for run in new if case_name(run) in new_cases],
    )


def completed_on_both_sides(pairs: Sequence[tuple[Run, Run]]) -> list[tuple[Run, Run]]:
    return [pair for pair in pairs if len(completed(pair)) == 2]


def case_name(run: Run) -> str:
    return run.source_case_name or run.name


def natural_order(name: str) -> list[tuple[str, int, str]]:
    """A sort key that puts `c2` before `c10`."""
    parts = re.findall(r"([^0-9]*)0*([0-9]*)", name)
    return [(text, len(digits), digits) for text, digits in parts]


def _names(runs: Sequence[Run]) -> Sequence[Hashable]:
    return [run.name for run in runs]


def _repeats(runs: Sequence[Run]) -> Sequence[Hashable]:
    # The number in the name is preferred: a crashed repeat is out of order among the failures.
    seen: Counter[str] = Counter()
    keys = []
    for run in runs:
        case = case_name(run)
        seen[case] += 1
        numbered = _REPEAT.search(run.name) if run.source_case_name else None
        keys.append((case, int(numbered[1]) if numbered else seen[case]))
    return keys
