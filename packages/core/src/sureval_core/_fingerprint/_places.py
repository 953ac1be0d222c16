"""Whose file a path is: the user's, an installed package's, or sureval's."""

import os
import re
import sys
import sysconfig
from functools import lru_cache

from .._root import STORE_FOLDER

_SEP = re.escape(os.sep)
_OURS = re.compile(
    rf"{_SEP}(src|site-packages|dist-packages){_SEP}sureval"
    rf"(_(protocols|stats|http|core|reporting|judges(_openai|_anthropic|_tei)?|rag|agent_replay"
    rf"|importers|dask|cli))?{_SEP}"
)
_FOREIGN_FOLDERS = {"site-packages", "dist-packages", "__pycache__", STORE_FOLDER}
_INSTALLED = re.compile(rf"{_SEP}(?:site|dist)-packages{_SEP}(\w+){_SEP}(?!.*__pycache__)")
_FOREIGN_PREFIXES = (
    "<frozen",
    *(os.path.join(sysconfig.get_path(name), "") for name in ("stdlib", "platstdlib", "scripts")),
    os.path.join(sys.base_prefix, "lib", "python{}{}.zip".format(*sys.version_info[:2])),
    *("/proc/", "/sys/", "/dev/", "/etc/ssl/", "/etc/pki/", "/usr/share/zoneinfo/"),
    *("/etc/os-release", "/etc/resolv.conf", "/etc/hosts", "/etc/localtime", "/etc/mime.types"),
)


@lru_cache(maxsize=8192)
def is_ours(path: str) -> bool:
    return bool(_OURS.search(path))


@lru_cache(maxsize=8192)
def is_project(path: str) -> bool:
    """Whether the user may edit this file. It need not lie under the project's root."""
    if is_ours(path):
        return False
    if installed := _INSTALLED.search(path):
        return _has_source_here(installed[1])
    is_foreign = path.startswith(_FOREIGN_PREFIXES)
    return not is_foreign and _FOREIGN_FOLDERS.isdisjoint(path.split(os.sep))


@lru_cache(maxsize=1024)
def _has_source_here(package: str) -> bool:
    """After `pip install .`, the user's own package lies among the libraries."""
    try:
        folder = _distribution_above(os.getcwd())
    except OSError:
        return False
    return folder is not None and any(
        os.path.isfile(os.path.join(folder, layout, package, "__init__.py"))
        for layout in ("", "src")
    )


@lru_cache(maxsize=64)
def _distribution_above(folder: str) -> str | None:
    if any(os.path.isfile(os.path.join(folder, name)) for name in ("pyproject.toml", "setup.py")):
        return folder
    parent = os.path.dirname(folder)
    return None if parent == folder else _distribution_above(parent)


def is_project_module(module: object) -> bool:
    members = getattr(module, "__dict__", {})
    if file := members.get("__file__"):
        return is_project(str(file))
    if "__path__" in members:
        return any(map(is_project, members["__path__"]))
    return str(members.get("__name__")).partition(".")[0] not in sys.stdlib_module_names


def is_project_class(cls: type) -> bool:
    module = sys.modules.get(cls.__module__)
    if module is not None and (cls.__module__ == "__main__" or is_project_module(module)):
        return True
    # A class from a script or a notebook may name a module that is gone, or is another one now.
    # Copied, because looking at a deferred pydantic model builds it, which adds members.
    codes = (getattr(member, "__code__", None) for member in list(vars(cls).values()))
    files = (getattr(code, "co_filename", "<") for code in codes)
    return any(isinstance(f, str) and not f.startswith("<") and is_project(f) for f in files)
