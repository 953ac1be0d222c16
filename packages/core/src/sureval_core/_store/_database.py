"""Opening the store, and its transactions."""

import hashlib
import os
import sqlite3
import sys
import threading
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from sureval_protocols import ConfigError, EvidenceError

from .._root import STORE_FOLDER, store_path
from ._packing import pack, unpack
from ._schema import APPLICATION_ID, FORMAT_VERSION, STEPS

_BUSY_TIMEOUT_S = 60


class Store:
    """One SQLite file, created on first use. Several processes may share it."""

    def __init__(self, path: str | os.PathLike[str] | None = None, *, create: bool = True) -> None:
        """`path` is the file or a folder for it; `""` gives a store that vanishes when closed."""
        self.path = store_path() if path is None else Path(path).resolve()
        is_scratch = path == ""
        if not is_scratch and self.path.is_dir():
            self.path /= "store.sqlite"
        self._lock = threading.RLock()
        with self._explained():
            if not is_scratch and not self.path.exists():
                if not create:
                    raise ConfigError(f"There is no store at {self.path} yet. Run `sureval run`.")
                self._make_folder()
            self._db = sqlite3.connect(
                "" if is_scratch else self.path,
                timeout=_BUSY_TIMEOUT_S,
                isolation_level=None,
                check_same_thread=False,
            )
            self.close = weakref.finalize(self, self._db.close)
            self._prepare()

    def _make_folder(self) -> None:
        folder = self.path.parent
        folder.mkdir(parents=True, exist_ok=True)
        if folder.name == STORE_FOLDER and not (folder / ".gitignore").exists():
            (folder / ".gitignore").write_text("*\n")
            print(f"Created the local store in {folder} (git ignores it).", file=sys.stderr)

    def _prepare(self) -> None:
        if self._format() < FORMAT_VERSION:
            self._switch_to_wal()
            with self.transaction() as db:
                for step in STEPS[self._format() :]:
                    for statement in step:
                        db.execute(statement)
                db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        # A commit then survives a killed process without waiting for the disk.
        self._db.execute("PRAGMA synchronous = NORMAL")

    def _format(self) -> int:
        version, application, tables = self._db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_user_version, pragma_application_id"
        ).fetchone()
        if application != APPLICATION_ID and tables:
            raise EvidenceError(f"{self.path} is not a sureval store. It was left untouched.")
        if version > FORMAT_VERSION:
            raise EvidenceError(
                f"{self.path} has format {version}, and this sureval reads up to {FORMAT_VERSION}."
                " Upgrade sureval. The store was left untouched."
            )
        return int(version)

    def _switch_to_wal(self) -> None:
        # SQLite does not wait for this lock, which another first run may hold.
        deadline = time.monotonic() + _BUSY_TIMEOUT_S
        while True:
            try:
                self._db.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, OSError) as error:
            raise self._explain(error) from error

    def _explain(self, error: Exception) -> EvidenceError:
        if isinstance(error, sqlite3.OperationalError | OSError):
            return EvidenceError(
                f"The store at {self.path} cannot be used: {error}. Check its permissions and the"
                " free space, or set SUREVAL_HOME to another folder. What it holds is kept."
            )
        return EvidenceError(
            f"The store at {self.path} is damaged: {error}. It was left untouched."
            " Restore it from a copy, or move it aside to start a new one."
        )

    def transaction(self) -> AbstractContextManager[sqlite3.Connection]:
        """All or nothing. One opened inside another joins it."""
        return self._begun("BEGIN IMMEDIATE")

    def snapshot(self) -> AbstractContextManager[sqlite3.Connection]:
        """Reads that all see the store as of one moment."""
        return self._begun("BEGIN")

    @contextmanager
    def _begun(self, begin: str) -> Iterator[sqlite3.Connection]:
        with self._lock, self._explained():
            if self._db.in_transaction:
                yield self._db
                return
            try:
                self._db.execute(begin)
                yield self._db
                self._db.execute("COMMIT")
            except BaseException:
                self._db.rollback()
                raise

    def rows(self, query: str, parameters: Sequence[Any] = ()) -> list[Any]:
        try:
            with self._lock:
                return self._db.execute(query, parameters).fetchall()
        except sqlite3.DatabaseError as error:
            raise self._explain(error) from error

    def put_blob(self, data: bytes) -> str:
        key = hashlib.sha256(data).hexdigest()[:32]
        if not self.rows("SELECT 1 FROM blobs WHERE digest = ?", (key,)):
            with self.transaction() as db:
                db.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?)", (key, pack(data)))
        return key

    def blob(self, key: str) -> bytes:
        return self._body("SELECT data FROM blobs WHERE digest = ?", key)

    def entry(self, entry_id: int) -> bytes:
        return self._body("SELECT body FROM entries WHERE id = ?", entry_id)

    def _body(self, query: str, key: object) -> bytes:
        for (data,) in self.rows(query, (key,)):
            return unpack(data)
        raise self._explain(LookupError(f"record {key} is gone"))


def open_store(store: Store | str | os.PathLike[str] | None, *, create: bool = True) -> Store:
    return store if isinstance(store, Store) else Store(store, create=create)
