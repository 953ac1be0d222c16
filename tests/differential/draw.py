"""Prints reports with one reporting module. Usage: draw.py MODULE < jobs.json > texts.json"""

import importlib
import io
import json
import sys

from pydantic import TypeAdapter
from rich.console import Console


def draw(adapter, job):
    report, baseline = (data and adapter.validate_python(data) for data in job["reports"])
    stream = io.TextIOWrapper(io.BytesIO(), encoding=job["encoding"], newline="")
    colours = "standard" if job["colour"] else None
    console = Console(file=stream, width=job["width"], color_system=colours, highlight=False)
    try:
        report.print(baseline=baseline, console=console, **job["options"])
    except UnicodeEncodeError:
        return None
    stream.seek(0)
    return stream.read()


if __name__ == "__main__":
    adapter = TypeAdapter(importlib.import_module(sys.argv[1]).EvaluationReport)
    json.dump([draw(adapter, job) for job in json.load(sys.stdin)], sys.stdout)
