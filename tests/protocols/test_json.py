import dataclasses
import datetime
import enum
import json
import re

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from sureval_protocols import (
    ABSENT,
    MAX_DEPTH,
    NotJson,
    Usage,
    at_path,
    digest,
    dump_json,
    load_json,
)

seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@dataclasses.dataclass
class Box:
    content: object


@pytest.mark.parametrize(
    ("value", "stored"),
    [
        (Box((1, float("inf"))), {"content": [1, None]}),
        (Usage(cost_usd=1), {"input_tokens": None, "output_tokens": None, "cost_usd": 1}),
        ([np.True_, np.float64(0.5), np.str_("a"), np.arange(2)], [True, 0.5, "a", [0, 1]]),
        (datetime.date(2027, 1, 3), "2027-01-03"),
        (enum.Enum("Colour", {"RED": "red"}).RED, "red"),
    ],
)
def test_values_take_their_json_form(value, stored):
    assert json.loads(dump_json(value)) == stored


def test_a_value_without_a_json_form_is_named_with_its_path():
    with pytest.raises(NotJson, match=re.escape("the object at $.a[1].content")):
        dump_json({"a": [1, Box(object())]})
    with pytest.raises(NotJson, match="surrogate"):
        dump_json(["\ud800"])
    loop = []
    loop.append(loop)
    with pytest.raises(NotJson, match="contains itself"):
        dump_json(loop)


def test_limits_are_exact_and_brackets_in_text_do_not_count():
    assert load_json(b"[" * MAX_DEPTH + b"]" * MAX_DEPTH)
    assert load_json(dump_json(['\\"' + "[" * 999])) == ['\\"' + "[" * 999]
    with pytest.raises(NotJson, match="nested deeper"):
        load_json(b"[" * (MAX_DEPTH + 1) + b"]" * (MAX_DEPTH + 1))
    with pytest.raises(NotJson, match="larger than"):
        load_json(b'"abc"', max_bytes=4)


@seeded
@given(VALUES)
def test_json_survives_storage_with_its_digest(value):
    stored = load_json(dump_json(value))
    assert stored == value and digest(stored) == digest(value)


@seeded
@given(st.binary(max_size=20) | st.text('[]{}",:\\u01e-.', max_size=20).map(str.encode))
def test_any_bytes_parse_as_the_standard_library_does_or_are_refused(data):
    try:
        value = load_json(data)
    except NotJson:
        return
    assert value == json.loads(data)


def test_a_digest_ignores_key_order_but_not_type():
    assert digest({"a": 1, "b": 2}) == digest({"b": 2, "a": 1})
    assert len({digest(value) for value in (1, True, "1", [1])}) == 4
    assert re.fullmatch("sha256:[0-9a-f]{64}", digest(None))


def test_a_path_tells_null_from_absent():
    value = {"items": [{"name": None}]}
    assert at_path(value, None) is value
    assert at_path(value, "items.0.name") is None
    for path in ("other", "items.1", "items.-1", "items.name", "items.0.name.x"):
        assert at_path(value, path) is ABSENT
