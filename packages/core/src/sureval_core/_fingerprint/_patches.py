"""What the user has put in place of a library's own members: mocks and monkeypatches."""

import sys
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any

from ._places import is_project, is_project_module

_FAKERS = {"aioresponses", "pytest_httpx", "requests_mock", "responses", "respx", "vcr"}


def _home(cls: type) -> str:
    return str(getattr(cls, "__module__", ""))  # A native class may have none.


def is_mock(kind: type) -> bool:
    return _home(kind) in ("unittest.mock", "mock.mock") and hasattr(kind, "reset_mock")


def _is_stand_in(module: str) -> bool:
    """Whether code from this module, found in a library, was put there for the user."""
    return module == "__main__" or module.partition(".")[0] in _FAKERS


def _is_users(cls: type) -> bool:
    home = _home(cls)
    file = getattr(sys.modules.get(home), "__dict__", {}).get("__file__")
    return _is_stand_in(home) or is_mock(cls) or (isinstance(file, str) and is_project(file))


def _is_patch(value: Any) -> bool:
    kind = type(value)
    if kind is FunctionType:
        file = value.__code__.co_filename
        if _is_stand_in(str(value.__globals__.get("__name__"))):
            return True
        # Libraries generate functions too, as `autospec` does.
        return "reset_mock" in vars(value) if file.startswith("<") else is_project(file)
    if kind in (staticmethod, classmethod):
        return _is_patch(value.__func__)
    return _is_users(value if issubclass(kind, type) else kind)


def patches_of(holder: type | ModuleType) -> dict[str, Any]:
    return {name: value for name, value in list(vars(holder).items()) if _is_patch(value)}


def patched_members(packages: set[str]) -> Iterator[tuple[str, str]]:
    """The members of these packages' modules that are patches, or classes that hold some."""
    # The streams and hooks in `sys` shape no answer, nor does a notebook's last value, `_`.
    packages = packages - _FAKERS - {"sys"}
    for home, module in list(sys.modules.items()):
        is_wanted = home.partition(".")[0] in packages and issubclass(type(module), ModuleType)
        if is_wanted and not is_project_module(module):
            for name, value in list(vars(module).items()):
                is_own_class = issubclass(type(value), type) and _home(value) == home
                if name.strip("_") and (patches_of(value) if is_own_class else _is_patch(value)):
                    yield home, name
