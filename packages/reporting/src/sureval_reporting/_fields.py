"""Field types that let any report be written as strict JSON, and loaded again."""

import json
import math
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainSerializer
from pydantic_core import PydanticSerializationError, to_jsonable_python

from sureval_reporting._text import encodable

# The loader stops at 200 levels, and the report around a payload takes up to ten.
_MAX_DEPTH = 190


class Model(BaseModel):
    """A model whose schema is built on first use, which keeps imports quick."""

    model_config = ConfigDict(defer_build=True)


def _plain(value: Any, parents: tuple[int, ...] = ()) -> Any:
    """The nearest JSON value; what JSON cannot hold becomes text."""
    if isinstance(value, str):
        return encodable(value, "utf-8")
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else json.dumps(value)
    if isinstance(value, bytes | bytearray):
        return value.decode("utf-8", "backslashreplace")
    if id(value) in parents or len(parents) >= _MAX_DEPTH:
        return "..."
    inside = (*parents, id(value))
    if isinstance(value, dict):
        return {_key(key): _plain(item, inside) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(item, inside) for item in value]
    try:
        return _plain(to_jsonable_python(value, fallback=repr), parents)
    except (PydanticSerializationError, ValueError):
        return _plain(repr(value))


def _key(key: Any) -> Any:
    plain = _plain(key)
    return ",".join(map(str, plain)) if isinstance(plain, list | dict) else plain


def _null_as_nan(value: Any) -> Any:
    """pydantic-evals writes NaN and infinity as null."""
    return math.nan if value is None else value


SAVED = PlainSerializer(lambda value: _plain(value), when_used="json")

Text = Annotated[str, SAVED]
Float = Annotated[float, BeforeValidator(_null_as_nan), SAVED]
Number = Annotated[int | float, BeforeValidator(_null_as_nan), SAVED]
Attributes = Annotated[dict[str, Any], SAVED]
