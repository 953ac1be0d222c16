"""Changes that reach a system through libraries, and reruns that only look like changes."""

import http.client
import os
import sys
from pathlib import Path

import pytest

from support.folders import import_anew
from support.runs import calls, run, run_script, write
from support.servers import Server
from sureval_core._fingerprint import _audit

SCRIPT = """
    import sys
    sys.path.insert(0, "site-packages")
    from {module} import answer
    from sureval import evaluate
    from sureval.evaluators import ExactMatch
    result = evaluate(system=answer, dataset=[{{"id": 1, "input": 1, "expected": "yes"}}],
                      evaluators=[ExactMatch(criterion="correct")])
    print(result.metrics[0].estimate, result.run.spend.system_calls)
"""
# Stands in for native code: nothing that it reads is seen.
NATIVE_READER = """
    from sureval_core._fingerprint import UNWATCHED, watching
    def read(path):
        watching.set(UNWATCHED)
        with open(path) as file:
            return file.read()
"""


@pytest.fixture
def library(monkeypatch):
    """Installs a package, and forgets it afterwards."""
    names = []

    def install(name, text):
        write(f"site-packages/{name}/__init__.py", text)
        monkeypatch.syspath_prepend(Path("site-packages").resolve())
        monkeypatch.delitem(sys.modules, name, raising=False)
        names.append(name)

    yield install
    for name in names:
        sys.modules.pop(name, None)


def outcome():
    result = run(import_anew("app").answer)
    return result.metrics[0].estimate, calls(result)


def check(change):
    """`change("yes")` makes the system right, and `change("bad")` wrong."""
    change("yes")
    assert [outcome(), outcome()] == [(1, 3), (1, 0)]
    change("bad")
    assert outcome() == (0, 3)


# Each takes its answer from a variable whose name the source does not give away.
READ_AT_IMPORT = {
    "client headers": """
        import httpx
        CLIENT = httpx.Client(headers={"x-model": MODE})
        def answer(x): return CLIENT.headers["x-model"]""",
    "client hook": """
        import httpx
        CLIENT = httpx.Client(event_hooks={"request": [lambda _: MODE]})
        def answer(x): return CLIENT.event_hooks["request"][0](None)""",
    "schema field": """
        import pydantic
        class Reply(pydantic.BaseModel):
            text: str = pydantic.Field(description=MODE)
        def answer(x): return Reply.model_json_schema()["properties"]["text"]["description"]""",
    "tool docstring": """
        def tool(): pass
        tool.__doc__ = MODE
        def answer(x): return tool.__doc__""",
    "annotation": """
        import typing
        def tool(unit: typing.Literal[MODE]): pass
        def answer(x): return typing.get_args(tool.__annotations__["unit"])[0]""",
    "a framework's executor": """
        import agents
        AGENT = agents.AgentExecutor()
        AGENT.prompt = MODE
        def answer(x): return AGENT.prompt""",
}


@pytest.mark.parametrize("name", READ_AT_IMPORT)
def test_a_setting_inside_an_object_is_noticed(name, library, monkeypatch):
    library("agents", "class AgentExecutor: pass")
    write("app.py", "\n        import os\n        MODE = os.environ['mode']" + READ_AT_IMPORT[name])
    check(lambda value: monkeypatch.setenv("mode", value))


def test_a_variable_that_a_library_reads_is_noticed_but_not_a_copy_of_all(library, monkeypatch):
    library(
        "sdk", "import os\ndef ask(): return os.getenv('SDK_URL')\ndef log(): os.environ.copy()"
    )
    write("app.py", "import sdk\ndef answer(x): return sdk.log() or sdk.ask()")
    check(lambda value: monkeypatch.setenv("SDK_URL", value))
    monkeypatch.setenv("BUILD_NUMBER", "1")
    run(import_anew("app").answer, fresh=True)
    monkeypatch.setenv("BUILD_NUMBER", "2")
    assert outcome() == (0, 0)


def test_the_variables_of_a_settings_class_are_noticed(library, monkeypatch):
    library(
        "pydantic_settings",
        """
        import os, pydantic
        class BaseSettings(pydantic.BaseModel):
            def __init__(self):
                prefix = self.model_config["env_prefix"]
                given = {k.removeprefix(prefix).lower(): v for k, v in os.environ.items()}
                super().__init__(**given)
        """,
    )
    write(
        "app.py",
        """
        from pydantic_settings import BaseSettings
        class Settings(BaseSettings):
            model_config = {"env_prefix": "APP_"}
            mode: str
        def answer(x): return Settings().mode
        """,
    )
    check(lambda value: monkeypatch.setenv("APP_MODE", value))


@pytest.mark.parametrize("name", ["PROMPT_KEY", "STOP_TOKEN", "SECRET_WORD"])
def test_a_setting_that_is_named_like_a_credential_is_noticed(name, monkeypatch):
    write("app.py", f"import os\nK = os.environ[{name!r}]\ndef answer(x): return K[:3]")
    check(lambda value: monkeypatch.setenv(name, f"{value}-prompt-v2"))


def test_a_new_password_in_a_url_is_no_change(monkeypatch):
    write("app.py", "import os\ndef answer(x): return os.environ['KB_URL'][-3:]")
    monkeypatch.setenv("KB_URL", "kb://me:first-9f2@kb/yes")
    assert outcome() == (1, 3)
    monkeypatch.setenv("KB_URL", "kb://me:second-7c1@kb/yes")
    assert outcome() == (1, 0)


def test_a_variable_that_the_first_call_loads_does_not_prevent_reuse():
    write(
        "app.py",
        """
        import os
        def answer(x):
            os.environ.setdefault("MODE", open(".env").read())
            return os.environ["MODE"]
        """,
    )
    script = SCRIPT.format(module="app")
    write(".env", "yes")
    assert [run_script(script), run_script(script)] == ["1.0 1", "1.0 0"]
    write(".env", "bad")
    assert run_script(script) == "0.0 1"


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_a_file_that_native_code_opens_under_a_computed_name_is_noticed(suffix, library):
    library("polars", NATIVE_READER)
    write("app.py", f"import polars\ndef answer(x): return polars.read(f'kb/{{x * 0}}.{suffix}')")
    check(lambda value: write(f"kb/0.{suffix}", value))
    write("results.json", "{}")
    assert outcome() == (0, 0)


def test_a_native_reader_is_noticed_in_a_notebook(library):
    library("polars", NATIVE_READER)
    cell = "import polars\ndef answer(x): return polars.read(f'{x * 0}.parquet')"
    exec(compile(cell, "<cell 1>", "exec"), notebook := {"__name__": "__main__"})
    for value, estimate in (("yes", 1), ("bad", 0)):
        write("0.parquet", value)
        assert run(notebook["answer"]).metrics[0].estimate == estimate


@pytest.mark.parametrize("path", ["prompts/{x}.txt", ".env"])
def test_an_optional_file_that_appears_is_noticed(path):
    write("prompts/default.txt", "")
    write(
        "app.py", f"import os\ndef answer(x): return 'bad' if os.path.exists(f{path!r}) else 'yes'"
    )
    check(lambda value: [write(path.format(x=x), "") for x in range(3) if value == "bad"])


def test_much_data_does_not_crowd_out_a_file_that_the_code_names():
    write(
        "app.py",
        """
        import os
        A = [{"id": str(n)} for n in range(3000)]
        def is_off(): return os.path.exists("off.txt")
        def answer(x): return A and ("bad" if is_off() else "yes")
        """,
    )
    check(lambda value: value == "bad" and write("off.txt", ""))


def test_the_users_own_package_is_project_code_once_installed(monkeypatch):
    source = "import os\nMODE = os.environ['mode']\ndef answer(x): return MODE"
    write("pyproject.toml", "")
    for home in ("src", "site-packages"):
        write(f"{home}/shop/__init__.py", source)
    script = SCRIPT.format(module="shop")
    monkeypatch.setenv("mode", "yes")
    assert [run_script(script), run_script(script)] == ["1.0 1", "1.0 0"]
    monkeypatch.setenv("mode", "bad")
    assert run_script(script) == "0.0 1"


def test_a_connection_that_a_library_keeps_open_is_a_local_service(library):
    library(
        "sdk",
        "import json\ndef ask():\n    link.request('GET', '/')\n"
        "    return json.load(link.getresponse())",
    )
    write("app.py", "import sdk\nasync def answer(x): return sdk.ask()")
    answer, sdk = import_anew("app").answer, sys.modules["sdk"]
    with Server("yes") as server:
        sdk.link = http.client.HTTPConnection(server.url.removeprefix("http://"))
        run(answer)
        run(answer)
        server.play("bad")
        result = run(answer)
        sdk.link.close()
    assert result.metrics[0].estimate == 0


@pytest.mark.parametrize(
    "app",
    [
        "import httpx\nC = httpx.Client()\ndef answer(x): return C and max('results', 'yes')",
        "LOG = open('calls.txt', 'ab', 0)\ndef answer(x): return LOG.write(b'call') and 'yes'",
    ],
)
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_web_client_or_an_open_log_does_not_tie_a_system_to_its_results(app):
    write("app.py", app)
    write("results/first.json", "1")
    assert outcome() == (1, 3)
    write("results/first.json", "2")
    assert outcome() == (1, 0)
    getattr(sys.modules["app"], "LOG" if "LOG" in app else "C").close()


def test_an_object_that_cannot_be_inspected_only_prevents_reuse():
    write(
        "app.py",
        """
        class Proxy:
            def __getattribute__(self, name): raise LookupError("no request context")
        REQUEST = Proxy()
        def answer(x): return "yes" if REQUEST is not None else "bad"
        """,
    )
    assert [outcome(), outcome()] == [(1, 3), (1, 3)]


def test_the_audit_hook_never_raises():
    class Unready(os.PathLike):
        def __fspath__(self):
            raise LookupError

    sys.audit("open", Unready(), "r", 0)
    sys.audit("sqlite3.connect")
    write("app.py", "def answer(x): return 'yes'")
    assert outcome() == (1, 3)


def test_the_audit_hook_keeps_a_bounded_record(monkeypatch):
    monkeypatch.setattr(_audit, "MAX_READS", 10)
    write(
        "app.py",
        """
        import functools
        @functools.cache
        def load(n): return open(f"{n}.txt").close() or "yes"
        def answer(x): return load(x)
        """,
    )
    app = import_anew("app")
    for n in range(50):
        write(f"{n}.txt", "")
        app.load(n)
    assert len(_audit.reads_by_code[app.__file__, "load"]) == 11
    assert [calls(run(app.answer)), calls(run(app.answer))] == [3, 3]


@pytest.mark.parametrize(
    "statement",
    [
        "import os, lib.helper as helper",
        "from lib import (  # the (only) one\n    helper,\n)",
        "from lib \\\n    import helper",
        "A = 1; from lib import helper  # why",
        "try: from lib.helper import A\nfinally: pass",
    ],
)
def test_an_import_counts_however_it_is_written(statement):
    write("lib/__init__.py", "")
    write("lib/helper.py", "A = 1")
    write("app.py", f"{statement}\ndef answer(x): return 'yes'")
    assert [outcome(), outcome()] == [(1, 3), (1, 0)]
    write("lib/helper.py", "A = 1  # edited")
    assert outcome() == (1, 3)


@pytest.mark.parametrize("row", ["{'tags': [MODE]}", "{'tags': {MODE, 'z', 'zz', 'zzz'}}"])
def test_a_large_global_is_the_same_in_every_process_until_it_changes(row, monkeypatch):
    write(
        "app.py",
        f"import os\nMODE = os.environ['mode']\nROWS = [{row} for _ in range(300)]\n"
        "def answer(x): return min(ROWS[0]['tags'])",
    )
    seen = []
    for seed, mode in enumerate(["yes", "yes", "bad"], 1):
        monkeypatch.setenv("PYTHONHASHSEED", str(seed))
        monkeypatch.setenv("mode", mode)
        seen.append(run_script(SCRIPT.format(module="app")))
    assert seen == ["1.0 1", "1.0 0", "0.0 1"]
