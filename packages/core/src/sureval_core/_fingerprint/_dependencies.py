"""Dependencies: a name such as `file:prompt.txt` or `env:MODE`, and the value that it had."""

import hashlib
import importlib.util
import os
import re
import stat
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from importlib import metadata
from pathlib import Path

from .._root import STORE_FOLDER
from .._secrets import only_grants_access, without_passwords
from ._decorator_settings import without_stage_settings
from ._native_files import files_ending_in

SERVICE = "service:"
"""Stands for what cannot be seen: a private server, a subprocess. Its value says which."""

MISSING = "missing"
CREDENTIAL = "credential"
CHANGED = "changed while in use"

_LARGE_BYTES = 2**20
_TREE_BYTES = 2**27
_Signature = tuple[int, int, int, int] | None
_large_digests: dict[str, tuple[_Signature, str]] = {}


def signature(path: str) -> _Signature:
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return None
    return found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino


def _file(path: str) -> str:
    seen = signature(path)
    if (known := _large_digests.get(path)) and known[0] == seen:
        return known[1]
    try:
        mode = os.stat(path).st_mode
        if not stat.S_ISREG(mode):
            # Reading a pipe would take its data from the system.
            return "folder" if stat.S_ISDIR(mode) else CHANGED
        with open(path, "rb") as file:
            if path.endswith(".py"):
                value = hashlib.sha256(without_stage_settings(file.read())).hexdigest()
            else:
                value = hashlib.file_digest(file, "sha256").hexdigest()
    except (OSError, ValueError):
        return MISSING
    if seen and seen[0] > _LARGE_BYTES:
        _large_digests[path] = seen, value
    return value


def _folder(path: str) -> str:
    try:
        names = set(os.listdir(path)) - {"__pycache__", STORE_FOLDER}
    except OSError:
        return MISSING
    return _hash("/".join(sorted(names)))


def _tree(pattern: str) -> str:
    """`data/.a.b` stands for every file under `data` that ends in `.a` or `.b`."""
    folder, suffixes = os.path.split(pattern)
    paths = files_ending_in(tuple(re.findall(r"\.\w+", suffixes)), folder)
    if paths is None:
        return CHANGED
    seen = {path: found for path in paths if (found := signature(path))}
    # Most of these are never read, so a large store of them goes by size and time.
    is_small = sum(found[0] for found in seen.values()) < _TREE_BYTES
    values = [(p.removeprefix(folder), _file(p) if is_small else seen[p][:3]) for p in seen]
    return _hash(repr(values))


def _variable(name: str) -> str:
    value = os.environ.get(name)
    if value is None:
        return MISSING
    return CREDENTIAL if only_grants_access(name, value) else _hash(without_passwords(value))


def _package(name: str) -> str:
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        spec = None
    if spec is None:
        return MISSING
    owners = list(metadata.distributions(name=name))
    if not owners:
        homes = [os.path.dirname(p) for p in spec.submodule_search_locations or [spec.origin or ""]]
        owners = [d for home in homes for d in _providers(home, signature(home)).get(name, ())]
    return " ".join(sorted({_release(owner) for owner in owners})) or "unversioned"


@lru_cache(maxsize=16)
def _providers(folder: str, _seen: _Signature) -> dict[str, list[metadata.Distribution]]:
    """Who installed each top-level name here. Any install changes the folder's signature."""
    providers = defaultdict(list)
    for distribution in metadata.distributions(path=[folder]):
        for name in set(re.findall(r"\n(\w+)[/.]", f"\n{distribution.read_text('RECORD')}")):
            providers[name].append(distribution)
    return providers


def _release(distribution: metadata.Distribution) -> str:
    header = distribution.read_text("METADATA") or distribution.read_text("PKG-INFO") or ""
    version = "".join(re.findall(r"^Version: *(\S+)", header, re.MULTILINE)[:1])
    if distribution.read_text("direct_url.json") is None:
        return version
    # A package installed from a folder or a repository changes without a new version.
    lines = (distribution.read_text("RECORD") or "").splitlines()
    own = sorted(line for line in lines if not re.search(r"^\.\.|\.pyc,|\.dist-info/", line))
    return f"{version}+{_hash(''.join(own))[:16]}"


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


_READERS: dict[str, Callable[[str], str]] = {
    "file": _file,
    "named": lambda path: _folder(path) if os.path.isdir(path) else _file(path),
    "folder": _folder,
    "tree": _tree,
    "env": _variable,
    "variables": lambda _: _hash("=".join(sorted(os.environ))),
    "package": _package,
}
_PATH_KINDS = ("file", "named", "folder", "tree")


@dataclass(slots=True)
class Read:
    """One read of a dependency. Its value is worked out only if somebody needs it."""

    kind: str
    target: str
    seen: object = None
    _value: str | None = None

    @classmethod
    def now(cls, kind: str, target: str) -> "Read":
        if kind in _PATH_KINDS:
            return cls(kind, target, signature(target))
        if kind in ("env", "variables"):
            value = _READERS[kind](target)
            return cls(kind, target, value, value)
        return cls(kind, target)

    @classmethod
    def service(cls, reason: str) -> "Read":
        return cls("service", "", None, reason)

    def name(self, root: Path) -> str:
        """Paths are relative to the root, so that a cache still serves a checkout elsewhere."""
        inside = self.target.removeprefix(os.path.join(root, ""))
        return f"{self.kind}:{inside if self.kind in _PATH_KINDS else self.target}"

    def value(self) -> str:
        if self._value is None:
            value = _READERS[self.kind](self.target)
            is_current = self.kind not in ("file", "named") or signature(self.target) == self.seen
            self._value = value if is_current else CHANGED
        return self._value


def current_value(name: str, root: Path) -> str:
    kind, _, target = name.partition(":")
    return _READERS[kind](os.path.join(root, target) if kind in _PATH_KINDS else target)


def holds(dependencies: Mapping[str, str], root: Path, known: dict[str, str] | None = None) -> bool:
    """Whether everything that can be checked is as it was. `known` saves values between calls."""
    if CHANGED in dependencies.values():
        return False
    known = {} if known is None else known
    for name, value in dependencies.items():
        if name != SERVICE:
            if name not in known:
                known[name] = current_value(name, root)
            if known[name] != value:
                return False
    return True
