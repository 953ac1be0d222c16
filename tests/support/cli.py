"""Running the `sureval` command, in this process or as one of its own."""

import io
import json
import os
import subprocess
import sys
import textwrap
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from sureval_cli import run_command

COMMAND = (sys.executable, "-m", "sureval_cli")


@dataclass
class Done:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def events(self):
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def words(self):
        """Both streams, with wrapped lines joined."""
        return " ".join(f"{self.out} {self.err}".split())


def environment(env=None):
    own = {k: v for k, v in os.environ.items() if k not in ("SUREVAL_HOME", "FORCE_COLOR")}
    return own | {"COLUMNS": "100"} | (env or {})


def sureval(*arguments, cwd, env=None, stdin=""):
    """In this process, which is quick. Modules under `cwd` are forgotten afterwards."""
    # Another test may have left its own `app` loaded.
    for name in {path.stem for path in Path(cwd).glob("*.py")} - sys.stdlib_module_names:
        sys.modules.pop(name, None)
    out, err, known = io.StringIO(), io.StringIO(), set(sys.modules)
    with (
        chdir(cwd),
        redirect_stdout(out),
        redirect_stderr(err),
        mock.patch.object(sys, "stdin", io.StringIO(stdin)),
        mock.patch.object(sys, "path", list(sys.path)),
        mock.patch.dict(os.environ, environment(env), clear=True),
    ):
        added = set(sys.path)
        code = run_command([str(argument) for argument in arguments])
        _forget(set(sys.modules) - known, tuple(set(sys.path) - added))
    return Done(code, out.getvalue(), err.getvalue())


def _forget(names, folders):
    def home(name):
        members = getattr(sys.modules[name], "__dict__", {})
        return str(members.get("__file__") or next(iter(members.get("__path__", ())), ""))

    for name in [name for name in names if home(name).startswith(folders)]:
        del sys.modules[name]
    for folder in [folder for folder in sys.path_importer_cache if folder.startswith(folders)]:
        del sys.path_importer_cache[folder]


def start(*arguments, cwd, env=None, **options):
    """The real command, started and not waited for."""
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.PIPE}
    return subprocess.Popen(
        [*COMMAND, *map(str, arguments)],
        cwd=cwd,
        env=environment(env),
        encoding="utf-8",
        **streams | options,
    )


def spawn(*arguments, cwd, env=None, stdin="", timeout=120):
    """The real command, as a process of its own."""
    with start(*arguments, cwd=cwd, env=env) as process:
        try:
            out, err = process.communicate(stdin, timeout=timeout)
        finally:
            process.kill()
    return Done(process.returncode, out, err)


def write(folder, files):
    """Write files by relative path. Text is dedented; a list becomes JSON lines."""
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content)
        path.write_text(textwrap.dedent(content).lstrip("\n"), encoding="utf-8")
    return Path(folder)
