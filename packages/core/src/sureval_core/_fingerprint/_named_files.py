"""Files that code names. Native libraries and `exists()` reach them without an audit event."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from ._places import is_project

MAX_FOLDER_FILES = 2000

_PATH = re.compile(r"[^\s\0<>|*?{}]([^\n\0<>|*?{}]{0,258})")
_FILE_NAME = re.compile(r"\S*\w\.[A-Za-z]\w{0,11}")


def named_files(texts: Iterable[str], bases: set[str], *, open_folders: bool) -> set[str] | None:
    """The files that these strings may name from these folders; `None` if there are too many.

    A file that is not there counts too, since creating it may change the answers.
    """
    texts = [text for text in texts if _PATH.fullmatch(text) and "://" not in text]
    direct = {path: text for text in texts for path in _from(bases, text)}
    folders = set(filter(os.path.isdir, direct))
    files = {p for p, text in direct.items() if _FILE_NAME.fullmatch(text) or os.path.isfile(p)}
    for name in filter(_FILE_NAME.fullmatch, texts):
        files.update(filter(os.path.isfile, _from(folders, name)))
    files -= folders
    for folder in folders if open_folders else ():
        if not any(os.path.join(base, "").startswith(os.path.join(folder, "")) for base in bases):
            inside = list(islice(_files_under(folder), MAX_FOLDER_FILES + 1))
            if len(inside) > MAX_FOLDER_FILES:
                return None
            files.update(inside)
    return set(filter(is_project, files))


def _from(folders: set[str], text: str) -> set[str]:
    return {os.path.normpath(os.path.join(folder, text)) for folder in folders}


def _files_under(folder: str) -> Iterator[str]:
    if is_project(os.path.join(folder, "")):
        for parent, _, names in os.walk(folder):
            yield from (os.path.join(parent, name) for name in names)
