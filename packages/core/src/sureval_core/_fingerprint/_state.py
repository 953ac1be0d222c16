"""A digest of a function as it is in memory: its code, and every value that it can reach."""

import copyreg
import dis
import hashlib
import io
import marshal
import os
import re
import socket
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from functools import cache, cached_property, lru_cache
from importlib.util import resolve_name
from itertools import chain
from pathlib import PurePath
from pickle import PickleBuffer, Pickler
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MethodType,
    ModuleType,
)
from typing import Any, Literal, NoReturn

from .._secrets import Secrets, keys_among, only_grants_access
from ._audit import CodeKey, is_private
from ._patches import is_mock, patched_members, patches_of
from ._places import is_project, is_project_class, is_project_module
from ._settings import client_settings, variables_behind

_SCALARS = {type(None), bool, int, float, complex, str}
_BY_NAME = {"getattr", "globals", "vars", "eval", "__dict__"}
_CLIENT = re.compile(r".*(Client|Session|Pool|Connection|Socket|socket)")
_MACHINERY = re.compile(r".*(Executor|Thread|Server|Loop|Semaphore|Lock|Condition|Barrier)|Event")
_RUNTIMES = {"anyio", "gevent", "trio", "uvloop", *sys.stdlib_module_names}
_WEB_CLIENTS = re.compile(r"aiohttp|anthropic|httpx\d?|openai|requests|urllib3")
_TRANSPORTS = {"aiohttp", "httpcore", "httpx", "requests", "urllib3"}
_PROCESSES = {"BaseProcess", "Popen", "ProcessPoolExecutor"}
_VIEWS = {type({}.keys()), type({}.values()), type({}.items())}
_ARGUMENTS = {"argv", "parse_args", "parse_known_args"}
# Frameworks build prompts and schemas from these.
_DECLARATIONS = {"__annotations__", "__dataclass_fields__", "__doc__", "__pydantic_fields__"}
_MAX_TEXTS = 2000
_MANY = 200
# scikit-learn's text vectorizers keep a memory address here, another one in every process.
_ADDRESS = "_stop_words_id"


def _hash(*parts: bytes | memoryview) -> bytes:
    hasher = hashlib.sha256(marshal.dumps(list(map(len, parts)), 2))
    for part in parts:
        hasher.update(part)
    return hasher.digest()


class _PlainPickler(Pickler):
    def reducer_override(self, value: object) -> NoReturn:
        raise ValueError("not plain data")


def _plain_digest(value: object) -> bytes | None:
    """Nested lists, dicts and scalars at native speed; `None` if there is anything else."""
    data = io.BytesIO()
    # Protocol 3 refuses sets, whose order varies. `fast` ignores which objects are shared.
    pickler = _PlainPickler(data, 3)
    pickler.fast = True
    try:
        pickler.dump(value)
    except (ValueError, RecursionError):
        return None
    return _hash(b"plain", data.getbuffer())


def _package(cls: type) -> str:
    return str(cls.__module__).partition(".")[0]


def _is_process(cls: type) -> bool:
    # Multiprocessing's thread pool holds a `DummyProcess`, which is none of these.
    return cls.__name__ in _PROCESSES and _package(cls) in _RUNTIMES


def _treatment(kind: type) -> Literal["own", "client", "machinery", "process", "mock", "object"]:
    if is_mock(kind):
        return "mock"
    if any(_is_process(cls) for cls in kind.__mro__):
        return "process"
    if is_project_class(kind):
        return "own"
    if any(_CLIENT.fullmatch(cls.__name__) for cls in kind.__mro__):
        return "client"
    # By package too: an agent framework's `AgentExecutor` is the system itself.
    if any(_MACHINERY.fullmatch(c.__name__) and _package(c) in _RUNTIMES for c in kind.__mro__):
        return "machinery"
    return "object"


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


@lru_cache(maxsize=4096)
def _names_used(code: CodeType) -> tuple[list[str], list[str]]:
    """The globals that the code loads, and the modules that it imports when it runs."""
    loaded, imported = set(), set()
    for part in _nested(code):
        steps = [step for step in dis.get_instructions(part) if step.opname != "EXTENDED_ARG"]
        for index, step in enumerate(steps):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                loaded.add(step.argval)
            elif step.opname == "IMPORT_NAME":
                imported.add("." * steps[index - 2].argval + step.argval)
    return sorted(loaded), sorted(imported)


def _current(variable: ContextVar[Any]) -> list[object]:
    try:
        return [variable.get()]
    except LookupError:
        return []


def _annotations(function: FunctionType) -> object:
    try:
        return function.__annotations__
    except NameError:
        return None  # From Python 3.14 they are evaluated here, and may name what is not imported.


class StateWalk:
    """Digests values, and notes on the way what else they tell of the function's dependencies."""

    def __init__(self) -> None:
        self.code: set[CodeKey] = set()
        self.files: set[str] = set()
        self.packages: set[str] = set()
        self.late_imports: set[str] = set()
        self.globals_used: defaultdict[str, set[str]] = defaultdict(set)
        self.texts: set[str] = set()
        """Short strings and paths, some of which may name files."""
        self.literals: set[str] = set()
        """The strings in the code itself, which no amount of data may crowd out."""
        self.outputs: set[str] = set()
        """Files that are held open for writing."""
        self.credentials: set[str] = set()
        self.names: set[str] = set()
        """Every global and attribute that the code names."""
        self.has_hidden_state = False
        """Something may hold data that the digest misses: a client, a native object, a memo."""
        self.has_private_socket = False
        self.has_process = False
        self.patched: set[tuple[str, str]] = set()
        """The members of libraries that the user has replaced, by module and name."""
        self.subclasses: list[type] = []
        """Those that the code may find through `__subclasses__`, whoever imported them."""
        self._classes: list[type] = []
        self._searched: set[str] = set()
        self._functions: list[bytes] = []
        self._treatment: Callable[[type], str] = cache(_treatment)
        self._modules: dict[str, ModuleType] = {}
        self._done: dict[int, tuple[object, bytes]] = {}
        self._secrets = Secrets(only_grants_access)

    @property
    def late_packages(self) -> set[str]:
        return {name.partition(".")[0] for name in self.late_imports}

    def digest(self, value: object) -> bytes:
        """The digest of a value, with what its code reaches through modules and classes."""
        own = self._walk(value)
        members: dict[tuple[str, str], bytes] = {}
        while wanted := [found for found in self._reached() if found[0] not in members]:
            for key, member in wanted:
                members[key] = _hash(key[1].encode(), self._walk(member))
        return _hash(own, *members.values())

    def _reached(self) -> Iterator[tuple[tuple[str, str], object]]:
        for module, name in self._members_used():
            namespace = vars(self._modules[module])
            self.globals_used[str(namespace.get("__file__"))].add(name)
            yield (module, name), namespace[name]
        packages = self.packages | self.late_packages
        if any(map(_WEB_CLIENTS.fullmatch, packages)):
            packages |= _TRANSPORTS
        if packages := packages - self._searched:
            self._searched |= packages
            self.patched.update(patched_members(packages))
        for module, name in sorted(self.patched):
            yield (module, name), vars(sys.modules[module]).get(name)
        if "__subclasses__" in self.names:
            self.subclasses = list(chain(*map(type.__subclasses__, self._classes)))
            for index, subclass in enumerate(self.subclasses):
                yield ("", str(index)), subclass

    def _members_used(self) -> list[tuple[str, str]]:
        any_member = not self.names.isdisjoint(_BY_NAME)
        return sorted(
            (key, name)
            for key, module in self._modules.items()
            for name in list(vars(module))
            if not name.startswith("__") and (any_member or name in self.names)
        )

    def _walk(self, value: Any) -> bytes:
        kind = type(value)
        if kind is str:
            if len(value) < 260 and len(self.texts) < _MAX_TEXTS:
                self.texts.add(value)
            return b"s" + self._secrets.mask_text(value).encode(errors="surrogatepass")
        if kind in _SCALARS:
            return marshal.dumps(value, 2)
        if issubclass(kind, type):
            # Decorating a staged class again gives a subclass that differs only in its settings.
            value = vars(value).get("__sureval_same_as__", value)
        if (address := id(value)) not in self._done:
            # Holding the value keeps its id its own; the stand-in digest ends cycles.
            self._done[address] = value, b"cycle"
            self._done[address] = value, self._compound(value)
        return self._done[address][1]

    def _all(self, tag: str, values: Iterable[Any]) -> bytes:
        values = list(values)
        if len(values) > 50 and _SCALARS.issuperset(map(type, values)):
            return _hash(tag.encode(), marshal.dumps(values, 2))
        return _hash(tag.encode(), *map(self._walk, values))

    def _compound(self, value: Any) -> bytes:
        kind = type(value)
        if kind in (list, tuple, dict) and len(value) >= _MANY and (plain := _plain_digest(value)):
            return plain
        if kind in (list, tuple):
            return self._all(kind.__name__, value)
        if kind is dict:
            if _ADDRESS in value:
                value = {key: item for key, item in value.items() if key != _ADDRESS}
            if len(value) < _MANY:
                self.credentials.update(keys_among(value.items()))
            return self._all("keys", value) + self._all("values", value.values())
        if issubclass(kind, set | frozenset):
            return _hash(b"set", *sorted(map(self._walk, list(value))))
        if kind is MappingProxyType:
            return self._walk(dict(value))
        if kind in _VIEWS:
            return self._all(kind.__name__, value)
        if kind is ContextVar:
            return self._all("context", _current(value))
        if kind in (bytes, bytearray, PickleBuffer):
            return _hash(b"bytes", PickleBuffer(value).raw())
        if issubclass(kind, PurePath):
            self.texts.add(str(value))
            return _hash(b"path", os.fsencode(str(value).removeprefix(os.getcwd())))
        if kind is CodeType:
            return _hash(value.co_code, self._all("code", (value.co_names, value.co_consts)))
        if kind is FunctionType:
            return self._function(value)
        if kind is MethodType:
            return self._all("method", (value.__func__, value.__self__))
        if kind is BuiltinFunctionType:
            return self._all(value.__qualname__, (value.__self__,))
        if issubclass(kind, ModuleType):
            return self._module(value)
        if issubclass(kind, type):
            return self._class(value)
        if issubclass(kind, property):
            return self._all("property", (value.fget, value.fset))
        if issubclass(kind, cached_property):
            return self._walk(value.func)
        if issubclass(kind, staticmethod | classmethod):
            return self._walk(value.__func__)
        return self._instance(value)

    def _function(self, function: FunctionType) -> bytes:
        code, namespace = function.__code__, function.__globals__
        parts: list[Any] = [function.__defaults__, function.__kwdefaults__, vars(function)]
        for cell in function.__closure__ or ():
            try:
                parts.append(cell.cell_contents)
            except ValueError:
                parts.append(None)
        if not is_project(code.co_filename):
            self.packages.add(str(namespace.get("__name__")).partition(".")[0])
            return self._all(code.co_qualname, parts)
        file = str(namespace.get("__file__"))
        self.files.add(file)
        for part in _nested(code):
            self.code.add((part.co_filename, part.co_qualname))
            self.names.update(part.co_names)
            self.literals.update(text for text in part.co_consts if type(text) is str)
        loaded, imported = _names_used(code)
        if not {"globals", "eval"}.isdisjoint(loaded):
            loaded = sorted(name for name in namespace if not name.startswith("__"))
        self.globals_used[file].update(name for name in loaded if name in namespace)
        for name in imported:
            if not name.startswith(".") or namespace.get("__package__"):
                self.late_imports.add(resolve_name(name, namespace.get("__package__")))
        if not _ARGUMENTS.isdisjoint(code.co_names):
            parts.append(sys.argv[1:])
        used = {n: namespace[n] for n in loaded if n in namespace and not n.startswith("__")}
        parts += [function.__doc__, _annotations(function)]
        self._functions.append(self._all(code.co_qualname, (code, used, *parts)))
        return self._functions[-1]

    def _module(self, module: ModuleType) -> bytes:
        if is_project_module(module):
            self._modules[module.__name__] = module
            self.files.add(str(vars(module).get("__file__")))
        else:
            self.packages.add(module.__name__.partition(".")[0])
        return b"m" + module.__name__.encode()

    def _class(self, cls: type) -> bytes:
        if not is_project_class(cls):
            self.packages.add(cls.__module__.partition(".")[0])
            name = f"c{cls.__module__}.{cls.__qualname__}"
            return self._all(name, [patches]) if (patches := patches_of(cls)) else name.encode()
        self._classes.append(cls)
        self.files.add(str(getattr(sys.modules.get(cls.__module__), "__file__", None)))
        members = {
            name: member
            for name, member in vars(cls).items()
            if isinstance(member, FunctionType)
            or not name.startswith(("__", "_abc_"))
            or (name in _DECLARATIONS and member)
        }
        if str(members.get("__doc__")).startswith(f"{cls.__name__}("):
            del members["__doc__"]  # A dataclass writes its own, with addresses in it.
        return self._all(cls.__qualname__, (cls.__bases__, members, variables_behind(cls)))

    def _instance(self, value: Any) -> bytes:
        kind = type(value)
        if value is os.environ:
            return b"environ"
        if hasattr(kind, "cache_info") and hasattr(value, "__wrapped__"):
            self.has_hidden_state = True
            return self._walk(value.__wrapped__)
        if kind.__name__ == "ndarray" and value.dtype.names:
            # The padding between the fields of a record array is arbitrary.
            return self._all("records", [value[name].copy() for name in value.dtype.names])
        if kind.__module__ == "torch.storage" and kind.__name__.endswith("Storage"):
            # The pickle of a tensor's storage holds its address in memory.
            torch, storage = sys.modules["torch"], getattr(value, "_untyped_storage", value)
            return self._walk(torch.empty(0, dtype=torch.uint8).set_(storage.cpu()).numpy())
        treatment = self._treatment(kind)
        if treatment == "own":
            return self._all("own", (kind, getattr(value, "__dict__", None), self._reduced(value)))
        if treatment == "client":
            return self._client(value)
        if treatment == "mock":
            # Inside a client it counts as a hook does.
            self._functions.append(self._all("mock", [vars(value)]))
            return self._functions[-1]
        if treatment in ("machinery", "process"):
            self.has_process |= treatment == "process"
            return self._walk(kind)
        if issubclass(kind, io.IOBase) and getattr(value, "mode", "") in ("a", "ab", "w", "wb"):
            self.outputs.add(os.path.abspath(str(getattr(value, "name", ""))))
            return self._walk(kind)
        return self._all("object", (kind, self._reduced(value) or getattr(value, "__dict__", None)))

    def _reduced(self, value: Any) -> list[Any] | None:
        """The parts that pickle would save."""
        try:
            reduce = copyreg.dispatch_table.get(type(value))
            parts = reduce(value) if reduce else value.__reduce_ex__(5)
            if isinstance(parts, str):
                return [parts]
            return [list(part) if isinstance(part, Iterator) else part for part in parts]
        except Exception:
            is_descriptor = hasattr(type(value), "__get__")
            self.has_hidden_state |= not (is_descriptor or "lock" in type(value).__name__.lower())
            return None

    def _client(self, client: Any) -> bytes:
        """A client counts by its type and settings: its connections come and go."""
        # A web client holds no data of its own, whatever its locks and TLS contexts suggest.
        is_web = _WEB_CLIENTS.fullmatch(_package(type(client)))
        is_hidden = self.has_hidden_state = self.has_hidden_state or not is_web
        members = getattr(client, "__dict__", {})
        if isinstance(client, socket.socket):
            try:
                self.has_private_socket |= is_private(client.getpeername())
            except OSError:
                return self._walk(type(client))
        known = len(self._functions)
        self._walk(members)  # A kept-alive connection is reused without any audit event.
        self.has_hidden_state = is_hidden
        hooks = sorted(self._functions[known:])
        return self._all("client", (type(client), client_settings(members), hooks))
