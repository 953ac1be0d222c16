"""Runs the `sureval` command under a limit: `python confined.py LIMIT ARGUMENTS...`.

LIMIT is `FSIZE=BYTES`, `AS=BYTES`, or `permissions`, which binds root by file modes too.
"""

import ctypes
import os
import resource
import subprocess
import sys

_PR_CAPBSET_DROP, _CAP_DAC_OVERRIDE = 24, 1


def confined(limit, *arguments, cwd, env=None):
    from support.cli import Done, environment

    done = subprocess.run(
        [sys.executable, "-I", __file__, limit, *map(str, arguments)],
        cwd=cwd,
        # Each thread of these would reserve address space, so the cap would depend on the cores.
        env=environment({"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"} | (env or {})),
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )
    return Done(done.returncode, done.stdout, done.stderr)


if __name__ == "__main__":
    name, _, size = sys.argv[1].partition("=")
    if size:
        resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (int(size), int(size)))
    elif os.geteuid() == 0 and ctypes.CDLL(None).prctl(
        _PR_CAPBSET_DROP, _CAP_DAC_OVERRIDE, 0, 0, 0
    ):
        sys.exit("Root's right to ignore file modes could not be dropped.")
    os.execv(sys.executable, [sys.executable, "-B", "-m", "sureval_cli", *sys.argv[2:]])
