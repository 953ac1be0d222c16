"""Files that code names. Native libraries and `exists()` reach them without an audit event."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from ._places import is_project

MAX_FOLDER_FILES = 2000

_PATH = re.compile(r"[^\s\0<>|*?{}]([^\n\0<>|*?{}]{0,258})")
_FILE_NAME = re.compile(r"\S*\w\.[A-Za-z]\w{0,11}|(\S*/)?\.env")


def named_files(texts: Iterable[str], bases: set[str], *, open_folders: bool) -> set[str] | None:
    """The files that these strings may name from these folders; `None` if there are too many.

    A file that is not there counts too, since creating it may change the answers.
    """
    texts = [text for text in _paths(texts) if not text.endswith(".log")]
    direct = {path: text for text in texts for path in _from(bases, text)}
    folders = set(filter(os.path.isdir, direct))
    files = {p for p, text in direct.items() if _FILE_NAME.fullmatch(text) or os.path.isfile(p)}
    for name in filter(_FILE_NAME.fullmatch, texts):
        files.update(filter(os.path.isfile, _from(folders, name)))
    files -= folders
    for folder in named_folders(texts, bases) if open_folders else ():
        inside = list(islice(_files_under(folder), MAX_FOLDER_FILES + 1))
        if len(inside) > MAX_FOLDER_FILES:
            return None
        files.update(inside)
    return set(filter(is_project, files))


def named_folders(texts: Iterable[str], bases: set[str]) -> set[str]:
    """The folders that these strings may name, but for the bases and those above them."""
    named = {path for text in _paths(texts) for path in _from(bases, text) if os.path.isdir(path)}
    return {
        folder
        for folder in named
        if is_project(os.path.join(folder, "")) and not any(is_within(b, folder) for b in bases)
    }


def outermost(folders: set[str]) -> list[str]:
    return sorted(f for f in folders if not any(is_within(f, other) for other in folders - {f}))


def _paths(texts: Iterable[str]) -> list[str]:
    return [text for text in texts if _PATH.fullmatch(text) and "://" not in text]


def is_within(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def _from(folders: set[str], text: str) -> set[str]:
    return {os.path.normpath(os.path.join(folder, text)) for folder in folders}


def _files_under(folder: str) -> Iterator[str]:
    for parent, _, names in os.walk(folder):
        yield from (os.path.join(parent, name) for name in names)
