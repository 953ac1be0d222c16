"""A small project on disk, whose system logs each call."""

import json
from pathlib import Path

from support.cli import write

APP = """
import os

WRONG_BELOW = {wrong}


def answer(number):
    with open("calls.log", "a") as log:
        log.write(f"{{number}}\\n")
    {body}
    return "odd" if number % 2 and number >= WRONG_BELOW else "even"
"""
FLOOR = {"id": "floor", "metric": "right", "min": 0.8}
NO_WORSE = {"id": "no-worse", "metric": "right", "kind": "non_inferiority", "margin": 0.1}
RIGHT = {"type": "exact_match", "criterion": "right"}


def cases(count):
    return [
        {"id": f"c{n}", "input": n, "expected": "odd" if n % 2 else "even"} for n in range(count)
    ]


def set_app(folder, *, failures=0, body="pass"):
    """The system gets the first `failures` odd numbers wrong. `body` is one more line of it."""
    write(folder, {"app.py": APP.format(wrong=2 * failures, body=body)})


def set_policy(folder, *rules, name="release.yaml", **keys):
    write(folder, {name: json.dumps({"rules": rules, **keys})})


def set_project(folder, *, system=None, **keys):
    system = {"name": "parity", "callable": "app:answer"} | (system or {})
    file = {"project": "parity", "dataset": "cases.jsonl", "system": system, "evaluators": [RIGHT]}
    write(folder, {"sureval.yaml": json.dumps(file | keys)})


def make_project(folder, *, count=100, failures=0, body="pass", rules=(FLOOR,), **keys):
    write(folder, {"cases.jsonl": cases(count)})
    set_app(folder, failures=failures, body=body)
    set_project(folder, **keys)
    if rules:
        set_policy(folder, *rules)
    return folder


def calls(folder):
    log = Path(folder, "calls.log")
    return log.read_text().split() if log.exists() else []
