import gc
import random
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from support.cli import sureval
from support.damage import PAGE, Victim


@pytest.fixture(scope="module", params=[False, True], ids=["small", "large"])
def victim(request, tmp_path_factory):
    return Victim(tmp_path_factory.mktemp("victim"), random.Random(0), large=request.param)


def edited(victim, tmp_path, *statements):
    path = tmp_path / "edited.sqlite"
    path.write_bytes(victim.sound)
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        for statement in statements:
            db.execute(statement)
    return path.read_bytes()


def test_flipped_bytes(victim):
    rng = random.Random(0)
    pages = rng.sample(range(victim.pages), 6)
    assert sum((victim.meet(victim.flipped(rng, page)) for page in pages), Counter())["refused"]


def test_a_file_that_is_cut_short_or_no_database(victim):
    for content in (victim.sound[: 9 * PAGE], victim.sound[:50], b"id,input\n" * 999):
        assert victim.meet(content)["refused"]


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM entries WHERE id >> 32 = (SELECT max(id) FROM sources)",
        "UPDATE entries SET body = (SELECT body FROM entries ORDER BY id LIMIT 1)",
        "PRAGMA user_version = 0",
        "PRAGMA application_id = 7",
    ],
)
def test_damage_that_sqlite_takes_for_sound(victim, tmp_path, statement):
    assert victim.meet(edited(victim, tmp_path, statement))["refused"]
    assert sureval("store", "check", cwd=victim.folder).code == 5
    gc.collect()
    before = victim.path.read_bytes()
    assert sureval("store", "prune", "--keep", 1, cwd=victim.folder).code == 5
    gc.collect()
    assert victim.path.read_bytes() == before


def test_a_newer_store_is_left_untouched_with_its_log(victim, tmp_path):
    newer, home = tmp_path / "store.sqlite", tmp_path / "home"
    newer.write_bytes(victim.sound)
    (home / ".sureval").mkdir(parents=True)
    with closing(sqlite3.connect(newer, isolation_level=None)) as db:
        db.execute("PRAGMA user_version = 99")
        copies = [shutil.copy(f"{newer}{end}", home / ".sureval") for end in ("", "-wal")]
    before = [Path(copy).read_bytes() for copy in copies]
    done = sureval("run", cwd=victim.folder, env={"SUREVAL_HOME": str(home)})
    gc.collect()
    assert done.code == 5 and "has format 99" in done.err and "Upgrade" in done.err
    assert [Path(copy).read_bytes() for copy in copies] == before
