"""One function's key and dependencies, before and during a run."""

import hashlib
import inspect
import os
import sys
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sureval_protocols import Record, digest

from .._root import project_root
from ._audit import (
    UNWATCHED,
    Watch,
    keeps_private_connection,
    reads_by_code,
    seen_importing,
    watching,
)
from ._dependencies import CHANGED, MISSING, SERVICE, Read, holds
from ._named_files import is_within, named_files, named_folders, outermost
from ._native_files import native_suffixes
from ._places import is_project_module
from ._sources import ImportGraph, follow_imports, texts_behind, texts_read_at_import
from ._state import StateWalk

# These open their connections in native code, where no audit event is raised.
_NATIVE_CLIENTS = {
    *("MySQLdb", "adbc_driver_manager", "confluent_kafka", "cx_Oracle", "mariadb", "psycopg"),
    *("psycopg2", "pycurl", "pymilvus", "pymssql", "pyodbc", "tritonclient", "zmq"),
}
_PROBING = {"exists", "is_file", "isfile", "is_dir", "isdir"}
# These probe their search path, and keep what they loaded for whichever system asks next.
_TEMPLATE_ENGINES = {"jinja2", "mako"}
_NOT_PACKAGES = {"None", "__main__", *sys.stdlib_module_names}


@dataclass(frozen=True, kw_only=True)
class Scope:
    root: Path = field(default_factory=project_root)
    own_files: frozenset[str] = frozenset()
    """The run's suite and policy. Code that merely names them does not depend on them."""


class StoredFingerprint(Record):
    key: str
    dependencies: dict[str, str]


# A first call may load modules, which changes the key but not the function. By the later key.
_before_late_imports: dict[str, StoredFingerprint] = {}


class Fingerprint:
    """What `target`, declared as `identity`, depends on. With no target, the identity alone."""

    def __init__(
        self, target: object, identity: Any, scope: Scope, *, files: Iterable[Path] = ()
    ) -> None:
        self.root = scope.root
        self.dependencies: dict[str, str] = {}
        self._unsaved: dict[str, str] = {}
        self.walk = StateWalk()
        self._late: list[object] = []
        listed = [Read.now("file", str(file)) for file in files]
        with _unwatched():
            try:
                state = self.walk.digest(target).hex()
                # Stored dependencies cannot tell that a glob now matches one more file.
                self._base = digest([identity, state, *(read.name(self.root) for read in listed)])
                self.key = self._key_with_late_imports()
                before = _before_late_imports.get(self.key)
                if before and holds(before.dependencies, self.root):
                    self.key = before.key
            except Exception:
                # Too deep, changed by another thread, or an object that objects to being looked at.
                self.key = self._base = digest(uuid.uuid4().hex)
                self._add(Read.service("holds state that cannot be fingerprinted"))
            self.watch = Watch(self.walk.code)
            self.named: list[Read] = []
            if target is not None:
                self._read_sources(target, scope)
            for read in listed:
                self._add(read)

    def _loaded_late_imports(self) -> list[object]:
        names = self.walk.late_imports | self.walk.late_packages
        modules = map(sys.modules.get, sorted(names))
        return [module for module in modules if module and is_project_module(module)]

    def _key_with_late_imports(self) -> str:
        self._late = self._loaded_late_imports()
        return digest([self._base, self.walk.digest(self._late).hex()])

    def _read_sources(self, target: object, scope: Scope) -> None:
        walk = self.walk
        graph = follow_imports({*walk.files, *_defining_file(target)})
        packages = (graph.packages | walk.packages) - _NOT_PACKAGES
        for name in sorted(packages):
            if not name.startswith("sureval"):
                self._add(Read.now("package", name))
        for name in graph.variables:
            self._add(Read.now("env", name))
        is_connected = walk.has_private_socket or keeps_private_connection(walk.code)
        if (packages | walk.late_packages) & _NATIVE_CLIENTS or is_connected:
            self._add(Read.service("connects to a local or private address"))
        if walk.has_process:
            self._add(Read.service("starts a subprocess"))
        script = getattr(sys.modules.get("__main__"), "__file__", None)
        for file in graph.files:
            path = os.path.abspath(file)
            at_import = reads_by_code[file, "<module>"]
            self._add(at_import.setdefault(("file", path), Read.now("file", path)))
            # A script's top level also does everything else, such as loading the cases.
            if file != script or walk.has_hidden_state:
                self._add_earlier(at_import)
        texts = walk.texts | walk.literals
        if walk.has_hidden_state:
            for code in walk.code:
                self._add_earlier(reads_by_code.get(code, {}))
            for file in graph.files & walk.globals_used.keys():
                texts |= texts_behind(file, walk.globals_used[file])
        homes = {os.path.dirname(os.path.abspath(file)) for file in graph.files & walk.files}
        bases = {os.getcwd(), str(scope.root), *homes}
        has_templates = not _TEMPLATE_ENGINES.isdisjoint(walk.packages | walk.late_packages)
        named = named_files(texts, bases, open_folders=walk.has_hidden_state or has_templates)
        if named is None:
            self._add(Read.service("names a folder too large to fingerprint"))
        named = (named or set()) | _read_unseen(graph.files - {script}, bases)
        named -= scope.own_files | walk.outputs
        if has_templates or not _PROBING.isdisjoint(walk.names):
            folders = named_folders(texts, bases)
            inner = {os.path.dirname(path) for path in named if os.path.isfile(path)}
            named |= folders | {f for f in inner if any(is_within(f, top) for top in folders)}
        self.named = [Read.now("named", path) for path in named]
        self._add_native_files(graph, texts, {os.getcwd(), str(scope.root)})

    def _add_native_files(self, graph: ImportGraph, texts: set[str], bases: set[str]) -> None:
        """No event tells which file a native reader opens, so all that it could open count."""
        walk = self.walk
        # A table in memory may be made of a reader's arrays, which is no reason by itself.
        is_in_files = all(os.path.isfile(file) for file in walk.globals_used)
        readers = walk.packages & graph.packages if is_in_files else set(walk.packages)
        readers |= walk.late_packages
        readers |= {name for name in walk.names if name.startswith("read_")}
        if not native_suffixes(readers, ()):
            return
        # A lazy table was given its files' names by the statement that made it.
        files = graph.files & walk.globals_used.keys()
        literals = walk.literals.union(*(texts_behind(f, walk.globals_used[f]) for f in files))
        suffixes = "".join(native_suffixes(readers, literals))
        for folder in outermost(bases | named_folders(texts | literals, bases)):
            read = Read.now("tree", os.path.join(folder, suffixes))
            is_searched = read.value() != CHANGED
            self._add(read if is_searched else Read.service("may read from too large a folder"))

    def _add_earlier(self, reads: Mapping[Any, Read]) -> None:
        for read in list(reads.values()):
            self._add(read)

    def _add(self, read: Read) -> None:
        name, value = read.name(self.root), read.value()
        known = self.dependencies.get(name)
        if known is None or (known != value and name != SERVICE):
            self.dependencies[name] = self._unsaved[name] = value if known is None else CHANGED

    def mark_unseen(self, reason: str) -> None:
        """Declare that the results depend on something that cannot be checked."""
        self._add(Read.service(reason))

    def adopt(self, dependencies: Mapping[str, str]) -> None:
        """Take on the dependencies of results that this run reuses."""
        for name, value in dependencies.items():
            if name not in self.dependencies:
                self.dependencies[name] = self._unsaved[name] = value

    def take_unsaved(self) -> dict[str, str]:
        """The dependencies found since the last call."""
        self._catch_up()
        # Only after a call is it known which of the named files are the function's own logs.
        if self.named:
            written = self.watch.written.copy()
            written.update([os.path.dirname(path) for path in written])
            for read in self.named:
                if read.target not in written:
                    self._add(read)
            self.named = []
        unsaved, self._unsaved = self._unsaved, {}
        return unsaved

    def _catch_up(self) -> None:
        while self.watch.unreported:
            self._add(self.watch.unreported.popleft())

    @contextmanager
    def watched(self) -> Iterator[None]:
        """The time in which a run calls the function."""
        self.watch.start()
        try:
            yield
        finally:
            self.watch.stop()
            if self._late != self._loaded_late_imports():
                with _unwatched():
                    _before_late_imports[self._key_with_late_imports()] = self.stored()

    @property
    def digest(self) -> str:
        """Covers the key and whatever the function is known, so far, to have read."""
        self._catch_up()
        # A library may look for a variable only on its first use in a process.
        read = sorted(
            (name, value)
            for name, value in self.dependencies.items()
            if not name.startswith(("named:", "tree:", "variables:", SERVICE))
            and not (name.startswith("env:") and value == MISSING)
        )
        return "sha256:" + hashlib.sha256(repr((self.key, read)).encode()).hexdigest()

    def stored(self) -> StoredFingerprint:
        self._catch_up()
        return StoredFingerprint(key=self.key, dependencies=self.dependencies)

    def matches(self, stored: StoredFingerprint) -> bool:
        with _unwatched():
            return self.key == stored.key and holds(stored.dependencies, self.root)


@contextmanager
def _unwatched() -> Iterator[None]:
    token = watching.set(UNWATCHED)
    try:
        yield
    finally:
        watching.reset(token)


def _read_unseen(files: set[str], bases: set[str]) -> set[str]:
    """What modules imported before sureval may have read, and kept where no digest reaches."""
    found: set[str] = set()
    for file in files - seen_importing:
        if texts := texts_read_at_import(file):
            home = os.path.dirname(os.path.abspath(file))
            found |= named_files(texts, bases | {home}, open_folders=False) or set()
    return set(filter(os.path.isfile, found))


def _defining_file(target: object) -> list[str]:
    """Counted even in an installed package, which is how some teams deploy their own code."""
    function = inspect.unwrap(getattr(target, "__func__", target))  # type: ignore[arg-type]
    file = getattr(function, "__globals__", {}).get("__file__")
    return [file] if isinstance(file, str) else []
