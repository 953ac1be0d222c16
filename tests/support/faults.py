"""Faults done to real `sureval` processes. Each trial asserts the guarantees and counts events."""

import gc
import shutil
import signal
import subprocess
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager, suppress

from support.cli import spawn, start, sureval
from support.confined import confined
from support.paid_project import CASES, IN_FLIGHT, PaidProject
from sureval_core import Store, list_runs, load_run

MOMENTS = ("store creation", "suite loading", "calls", "judging", "final save")


@contextmanager
def _running(*arguments, cwd):
    """What it prints goes to a file, since a pipe that nobody reads would hold it up."""
    with (
        (cwd / "said").open("a") as said,
        start(*arguments, cwd=cwd, stdout=said, stderr=said) as child,
    ):
        try:
            yield child
        finally:
            child.kill()


def _until(condition, child, pause_s=0.0003):
    deadline = time.monotonic() + 120
    while not condition() and child.poll() is None:
        assert time.monotonic() < deadline
        time.sleep(pause_s)


def _size(path):
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return -1


def _wait_for(moment, project, child, rng):
    log, before = project.home / "store.sqlite-wal", len(project.paid)
    if moment == "store creation":
        _until((project.home / "store.sqlite").exists, child)
        time.sleep(rng.uniform(0, 0.004))
    elif moment == "suite loading":
        # Its blocks take about 300 kB of the log, after 150 kB of empty tables.
        reached = rng.randrange(160_000, 400_000)
        _until(lambda: _size(log) > reached, child)
    elif moment == "final save":
        _until(lambda: b'"ANALYZING"' in (project.folder / "said").read_bytes(), child, 0.005)
        size = _size(log)
        if rng.random() < 0.7:
            _until(lambda: _size(log) != size, child)
        else:
            time.sleep(rng.uniform(0, 0.1))
    else:
        who, count = "system" if moment == "calls" else "judge", rng.randint(1, 6)
        _until(lambda: sum(r[0] == who for r in project.paid[before:]) >= count, child, 0.005)
        time.sleep(rng.uniform(0, 0.03))


def interruptions(folder, rng, how, moments=MOMENTS):
    """One project's run is stopped at each of these moments in turn, and then finished."""
    counts = Counter()
    with PaidProject(folder, seed=rng.random()) as project:
        for moment in moments:
            runs = len(project.statuses)
            (folder / "said").unlink(missing_ok=True)
            with _running("run", "--json", cwd=folder) as child:
                _wait_for(moment, project, child, rng)
                child.send_signal(how)
                child.wait(timeout=120)
            unsaved, err = project.audit(), (folder / "said").read_text()
            status = project.statuses[0] if len(project.statuses) > runs else "no run yet"
            assert "Traceback" not in err and "Internal error" not in err, err
            assert how == signal.SIGKILL or child.returncode == 5 or status == "DECIDED", err
            assert len(unsaved) <= IN_FLIGHT
            counts[f"aimed at {moment}"] += 1
            counts[f"left {status}"] += 1
            counts["calls in flight, repeated"] += len(unsaved)
        counts["committed results, all reused"] += len(project.safe)
        project.finish()
    return counts


def file_size_limit(folder, rng):
    with PaidProject(folder, padding=10) as project:
        limit = f"FSIZE={rng.randrange(1000, 450_000)}"
        return _after_no_space(project, confined(limit, "run", cwd=folder))


@contextmanager
def _small_disk(folder, size):
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def full_disk(folder, rng):
    """Needs the right to mount a tmpfs."""
    with PaidProject(folder, padding=10) as project:
        with _small_disk(project.home, rng.randrange(8_000, 500_000)):
            stopped = spawn("run", cwd=folder)
            with suppress(OSError):
                (project.home / "filler").write_bytes(bytes(10**6))
            listing = spawn("runs", cwd=folder)
            shutil.copytree(project.home, folder / "moved", ignore=lambda *_: ["filler"])
        shutil.copytree(folder / "moved", project.home, dirs_exist_ok=True)
        return _after_no_space(project, stopped, listing)


def _after_no_space(project, stopped, listing=None):
    assert stopped.code in (0, 5), stopped
    assert stopped.code == 0 or "free space" in stopped.words, stopped
    unsaved, counts = project.audit(), Counter({f"exit {stopped.code}": 1})
    assert len(unsaved) <= IN_FLIGHT
    if listing and project.statuses:
        assert listing.code == 0 and project.statuses[0] in listing.out, listing
        counts["listed while still full"] += 1
    counts["committed results, all reused"] += len(project.safe)
    project.finish()
    return counts


def read_only(folder, rng, commands):
    """Commands that read give what they gave before. A run is refused before it pays."""
    with PaidProject(folder, padding=10) as project:
        project.finish()
        project.finish()
        expected = [sureval(*command, cwd=folder) for command in commands]
        gc.collect()  # Closes the stores of those commands.
        paths = [project.home, *project.home.iterdir()]
        before, paid = (project.home / "store.sqlite").read_bytes(), len(project.paid)
        with ExitStack() as undo:
            for path in paths:
                undo.callback(path.chmod, path.stat().st_mode)
                path.chmod(0o555)
            for command, wanted in zip(commands, expected, strict=True):
                done = confined("permissions", *command, cwd=folder)
                assert (done.code, done.out) == (wanted.code, wanted.out), done
            refused = confined("permissions", "run", "--fresh", cwd=folder)
        assert refused.code == 5 and "read-only" in refused.words, refused
        assert ((project.home / "store.sqlite").read_bytes(), len(project.paid)) == (before, paid)
    return Counter({"reading commands": len(commands), "runs refused": 1})


def runs_at_once(folder, rng, count=8):
    """They race to create the store, while it is being pruned whenever that is allowed."""
    counts = Counter({"runs": count})
    with PaidProject(folder, padding=10) as project, ExitStack() as children:
        started = [children.enter_context(_running("run", cwd=folder)) for _ in range(count)]
        while any(child.poll() is None for child in started):
            pruned = sureval("store", "prune", cwd=folder)
            assert pruned.code == 0 or "in use" in pruned.err or "no store" in pruned.err, pruned
            counts["prunes refused" if pruned.code else "prunes done"] += 1
            time.sleep(rng.uniform(0.1, 1))
        for child in started:
            assert child.returncode == 0, (folder / "said").read_text()
        paid = len(project.paid)
        assert sureval("run", cwd=folder).code == 0
        assert sureval("store", "check", cwd=folder).code == 0
        assert len(project.paid) == paid
        with closing(Store(project.home)) as store:
            runs = [load_run(run.id, store=store) for run in list_runs(store)]
            whole = [sum(not case.failed for case in run.cases()) for run in runs]
        assert whole == [CASES] * (count + 1)
    return counts


def failing_server(folder, rng):
    """The system and the judge each fail 30% of calls. No call that succeeded is made again."""
    with PaidProject(folder, failing=0.3, seed=rng.random(), padding=10) as project:
        assert (done := sureval("run", cwd=folder)).code == 0, done
        assert not project.audit()
        with closing(Store(project.home)) as store:
            [metric] = load_run(store=store).metrics
        assert metric.n_observed == sum(who == "judge" for who, *_ in project.paid)
        assert metric.n_observed + metric.n_missing == CASES
        project.failing = 0
        project.finish()
        assert len(project.paid) == 2 * CASES
    return Counter({"calls failed": project.refused, "cases left missing": metric.n_missing})


def killed_prune(folder, rng):
    """The store is as it was or as it should be, and nothing between."""
    with PaidProject(folder, padding=60_000) as project:
        for _ in range(3):
            assert sureval("run", "--fresh", cwd=folder).code == 0
        sureval("store", "prune", cwd=folder)
        log, paid = project.home / "store.sqlite-wal", len(project.paid)
        reached = rng.choice((0, rng.randrange(1_500_000)))
        with _running("store", "prune", "--keep", 1, cwd=folder) as child:
            _until(lambda: _size(log) > reached, child)
        assert (done := sureval("store", "check", cwd=folder)).code == 0, done
        with closing(Store(project.home)) as store:
            whole = [len(load_run(run.id, store=store).cases()) for run in list_runs(store)]
        assert whole in ([CASES], [CASES] * 3)
        assert sureval("run", cwd=folder).code == 0
        assert len(project.paid) == paid
    return Counter({f"left {len(whole)} of 3 runs": 1, "killed": child.returncode != 0})
