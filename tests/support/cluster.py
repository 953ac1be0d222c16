"""A real Dask scheduler and workers, each a process, on 127.0.0.1 with no dashboard."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack

from distributed import Client

from support.workers import wait_until

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
SETTINGS = {
    "DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__INTERVAL": "60s",
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "false",
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "1s",
}


class Cluster(ExitStack):
    def __init__(self, home):
        super().__init__()
        self._home = home

    def __enter__(self):
        file = self._home / "scheduler.json"
        with ExitStack() as starting:
            starting.push(super().__exit__)
            self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", file)
            wait_until(lambda: file.exists() and file.read_text().endswith("}"))
            self.address = json.loads(file.read_text())["address"]
            self.client = self.enter_context(Client(self.address, set_as_default=False))
            starting.pop_all()
        return self

    def _start(self, program, *arguments, cwd=None, env=None):
        command = [sys.executable, "-P", "-m", f"distributed.cli.dask_{program}"]
        process = subprocess.Popen(
            [*command, *map(str, arguments), *LOOPBACK],
            cwd=cwd or self._home,
            env=os.environ | SETTINGS | (env or {}),
            stderr=self.enter_context(open(self._home / "dask.log", "a")),  # noqa: SIM115
        )
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def add_worker(self, cwd, env=None):
        options = ["--nthreads", "1", "--no-nanny", "--local-directory", self._home]
        return self._start("worker", self.address, *options, cwd=cwd, env=env)

    def wait_for(self, workers):
        wait_until(lambda: len(self.client.nthreads()) == workers)
