"""Sees what the user's code reads and connects to, through Python's audit events.

Reads are kept by the function or module that made them, from the moment sureval is imported,
because a value read once (at import, or by a memoized loader) is used by every later call.
"""

import ipaddress
import os
import re
import sys
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from types import CodeType, FrameType
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from ._dependencies import Read
from ._places import is_ours, is_project

CodeKey = tuple[str, str]
"""A function or module body: its file and qualified name."""

# Libraries run these to learn about the machine; they are not the user's service.
_PROBES = re.compile(
    r"(.*/)?(uname|lscpu|ldconfig|lsb_release|sysctl|sw_vers|nproc|wmic|ver|file)\b[^;|&]*"
)
# Libraries read these to learn about the machine, or to authenticate.
_NO_SETTING = (
    r"(?i)(_|PYTHON|PYTEST|XDG_|LC_|SSL|OMP_|MKL_|OPENBLAS_|LOKY_|GITHUB_|CONDA_|SUREVAL_).*"
    r"|.*(PROXY|COLORS?|_BUNDLE|API_?KEY|ACCESS_KEY(_ID)?|_TOKEN|SECRET|PASSWORD|_LOG|_THREADS)"
    r"|PATH(EXT)?|HOME|PWD|SHELL|(LOG|USER|HOST)NAME|USER(PROFILE)?|TE?MP(DIR)?|LANG(UAGE)?"
    r"|TERM.*|COLORTERM|COLUMNS|LINES|DISPLAY|NETRC|VIRTUAL_ENV|CI"
)
MAX_READS = 20_000
"""Kept for one function: a server that imports sureval may open files without end."""


class Watch:
    """Collects what one function reads while a run calls it."""

    def __init__(self, code: set[CodeKey]) -> None:
        self.code = code
        self.unreported: deque[Read] = deque()
        self.written: set[str] = set()
        self.created: set[str] = set()
        self._seen: dict[tuple[str, str], object] = {}

    def add(self, read: Read) -> None:
        key = read.kind, read.target
        if self._seen.get(key, self) != read.seen and read.target not in self.created:
            self._seen[key] = read.seen
            self.unreported.append(read)

    def start(self) -> None:
        _active.append(self)
        if type(os.environ) is _Environ:
            os.environ.__class__ = _WatchedEnviron

    def stop(self) -> None:
        _active.remove(self)
        if not _active and type(os.environ) is _WatchedEnviron:
            os.environ.__class__ = _Environ


UNWATCHED = Watch(set())
"""Marks the engine's own work, whose reads and connections are nobody's dependency."""

watching: ContextVar[Watch | None] = ContextVar("watching", default=None)
reads_by_code: defaultdict[CodeKey, dict[tuple[str, str], Read]] = defaultdict(dict)
seen_importing: set[str] = set()
"""The modules whose reads at import are known."""
_active: list[Watch] = []
_private_sockets: WeakKeyDictionary[Any, list[CodeKey]] = WeakKeyDictionary()
_TOO_MANY = Read.service("has read too many files to keep track of")


def keeps_private_connection(code: set[CodeKey]) -> bool:
    """A library may hold a connection open out of reach, and reusing it raises no event."""

    # The cells of a notebook have no files, and count as one.
    def files(keys: Iterable[CodeKey]) -> set[str]:
        return {file if os.path.isfile(file) else "" for file in {file for file, _ in keys}}

    sockets = [reference() for reference in _private_sockets.keyrefs()]
    openers = [key for s in sockets if s and s.fileno() != -1 for key in _private_sockets[s]]
    return bool(openers) and not files(openers).isdisjoint(files(code))


def _audience() -> tuple[list[CodeKey], list[Watch]]:
    """The user's functions on the stack, and the watches that the event belongs to."""
    watch = watching.get()
    if watch is UNWATCHED:
        return [], []
    code: list[CodeKey] = []
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename == __file__:
        frame = frame.f_back
    while frame:
        file = frame.f_code.co_filename
        if file.startswith("<frozen importlib"):
            if not code:
                return [], []
            break
        if is_ours(file):
            if not code and watch is None:
                return [], []
            break
        if is_project(file):
            code.append((file, frame.f_code.co_qualname))
        frame = frame.f_back
    # A thread that the system started carries no watch, so it may be any system's.
    return code, [w for w in _active if watch in (None, w) or not w.code.isdisjoint(code)]


def _note(make: Callable[[], Read]) -> None:
    code, watches = _audience()
    if code or watches:
        token = watching.set(UNWATCHED)
        try:
            read = make()
        finally:
            watching.reset(token)
        for key in code:
            reads = reads_by_code[key]
            kept = read if len(reads) < MAX_READS else _TOO_MANY
            reads[kept.kind, kept.target] = kept
        for watch in watches:
            watch.add(read)


def _project_path(target: object) -> str | None:
    if not isinstance(target, str | bytes | os.PathLike):
        return None
    path = os.fsdecode(target)
    if os.pardir in path:
        # Above a linked folder lies the parent of its target.
        climb, dots, rest = path.rpartition(os.pardir + os.sep)
        path = os.path.join(os.path.realpath(climb + dots), rest) if dots else path
    path = os.path.abspath(path)
    return path if is_project(path) else None


def _opened(target: object, _mode: object, flags: int) -> None:
    if isinstance(target, int):
        # The pipe to its child is the only event when multiprocessing or joblib spawns one.
        if os.path.basename(_calling_code().co_filename).startswith("popen_"):
            _spawned()
    elif path := _project_path(target):
        if flags & (os.O_WRONLY | os.O_RDWR):
            for watch in _audience()[1]:
                watch.written.add(path)
                if flags & (os.O_TRUNC | os.O_EXCL):
                    watch.created.add(path)
        if not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            _note(lambda: Read.now("file", path))


def _listed(target: object) -> None:
    if path := _project_path("." if target is None else target):
        _note(lambda: Read.now("folder", path))


def _opened_database(target: object) -> None:
    if isinstance(target, str) and target.startswith("file:"):
        target = target.removeprefix("file:").partition("?")[0]
    if target not in ("", ":memory:") and (path := _project_path(target)):
        _note(lambda: Read.now("file", path))
        _note(lambda: Read.now("file", f"{path}-wal"))


def _loaded_library(name: object) -> None:
    if name and os.sep in str(name):
        _opened(name, None, os.O_RDONLY)


def _executed(code: Any) -> None:
    file = getattr(code, "co_filename", "<")
    if not file.startswith("<") and code.co_name == "<module>" and is_project(file):
        read = Read.now("file", os.path.abspath(file))
        seen_importing.add(file)
        reads_by_code[file, "<module>"] = {(read.kind, read.target): read}
        watch = watching.get()
        for active in _active:
            if watch in (None, active):
                active.add(read)


def is_private(address: object) -> bool:
    if not isinstance(address, tuple):
        return True
    try:
        return not ipaddress.ip_address(address[0]).is_global
    except ValueError:
        return True  # A name that the socket resolves out of sight.


def _connected(socket: object, address: object) -> None:
    if is_private(address):
        _note(lambda: Read.service("connects to a local or private address"))
        code, watches = _audience()
        if code or watches:
            _private_sockets[socket] = code or [key for watch in watches for key in watch.code]


def _spawned(program: object = "", *_: object) -> None:
    if not _PROBES.fullmatch(str(program)):
        _note(lambda: Read.service("starts a subprocess"))


def _popen(executable: object, arguments: Any, *_: object) -> None:
    through_shell = isinstance(arguments, list) and arguments[:2] == ["/bin/sh", "-c"]
    _spawned(arguments[2] if through_shell else executable)


_HANDLERS: dict[str, Callable[..., None]] = {
    "open": _opened,
    "os.listdir": _listed,
    "os.scandir": _listed,
    "sqlite3.connect": _opened_database,
    "ctypes.dlopen": _loaded_library,
    "exec": _executed,
    "socket.connect": _connected,
    "subprocess.Popen": _popen,
    **dict.fromkeys(("os.system", "os.posix_spawn", "os.spawn", "os.fork"), _spawned),
}


def _hook(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _HANDLERS:
        try:
            _HANDLERS[event](*arguments)
        except Exception:
            # The working folder is gone, say. An error raised here would fail the user's call.
            with suppress(Exception):
                _note(lambda: Read.service("reads files that cannot be located"))


_Environ: Any = type(os.environ)
_scanners: WeakSet[CodeType] = WeakSet()
"""Code that goes through all variables, as when it copies them for a subprocess."""


def _calling_code() -> CodeType:
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(("<frozen", __file__)):
        frame = frame.f_back
    return frame.f_code


class _WatchedEnviron(_Environ):  # type: ignore[misc]
    """`os.environ` during a run: reading a variable raises no audit event."""

    def __getitem__(self, name: str) -> str:
        if isinstance(name, str) and watching.get() is not UNWATCHED:
            code = _calling_code()
            if is_project(code.co_filename) or not (
                code in _scanners or is_ours(code.co_filename) or re.fullmatch(_NO_SETTING, name)
            ):
                _note(lambda: Read.now("env", name))
        value: str = _Environ.__getitem__(self, name)
        return value

    def __iter__(self) -> Iterator[str]:
        _scanners.add(code := _calling_code())
        if is_project(code.co_filename):
            # It would find a variable that is not set yet.
            _note(lambda: Read.now("variables", ""))
        names: Iterator[str] = _Environ.__iter__(self)
        return names

    def __setitem__(self, name: str, value: str) -> None:
        # What a call sets, from a .env file say, follows from what it has read.
        for watch in _audience()[1]:
            watch.created.add(name)
        _Environ.__setitem__(self, name, value)


sys.addaudithook(_hook)
