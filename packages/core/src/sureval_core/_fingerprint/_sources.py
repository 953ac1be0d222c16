"""What the text of the project's modules says they depend on."""

import ast
import importlib.util
import os
import re
import sys
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.machinery import EXTENSION_SUFFIXES

from ._places import is_ours, is_project, is_project_module

_IMPORT = re.compile(
    rb"[\n;:][ \t]*((?:from|import)\b(?:[^\n#;(\\]|\\\r?\n|\((?:#[^\n]*+|[^()])*+\))*+)"
)
_VARIABLE = re.compile(rb"""["']([A-Z][A-Z0-9_]+)["']""")
_READS_ENVIRONMENT = re.compile(rb"environ|getenv")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_NAMES_A_FILE = re.compile(rb"""\w\.[A-Za-z]\w{0,11}["']""")
_READING = re.compile(r"open|read|load|from_|parse")
_IMPORTS_BY_NAME = re.compile(
    rb"import_module|__import__|sys\.modules|resolve_name|runpy|pydoc|entry_points"
    rb"|import_string|ImportString|hydra\.utils"
)


@dataclass(frozen=True)
class _Source:
    imports: set[tuple[int, tuple[str, ...]]]
    """Each import's level of leading dots, and the parts of its name."""
    variables: set[str]
    imports_by_name: bool


def _texts(node: ast.AST) -> set[str]:
    constants = (part.value for part in ast.walk(node) if isinstance(part, ast.Constant))
    return {constant for constant in constants if isinstance(constant, str)}


@lru_cache(maxsize=256)
def _statements(text: bytes) -> list[ast.stmt]:
    try:
        return ast.parse(text).body
    except (SyntaxError, ValueError):
        return []


@lru_cache(maxsize=2048)
def _scan(text: bytes) -> _Source:
    """Only the import statements are parsed: whole modules would take seconds in a big project."""
    imports: set[tuple[int, tuple[str, ...]]] = set()
    for statement in _IMPORT.findall(b"\n" + text.removeprefix(BOM_UTF8)):
        for node in _statements(statement):
            if isinstance(node, ast.Import):
                imports.update((0, tuple(alias.name.split("."))) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = node.module.split(".") if node.module else []
                imports.update((node.level, (*module, alias.name)) for alias in node.names)
    named = _VARIABLE.findall(text) if _READS_ENVIRONMENT.search(text) else ()
    return _Source(imports, set(map(os.fsdecode, named)), bool(_IMPORTS_BY_NAME.search(text)))


def _source(path: str) -> bytes:
    if not path.endswith(".py"):
        return b""
    with open(path, "rb") as file:
        return file.read()


@dataclass
class ImportGraph:
    files: set[str] = field(default_factory=set)
    packages: set[str] = field(default_factory=set)
    variables: set[str] = field(default_factory=set)


def follow_imports(files: Iterable[str]) -> ImportGraph:
    """Everything that these modules import, at any depth and inside functions, importing none."""
    graph = ImportGraph()
    waiting, followed = list(files), set()
    while waiting:
        path = waiting.pop()
        if path in graph.files or not os.path.isfile(path):
            continue
        graph.files.add(path)
        source = _scan(_source(path))
        graph.variables |= source.variables
        for level, parts in source.imports:
            if level:
                folder = os.path.normpath(os.path.join(path, *[os.pardir] * level))
                waiting += [os.path.join(folder, "__init__.py"), *_files_along([folder], parts)]
            elif parts not in followed:
                followed.add(parts)
                waiting += _absolute(parts, graph)
        if source.imports_by_name:
            waiting += _loaded_beside(path)
    return graph


def _absolute(parts: Sequence[str], graph: ImportGraph) -> list[str]:
    try:
        spec = importlib.util.find_spec(parts[0])
    except (ImportError, ValueError):
        spec = None
    folders = list(spec.submodule_search_locations or ()) if spec else []
    origin = [spec.origin] if spec and spec.has_location and spec.origin else []
    if any(map(is_project, origin or folders)):
        return [*origin, *_files_along(folders, parts[1:])]
    if not any(map(is_ours, origin)):
        graph.packages.add(parts[0])
    return []


def _files_along(folders: list[str], parts: Sequence[str]) -> Iterator[str]:
    for folder in folders:
        for part in parts:
            folder = os.path.join(folder, part)
            yield from (f"{folder}.py", os.path.join(folder, "__init__.py"))
            yield from (folder + suffix for suffix in EXTENSION_SUFFIXES)


def _loaded_beside(path: str) -> list[str]:
    """Importing by name raises no event for a module that is loaded already: take them all."""
    modules = [module for module in list(sys.modules.values()) if is_project_module(module)]
    files = (getattr(module, "__dict__", {}).get("__file__") for module in modules)
    return [file for file in files if isinstance(file, str) and file != path]


def texts_behind(path: str, names: set[str]) -> set[str]:
    """The string literals of the top-level statements that built these globals."""
    return _texts_behind(_statements(_source(path)), names)


def texts_read_at_import(path: str) -> set[str]:
    """The string literals that the module's top level may have given to a reader of files."""
    text = _source(path)
    if not _NAMES_A_FILE.search(text):
        return set()
    statements = _statements(text)
    readers = {s.name for s in statements if isinstance(s, _DEFINITIONS) and _reads(s, set())}
    run = (s for s in statements if not (isinstance(s, _DEFINITIONS) or _is_main_guard(s)))
    reading = [statement for statement in run if _reads(statement, readers)]
    names = {name.id for statement in reading for name in _names(statement)}
    return _texts_behind(statements, names).union(*map(_texts, reading))


def _is_main_guard(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and "__main__" in _texts(statement.test)


def _reads(statement: ast.stmt, readers: set[str]) -> bool:
    called = (node.func for node in ast.walk(statement) if isinstance(node, ast.Call))
    names = (getattr(function, "attr", None) or getattr(function, "id", "") for function in called)
    return any(name in readers or _READING.search(name) for name in names)


def _names(statement: ast.stmt) -> list[ast.Name]:
    return [node for node in ast.walk(statement) if isinstance(node, ast.Name)]


def _texts_behind(statements: list[ast.stmt], names: set[str]) -> set[str]:
    wanted, texts = set(names), set()
    for statement in reversed(statements):
        used = _names(statement)
        if isinstance(statement, _DEFINITIONS):
            builds = statement.name in wanted
        else:
            builds = any(isinstance(name.ctx, ast.Store) and name.id in wanted for name in used)
        if builds:
            wanted |= {name.id for name in used}
            texts |= _texts(statement)
    return texts
