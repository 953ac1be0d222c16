"""Small runs for tests of the engine."""

import subprocess
import sys
import textwrap
from pathlib import Path

from sureval import IntervalThresholdRule, ReleasePolicy, RetryPolicy, evaluate
from sureval.evaluators import ExactMatch

CORRECT = ExactMatch(criterion="correct")
NO_WAITING = RetryPolicy(base_s=0)


def rows(count, expected="yes"):
    return [{"id": f"c{n}", "input": n, "expected": expected} for n in range(count)]


def floor(threshold, **settings):
    rule = IntervalThresholdRule(id="floor", metric="correct", direction="min", threshold=threshold)
    return ReleasePolicy(rules=[rule], **settings)


def run(system, dataset=3, evaluators=(CORRECT,), **options):
    dataset = rows(dataset) if isinstance(dataset, int) else dataset
    options.setdefault("retry_policy", NO_WAITING)
    return evaluate(system=system, dataset=dataset, evaluators=evaluators, **options)


def calls(result):
    return result.run.spend.system_calls


def write(name, text):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text), encoding="utf-8")


def start_script(text):
    write("script.py", text)
    command = [sys.executable, "-B", "script.py"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def run_script(text):
    with start_script(text) as child:
        try:
            out, err = child.communicate(timeout=120)
        finally:
            child.kill()
    assert child.returncode == 0, err
    return out.strip()
