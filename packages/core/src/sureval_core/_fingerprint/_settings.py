"""The settings of objects that cannot be digested whole, or that fill themselves when made."""

import os
import re
from collections.abc import Mapping
from typing import Any

_SETTING = re.compile(
    r"header|param|query|url|version|deployment|model|config|option|temperature|top_|seed|max_tok"
)
_PLAIN = (type(None), bool, int, float, str)


def client_settings(members: Mapping[str, Any]) -> dict[str, Any]:
    """What shapes a client's requests, as against the state of its connections."""
    return {
        name: _plain(value)
        for name, value in members.items()
        if _SETTING.search(name) or (type(value) is str and not name.startswith("_"))
    }


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items() if type(key) is str}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if type(value).__name__ == "URL":
        return str(value)
    return value if type(value) in _PLAIN else None


def variables_behind(cls: Any) -> dict[str, str]:
    """What a pydantic-settings class would take from the environment, which it scans whole."""
    if not any(base.__module__.startswith("pydantic_settings") for base in cls.__mro__):
        return {}
    prefix = cls.model_config.get("env_prefix") or ""
    delimiter = cls.model_config.get("env_nested_delimiter")
    names = set()
    for name, field in cls.model_fields.items():
        aliases = getattr(field.validation_alias, "choices", [field.validation_alias])
        for alias in (name, *(getattr(each, "path", [each])[0] for each in aliases if each)):
            names |= {alias.lower(), f"{prefix}{alias}".lower()}
    nested = tuple(name + delimiter for name in names if delimiter)
    return {
        name: value
        for name, value in sorted(os.environ.items())
        if name.lower() in names or name.lower().startswith(nested)
    }
