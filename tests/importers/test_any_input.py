"""Generated and mutated files either import or are refused with a `ConfigError`."""

import csv
import io
import json
import os
import zipfile
from contextlib import suppress
from functools import cache

import pytest
from hypothesis import HealthCheck, given, settings, strategies as st

from support.imports import export_bytes, export_json, imported, values
from sureval import ConfigError
from sureval_reporting.views import to_markdown

seeded = settings(
    max_examples=int(os.environ.get("SUREVAL_EXAMPLES", 30)),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
WORDS = ["", " ", "1", "0", "0.5", "-3", "1e308", "1e-320", "nan", "pass", "C", "é", "\0", "a\nb"]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from([*WORDS, "\ud800"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(WORDS), inner),
    max_leaves=3,
)
HEADERS = [
    *("criterion", "score", "passed", "score_min", "score_max", "judge", "replicate", "group_id"),
    *("input", "output", "error", "metadata", "metadata.x", "latency_ms", "user_input", "x", ""),
]


def survives(folder, *contents, **options):
    with suppress(ConfigError):
        for result in imported(folder, *contents, **options).results:
            assert "Gate" in to_markdown(result)


def shortened(value):
    if isinstance(value, dict):
        skipped = ("events", "events_data", "config", "stats", "tokenUsage", "tokensUsed")
        return {key: shortened(each) for key, each in value.items() if key not in skipped}
    return [shortened(each) for each in value[:3]] if isinstance(value, list) else value


@cache
def document(name):
    if not name.endswith(".eval"):
        return json.dumps(shortened(export_json(name)))
    with zipfile.ZipFile(io.BytesIO(export_bytes(name))) as log:
        samples = [json.loads(log.read(n)) for n in log.namelist() if n.startswith("samples/")]
        return json.dumps(shortened(json.loads(log.read("header.json")) | {"samples": samples}))


def places(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@pytest.mark.parametrize(
    "name",
    [
        *("pydantic-evals/scorers.json", "inspect-ai/scorers.eval"),
        *("promptfoo/before_repeat2.json", "deepeval/before.json"),
    ],
)
@seeded
@given(st.data())
def test_a_document_with_changed_values(name, tmp_path, data):
    mutated = json.loads(document(name))
    for _ in range(data.draw(st.integers(1, 3))):
        found = list(places(mutated)) or [({"": 0}, "")]
        parent, key = found[data.draw(st.integers(0, 2**32)) * 7919 % len(found)]
        if data.draw(st.booleans()):
            parent[key] = data.draw(JSON)
        else:
            del parent[key]
    survives(tmp_path, json.loads(document(name)), mutated)


@pytest.mark.parametrize(
    "name",
    ["promptfoo/before.csv", "ragas/before.csv", "inspect-ai/before.eval", "deepeval/before.json"],
)
@seeded
@given(st.lists(st.tuples(st.integers(-3000, 600), st.binary(max_size=3)), min_size=1, max_size=3))
def test_a_file_with_changed_bytes(name, tmp_path, edits):
    data = bytearray(export_bytes(name))
    for at, new in edits:
        at %= len(data)
        data[at : at + max(len(new), 1)] = new
    survives(tmp_path, bytes(data), suffix="." + name.rpartition(".")[2])


@seeded
@given(st.lists(st.sampled_from(HEADERS), min_size=1, max_size=4), st.booleans(), st.data())
def test_any_table(tmp_path, headers, as_json, data):
    cell = JSON if as_json else st.sampled_from(WORDS)
    row = st.lists(cell, min_size=len(headers), max_size=len(headers))
    rows = [[n, *cells] for n, cells in enumerate(data.draw(st.lists(row, max_size=3)))]
    text = io.StringIO()
    if as_json:
        text.writelines(
            json.dumps(dict(zip(["id", *headers], r, strict=True))) + "\n" for r in rows
        )
    else:
        csv.writer(text).writerows([["id", *headers], *rows])
    survives(tmp_path, text.getvalue(), text.getvalue(), suffix=".jsonl" if as_json else ".csv")


@seeded
@given(st.lists(st.none() | st.floats(0, 1), min_size=1, max_size=8).filter(any))
def test_both_forms_keep_every_value(tmp_path, scores):
    cells = ["" if score is None else repr(score) for score in scores]
    wide = "id,x\n" + "".join(f"c{n},{cell}\n" for n, cell in enumerate(cells))
    long = "case_id,criterion,score\n" + "".join(f"c{n},x,{c}\n" for n, c in enumerate(cells))
    for run in imported(tmp_path, wide, long).runs:
        assert values(run, "x") == [score for score in scores if score is not None]
        assert run.metrics[0].n_missing == scores.count(None)
