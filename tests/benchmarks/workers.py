"""Time `sureval run` with and without `--workers`.

    python tests/benchmarks/workers.py [--workers 2] [--cases 1000] [--repeats 3]

Each figure is the best whole-process time, start-up included, in a new folder. The system or the
evaluator spends about 10 ms a case in pure Python. `ceiling` is what bare processes gain on the
same work, so it shows a machine that is busy or has fewer cores than it says. `instant` does no
work on 50 times the cases, and shows what crossing between processes costs.
Exits 1 if a workload that is bound by the CPU gains less than 1.6 times.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TARGET = 1.6
APP = """
from sureval.evaluators import evaluator

def work(steps):
    total = 0
    for n in range(steps):
        total += n * n % 7
    return total

def answer(n):
    return work({system_steps})

@evaluator(criterion="sound")
def sound(case):
    return work({evaluator_steps}) >= 0
"""
PROJECT = """
project: bench
dataset: cases.jsonl
system: {name: bench, callable: "app:answer"}
evaluators: [{type: custom, callable: "app:sound"}]
"""
STEPS = 200_000
BARE = "def work():\n    total = 0\n    for n in range({}): total += n * n % 7\nwork()"


def timed_run(system_steps, evaluator_steps, cases, options):
    with tempfile.TemporaryDirectory() as folder:
        app = APP.format(system_steps=system_steps, evaluator_steps=evaluator_steps)
        Path(folder, "app.py").write_text(app)
        Path(folder, "sureval.yaml").write_text(PROJECT)
        rows = (json.dumps({"id": n, "input": n}) + "\n" for n in range(cases))
        Path(folder, "cases.jsonl").write_text("".join(rows))
        started = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-m", "sureval_cli", "run", *options],
            cwd=folder,
            env=os.environ | {"SUREVAL_HOME": folder},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0 and "100.0%" in done.stdout, done.stdout + done.stderr
        return time.perf_counter() - started


def timed_bare(processes, steps):
    started = time.perf_counter()
    command = [sys.executable, "-c", BARE.format(steps // processes)]
    for child in [subprocess.Popen(command) for _ in range(processes)]:
        child.wait()
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    workers, cases = ["--workers", str(given.workers)], given.cases
    workloads = {
        "ceiling": lambda on: timed_bare(given.workers if on else 1, STEPS * cases // 2),
        "system": lambda on: timed_run(STEPS, 0, cases, workers * on),
        "evaluator": lambda on: timed_run(0, STEPS, cases, workers * on),
        "instant": lambda on: timed_run(0, 0, cases * 50, workers * on),
    }
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    gains = {}
    for name, measure in workloads.items():
        pairs = [(measure(False), measure(True)) for _ in range(given.repeats)]
        alone, together = map(min, zip(*pairs, strict=True))
        gains[name] = alone / together
        print(f"{name:10} {alone:6.2f} s alone {together:6.2f} s on workers {gains[name]:5.2f}x")
    return min(gains["system"], gains["evaluator"]) < TARGET


if __name__ == "__main__":
    sys.exit(main())
