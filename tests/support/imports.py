"""Exports and tables to import."""

import json
import lzma
from pathlib import Path

import pytest

from sureval import import_scores

FIXTURES = Path(__file__).parents[1] / "fixtures" / "imports"


def export_bytes(name):
    path = FIXTURES / name
    return path.read_bytes() if path.exists() else lzma.decompress(Path(f"{path}.xz").read_bytes())


def export_json(name):
    return json.loads(export_bytes(name))


def export(name, folder):
    path = Path(folder, Path(name).name)
    path.write_bytes(export_bytes(name))
    return path


def imported(folder, *contents, suffix=".csv", **options):
    """Import fixtures' paths, or text, bytes and JSON values written to files `a`, `b`, ..."""
    paths = []
    for name, content in zip("abc", contents, strict=False):
        path = content if isinstance(content, Path) else Path(folder, name + suffix)
        if isinstance(content, dict):
            path, content = path.with_suffix(".json"), json.dumps(content)
        if not isinstance(content, Path):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        paths.append(path)
    return import_scores(*paths, store=Path(folder, "store.sqlite"), **options)


def metrics(run):
    return {metric.metric: metric for metric in run.metrics}


def values(run, criterion):
    """Every observed value, over all replicates."""
    judgments = (case.judgments.get(criterion) for case in run.iter_cases(every_replicate=True))
    outcomes = [each.outcome for each in judgments if each and each.outcome]
    return [each.score if each.passed is None else float(each.passed) for each in outcomes]


def check_against_the_tool(path, tool, expected, folder):
    """The counts and means of one export are those that its tool reported."""
    [run] = imported(folder, path, ranges={"tokens": (0, 99)} if "pydantic" in tool else {}).runs
    assert run.suite.scenario_count == expected["cases"]
    assert run.run.replicates == expected["repeats"]
    assert run.run.execution_errors == expected["errors"]
    [figures] = expected.get("variants", [expected])
    listed = figures["metrics"]
    by_name = listed if isinstance(listed, dict) else {each["name"]: each for each in listed}
    is_rounded = tool == "promptfoo" and path.suffix == ".csv"
    for name, theirs in by_name.items():
        ours = values(run, name)
        assert len(ours) == theirs.get("n", theirs.get("n_rows"))
        passes = theirs.get("passes", theirs.get("reported_passes"))
        if passes is not None and not (is_rounded and name == "length_ratio"):
            verdict = f"{name}.passed" if f"{name}.passed" in metrics(run) else name
            assert sum(values(run, verdict)) == passes
        reported = theirs.get("reported", {})
        means = theirs.get("mean"), theirs.get("reported_mean"), *map(reported.get, _MEANS)
        for mean in filter(None, means):
            if expected["repeats"] == 1:
                ours_mean = metrics(run)[name].estimate
            elif tool == "promptfoo":
                ours_mean = sum(ours) / len(ours)
            else:
                ours_mean = _mean_of_case_means(run, name)
            assert ours_mean == pytest.approx(mean, abs=0.005 if is_rounded else 1e-9)
    if "reported_passed" in expected:
        assert sum(values(run, "success")) == expected["reported_passed"]


_MEANS = ("accuracy", "mean")


def _mean_of_case_means(run, name):
    """The tools keep a case that lost a repeat. In sureval's own estimate it is missing."""
    rows = [[v for v in row if v == v] for row in run.columns.observations.criteria[name].value]
    means = [sum(row) / len(row) for row in rows if row]
    return sum(means) / len(means)
