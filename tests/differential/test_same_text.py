"""Ordinary reports read the same as with pydantic-evals 2.85.0.

It must be importable here, or by the Python that PYDANTIC_EVALS_PYTHON names.
"""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest
from rich.console import Console
from rich.text import Text

from support import generated_reports

PEER_PYTHON = os.environ.get("PYDANTIC_EVALS_PYTHON", sys.executable)
REPORTS = 150


def draw(python, module, jobs):
    command = [python, Path(__file__).with_name("draw.py"), module]
    done = subprocess.run(
        command, input=json.dumps(jobs), stdout=subprocess.PIPE, text=True, check=True
    )
    return json.loads(done.stdout)


def ordinary_job(seed, *, width, encoding="utf-8", colour=False):
    rng = random.Random(f"{seed} {width} {encoding} {colour}")
    report, baseline = generated_reports.report_and_baseline(rng)
    options = generated_reports.options(rng)
    if baseline and report["cases"] and len(baseline["cases"]) > len(report["cases"]):
        options["include_removed_cases"] = False  # We would average the paired cases only.
    if not baseline and not options.get("include_averages", True):
        # A crash changes our Averages row and nothing else.
        given = ("name", "inputs", "metadata", "expected_output")
        error = {"error_message": rng.choice(["", "No [b]luck"]), "error_stacktrace": "a\n  b\n"}
        report["failures"] = [
            {key: case[key] for key in given} | error for case in report["cases"][:2]
        ]
    job = {"reports": [report, baseline], "options": options, "width": width}
    return job | {"encoding": encoding, "colour": colour}


def both(jobs):
    ours = draw(sys.executable, "sureval_reporting", jobs)
    return list(zip(ours, draw(PEER_PYTHON, "pydantic_evals.reporting", jobs), strict=True))


@pytest.mark.parametrize("width", [40, 60, 80, 120, 200])
def test_same_text(width):
    for ours, theirs in both([ordinary_job(seed, width=width) for seed in range(REPORTS)]):
        assert ours == theirs


def test_same_text_on_an_ascii_stream():
    drawn = both([ordinary_job(seed, width=200, encoding="ascii") for seed in range(REPORTS)])
    assert all(ours for ours, _ in drawn)
    comparable = [(ours, theirs) for ours, theirs in drawn if theirs is not None]
    assert len(comparable) > REPORTS / 10  # The others hold text that stops pydantic-evals.
    for ours, theirs in comparable:
        assert ours == theirs


def styled_characters(ansi):
    segments = Text.from_ansi(ansi).render(Console())
    return [(char, str(s.style or "")) for s in segments for char in s.text if not char.isspace()]


def test_same_colours():
    for ours, theirs in both(
        [ordinary_job(seed, width=120, colour=True) for seed in range(REPORTS)]
    ):
        assert styled_characters(ours) == styled_characters(theirs)
