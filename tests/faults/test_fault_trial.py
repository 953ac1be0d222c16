"""The short form of tests/benchmarks/fault_trial.py."""

import random
import signal
import sys

import pytest

from support import faults

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="It uses POSIX signals and limits.")


@pytest.fixture
def rng():
    return random.Random(0)


def test_a_kill_at_any_moment_loses_nothing_that_was_committed(tmp_path, rng):
    counts = faults.interruptions(tmp_path, rng, signal.SIGKILL)
    assert counts["left RUNNING"] and counts["committed results, all reused"]


def test_ctrl_c_stores_a_partial_run_that_resumes(tmp_path, rng):
    assert faults.interruptions(tmp_path, rng, signal.SIGINT, ["judging"])["left CANCELLED"]


def test_a_store_that_cannot_grow_stops_the_run_and_keeps_its_results(tmp_path, rng):
    assert faults.file_size_limit(tmp_path, rng)["exit 5"]


def test_a_read_only_store_is_read_and_never_written(tmp_path, rng):
    assert faults.read_only(tmp_path, rng, [("gate",), ("compare", "latest", "latest~1")])


def test_runs_at_once_share_one_store(tmp_path, rng):
    assert faults.runs_at_once(tmp_path, rng, count=3)["runs"] == 3


def test_a_server_that_fails_three_calls_in_ten(tmp_path, rng):
    assert faults.failing_server(tmp_path, rng)["calls failed"]


def test_a_killed_prune_leaves_whole_runs(tmp_path, rng):
    assert faults.killed_prune(tmp_path, rng)
