"""Comparing runs on workers with local ones, and watching their processes."""

import time
from pathlib import Path

import psutil


def outcomes(result):
    """Everything about each case that does not depend on the clock."""
    return [
        (
            case.scenario.id,
            case.execution.model_dump(exclude={"id", "latency_ms", "started_at"}),
            {name: (j.status, j.outcome, j.error) for name, j in case.judgments.items()},
        )
        for case in result.cases()
    ]


def statuses(result):
    """The error type of each case that has one."""
    executions = {case.scenario.input: case.execution for case in result.cases()}
    return {n: execution.error.type for n, execution in executions.items() if execution.error}


def lines(path):
    return Path(path).read_text().splitlines() if Path(path).exists() else []


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def is_running(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
