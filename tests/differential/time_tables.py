"""CPU seconds to print a large table and diff, with us and with pydantic-evals.

Usage: python tests/differential/time_tables.py (PYDANTIC_EVALS_PYTHON as for the tests)
"""

import hashlib
import importlib
import io
import json
import os
import statistics
import subprocess
import sys
import time

from pydantic import TypeAdapter
from rich.console import Console

CASES = 2000
ROUNDS = 3


def case(number, shift):
    def result(name, value):
        return {name: {"name": name, "value": value, "reason": None, "source": name}}

    varied = number * 37 + shift
    return {
        "name": f"case_{number}",
        "inputs": {"question": "where is my parcel " * (1 + number % 8)},
        "metadata": None,
        "expected_output": None,
        "output": {"label": "refund" if varied % 3 else "other"},
        "metrics": {"tokens": 40 + varied % 300},
        "attributes": {},
        "scores": result("quality", varied % 1009 / 1009),
        "labels": result("tone", "calm" if varied % 5 else "curt"),
        "assertions": result("correct", varied % 10 > 0),
        "task_duration": 0.01 + varied % 977 / 1000,
        "total_duration": 1.0,
    }


def time_once(module, workload):
    adapter = TypeAdapter(importlib.import_module(module).EvaluationReport)
    new, old = (
        adapter.validate_python({"name": "run", "cases": [case(n, shift) for n in range(CASES)]})
        for shift in (0, 3)
    )
    console = Console(file=io.StringIO(), width=200)
    baseline = old if workload == "diff" else None
    start = time.process_time()
    new.print(baseline=baseline, console=console, include_input=True, include_output=True)
    seconds = time.process_time() - start
    return seconds, hashlib.sha256(console.file.getvalue().encode()).hexdigest()


def compare(workload):
    peer = os.environ.get("PYDANTIC_EVALS_PYTHON", sys.executable)
    tools = [(sys.executable, "sureval_reporting"), (peer, "pydantic_evals.reporting")] * ROUNDS
    runs = [
        json.loads(subprocess.check_output([python, __file__, module, workload]))
        for python, module in tools
    ]
    if len({digest for _, digest in runs}) > 1:
        sys.exit(f"The {workload} texts differ.")
    ours, theirs = (statistics.median(seconds for seconds, _ in runs[side::2]) for side in (0, 1))
    print(f"{workload}: sureval {ours:.2f} s, pydantic-evals {theirs:.2f} s, {theirs / ours:.1f}x")


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(time_once(*sys.argv[1:])))
    else:
        compare("table")
        compare("diff")
