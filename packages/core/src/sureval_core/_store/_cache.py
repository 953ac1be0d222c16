"""Results by key: reused from earlier runs, and written in groups."""

import asyncio
import hashlib
import sqlite3
import time
from collections.abc import Iterator
from functools import cached_property
from zlib import crc32

from .._fingerprint import CHANGED, SERVICE, Fingerprint, holds
from ._database import Store
from ._key_index import KeyIndex
from ._packing import pack
from ._schema import SOURCE_SHIFT
from ._soundness import dependencies_of

SLOW_CALL_S = 0.01
"""A slower call is committed before its slot is reused; a faster one may wait for its group."""

_RESUMABLE_S = 24 * 3600
_GROUP_BYTES = 2**22


def cache_key(*parts: bytes) -> bytes:
    """A key for JSON texts, none of which can hold the separator."""
    return hashlib.sha256(b"\n".join(parts)).digest()[:16]


class Writer:
    """Holds a run's new results until their group is committed."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.caches: list[Cache] = []
        self._rows: list[tuple[int, bytes | None, bytes]] = []
        self._size = 0
        self._checksums: dict[int, int] = {}

    def add(self, entry_id: int, key: bytes | None, body: bytes) -> None:
        self._rows.append((entry_id, key, pack(body, entry_id)))
        if key:
            source = entry_id >> SOURCE_SHIFT
            self._checksums[source] = crc32(key, self._checksums.get(source, 0))
        self._size += len(body)
        if self._size > _GROUP_BYTES:
            self.flush()

    async def commit(self) -> None:
        """Return once what was added is stored. Calls that ended together share the commit."""
        group = self._rows
        await asyncio.sleep(0)
        if self._rows is group:
            self.flush()

    def flush(self) -> None:
        if not self._rows:
            return
        dependencies = [row for cache in self.caches for row in cache.unsaved_dependencies()]
        rows, self._rows, self._size = self._rows, [], 0
        try:
            with self.store.transaction() as db:
                if dependencies:
                    db.executemany("REPLACE INTO dependencies VALUES (?, ?, ?)", dependencies)
                # After a Ctrl-C that came just as they were committed, the rows are there.
                db.executemany("INSERT OR IGNORE INTO entries VALUES (?, ?, ?)", rows)
                db.executemany(
                    "UPDATE sources SET checksum = ? WHERE id = ?",
                    [(checksum, source) for source, checksum in self._checksums.items()],
                )
        except BaseException:
            # Results stored later must not stand there without these dependencies.
            self._rows = rows
            for cache in self.caches:
                cache.forget_saved()
            raise


class Cache:
    """One function's results.

    `reuse` is `False` to call afresh, `True` to trust the fingerprint even where it is blind, and
    `None` to let results from behind a blind spot do no more than resume an unfinished run.
    """

    def __init__(
        self, writer: Writer, fingerprint: Fingerprint, *, run_id: str, reuse: bool | None
    ) -> None:
        self.fingerprint = fingerprint
        self.oldest_reused: float | None = None
        self._writer = writer
        self._store = writer.store
        self._run_id = run_id
        self._reuse = reuse
        self._source = self._last_id = 0
        self._saved_any = False
        self._unused: dict[int, tuple[float, dict[str, str]]] = {}
        writer.caches.append(self)

    def _usable_sources(self, db: sqlite3.Connection) -> Iterator[tuple[int, int]]:
        known: dict[str, str] = {}
        for source, created_at, settled, checksum in self._store.rows(
            "SELECT id, created_at, settled, checksum FROM sources WHERE key = ? ORDER BY id",
            (self.fingerprint.key,),
        ):
            dependencies = dependencies_of(db, source)
            is_blind = SERVICE in dependencies or SERVICE in self.fingerprint.dependencies
            resumes = not settled and time.time() - created_at < _RESUMABLE_S
            if (self._reuse or resumes or not is_blind) and holds(
                dependencies, self.fingerprint.root, known
            ):
                self._unused[source] = created_at, dependencies
                yield source, checksum

    @cached_property
    def _index(self) -> KeyIndex:
        # A source that another run is writing may gain dependencies: read both as of one moment.
        with self._store.snapshot() as db:
            usable = self._usable_sources(db) if self._reuse is not False else ()
            return KeyIndex(self._store, usable)

    def get(self, key: bytes) -> tuple[int, bytes] | None:
        """The id and body of the newest result under this key."""
        if not (entry_id := self._index.find(key)):
            return None
        rows = self._store.rows("SELECT body, key FROM entries WHERE id = ?", (entry_id,))
        body = self._store.unpacked(rows, entry_id)
        if rows[0][1] != key:
            return None
        if first_use := self._unused.pop(entry_id >> SOURCE_SHIFT, None):
            self.oldest_reused = min(first_use[0], self.oldest_reused or first_use[0])
            self.fingerprint.adopt(first_use[1])
        return entry_id, body

    def put(self, key: bytes | None, body: bytes) -> int:
        """Add a result and return its id. One without a key is kept but never found again."""
        if not self._source:
            with self._store.transaction() as db:
                inserted = db.execute(
                    "INSERT INTO sources (key, run_id, created_at) VALUES (?, ?, ?)",
                    (self.fingerprint.key, self._run_id, time.time()),
                )
            self._source = inserted.lastrowid or 0
            self._last_id = self._source << SOURCE_SHIFT
        self._last_id += 1
        self._writer.add(self._last_id, key, body)
        return self._last_id

    def unsaved_dependencies(self) -> list[tuple[int, str, str]]:
        if not self._source:
            return []
        unsaved = self.fingerprint.take_unsaved()
        if not self._saved_any:
            unsaved, self._saved_any = self.fingerprint.dependencies, True
        return [(self._source, name, value) for name, value in unsaved.items()]

    def forget_saved(self) -> None:
        self._saved_any = False

    def retire_earlier(self) -> None:
        """Reuse no result so far, in this run or a later one: something unseen has changed."""
        with self._store.transaction() as db:
            db.execute(
                "REPLACE INTO dependencies SELECT id, 'unseen:', ? FROM sources WHERE key = ?",
                (CHANGED, self.fingerprint.key),
            )

    def settle(self) -> None:
        """The run has finished, so there is nothing left to resume."""
        with self._store.transaction() as db:
            db.execute(
                "UPDATE sources SET settled = 1 WHERE key = ? AND NOT settled",
                (self.fingerprint.key,),
            )
