"""Time importing and comparing two long-form files on sureval and on Oloproof.

    python tests/benchmarks/imports.py PATH/TO/OLOPROOF/bin/python [--rows 100000]

Each tool's whole `scores import BEFORE AFTER` command runs in a fresh process and folder. Every
case has a pass/fail row and a score row. Exits 1 if sureval is not at least five times as fast.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TARGET = 5


def write_scores(path, rows, rate):
    draw = random.Random(rate).random
    with path.open("w", encoding="utf-8") as file:
        file.write("case_id,criterion,score,passed,score_min,score_max\n")
        for case in range(rows // 2):
            file.write(f"case-{case},correct,,{str(draw() < rate).lower()},,\n")
            file.write(f"case-{case},similarity,{draw() ** (1 - rate):.4f},,0,1\n")


def measure(command, files):
    """Seconds on the clock, seconds of CPU, and peak megabytes."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            [command, "scores", "import", *files],
            cwd=folder,
            env=os.environ | {"SUREVAL_HOME": folder},
            stdout=output,
            stderr=output,
        )
        _, status, usage = os.wait4(process.pid, 0)
        elapsed = time.perf_counter() - start
        output.seek(0)
        text = output.read()
    if status or "similarity" not in text:
        sys.exit(f"{command} did not compare the files:\n{text}")
    return elapsed, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("peer_python", type=Path)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    commands = {
        "sureval": Path(sys.executable).with_name("sureval"),
        "oloproof": options.peer_python.absolute().with_name("oloproof"),
    }
    clock = {}
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("before.csv", "after.csv")]
        for path, rate in zip(files, (0.80, 0.82), strict=True):
            write_scores(path, options.rows, rate)
        for tool, command in commands.items():
            runs = [measure(command, files) for _ in range(options.repeats)]
            clock[tool], cpu, memory = map(statistics.median, zip(*runs, strict=True))
            print(f"{tool:<9} {clock[tool]:7.2f} s  {cpu:7.2f} s CPU  {memory:5.0f} MB", flush=True)
    ratio = clock["oloproof"] / clock["sureval"]
    print(f"sureval is {ratio:.1f}x as fast on two files of {options.rows:,} rows")
    return int(ratio < TARGET)


if __name__ == "__main__":
    sys.exit(main())
