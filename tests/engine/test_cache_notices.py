"""Each change that turns a right system into a wrong one is noticed, and nothing else is."""

import functools
import shutil
import sqlite3
import threading
from pathlib import Path

import pytest

from support.folders import import_anew
from support.runs import calls, rows, run, run_script, write
from support.servers import Server
from sureval import system

READ = "open('prompt.txt').read()"
PROMPT = {"prompt.txt": "yes"}
HELPER = {"helper.py": "ANSWER = 'yes'"}

# name: (the application, its other files). The last file's `yes` becomes `bad`.
APPS = {
    "own file": ("def answer(x): return 'yes'", {}),
    "import": ("import helper\ndef answer(x): return helper.ANSWER", HELPER),
    "import at depth": (
        "from lib.outer import get\ndef answer(x): return get()",
        {
            "lib/__init__.py": "",
            "lib/outer.py": "def get():\n    from .inner import A\n    return A",
            "lib/inner.py": "A = 'yes'",
        },
    ),
    "import in the call": ("def answer(x):\n    import helper\n    return helper.ANSWER", HELPER),
    "import by name": (
        "import importlib\ndef answer(x): return importlib.import_module('hel' + 'per').ANSWER",
        HELPER,
    ),
    "read at import": (f"P = {READ}\ndef answer(x): return P", PROMPT),
    "read in the call": (f"def answer(x): return {READ}", PROMPT),
    "read by a built name": (
        "from pathlib import Path\ndef answer(x): return Path('tpmorp'[::-1] + '.txt').read_text()",
        PROMPT,
    ),
    "read by a memoized loader": (
        "import functools\n@functools.cache\ndef load(n): return open(n + '.txt').read()\n"
        "def answer(x): return load('prompt')",
        PROMPT,
    ),
    "read on another thread": (
        "from concurrent.futures import ThreadPoolExecutor\nfrom pathlib import Path\n"
        "def answer(x):\n    with ThreadPoolExecutor() as pool:\n"
        "        return pool.submit(Path('tpmorp'[::-1] + '.txt').read_text).result()",
        PROMPT,
    ),
    "read in an async call": (f"async def answer(x): return {READ}", PROMPT),
}


def accuracy(result):
    return result.metrics[0].estimate


@pytest.mark.parametrize("name", APPS)
def test_an_edit_is_noticed_and_an_unchanged_rerun_makes_no_call(name):
    app, others = APPS[name]
    files = {"app.py": app, **others}
    for path, text in files.items():
        write(path, text)
    assert accuracy(run(import_anew("app").answer)) == 1
    assert calls(run(import_anew("app").answer)) == 0
    edited = list(files)[-1]
    write(edited, files[edited].replace("yes", "bad"))
    assert accuracy(run(import_anew("app").answer)) == 0


@pytest.mark.parametrize("name", APPS)
def test_a_rerun_in_the_same_process_makes_no_call(name):
    app, others = APPS[name]
    for path, text in {"app.py": app, **others}.items():
        write(path, text)
    answer = import_anew("app").answer
    assert [calls(run(answer)), calls(run(answer))] == [3, 0]


@pytest.mark.parametrize("name", APPS)
def test_outputs_of_code_that_was_not_reloaded_never_serve_the_edited_code(name):
    app, others = APPS[name]
    files = {"app.py": app, **others}
    for path, text in files.items():
        write(path, text)
    old = import_anew("app").answer
    run(old, 1)
    edited = list(files)[-1]
    write(edited, files[edited].replace("yes", "bad"))
    run(old)
    assert accuracy(run(import_anew("app").answer)) == 0


def test_a_comment_counts_and_an_unread_file_does_not():
    write("app.py", "def answer(x): return 'yes'")
    run(import_anew("app").answer)
    write("notes.txt", "unrelated")
    write("other.py", "X = 1")
    assert calls(run(import_anew("app").answer)) == 0
    write("app.py", "def answer(x): return 'yes'  # why")
    assert calls(run(import_anew("app").answer)) == 3


@pytest.mark.parametrize(
    "body",
    [
        "return 'bad' if os.path.exists('override.txt') else 'yes'",
        "return 'bad' if os.listdir('rules') else 'yes'",
    ],
)
def test_a_file_that_appears_is_noticed(body):
    write("app.py", f"import os\ndef answer(x): {body}")
    Path("rules").mkdir()
    assert accuracy(run(import_anew("app").answer)) == 1
    write("override.txt", "")
    write("rules/new", "")
    assert accuracy(run(import_anew("app").answer)) == 0


def test_a_database_is_noticed():
    def fill(value):
        with sqlite3.connect("kb.db") as db:
            db.executescript(f"DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT '{value}' AS v")
        db.close()

    write(
        "app.py",
        "import sqlite3\nDB = sqlite3.connect('k' + 'b.db', check_same_thread=False)\n"
        "async def answer(x): return DB.execute('SELECT v FROM t').fetchone()[0]",
    )
    fill("yes")
    assert accuracy(run(import_anew("app").answer)) == 1
    assert calls(run(import_anew("app").answer)) == 0
    fill("bad")
    assert accuracy(run(import_anew("app").answer)) == 0


def test_the_systems_own_log_and_scratch_files_are_no_dependency():
    write(
        "app.py",
        """
        import os
        def answer(x):
            with open("calls.log", "a") as log:
                log.write("call")
            with open(f"scratch{x}", "w") as scratch:
                scratch.write("yes")
            with open(f"scratch{x}") as scratch:
                os.remove(f"scratch{x}")
                return scratch.read()
        """,
    )
    assert [calls(run(import_anew("app").answer)) for _ in range(2)] == [3, 0]


@pytest.mark.parametrize(
    "read", ["os.getenv('MODE', 'yes')", "os.environ.get('EDOM'[::-1], 'yes')"]
)
def test_an_environment_variable_is_noticed_but_a_credential_is_not(read, monkeypatch):
    write("app.py", f"import os\ndef answer(x): return os.environ['APP_API_KEY'] and {read}")
    monkeypatch.setenv("APP_API_KEY", "sk-first-0123456789")
    assert accuracy(run(import_anew("app").answer)) == 1
    monkeypatch.setenv("APP_API_KEY", "sk-second-0123456789")
    monkeypatch.setenv("UNRELATED", "1")
    assert calls(run(import_anew("app").answer)) == 0
    monkeypatch.setenv("MODE", "bad")
    assert accuracy(run(import_anew("app").answer)) == 0


def test_a_read_before_sureval_was_imported_is_noticed():
    write(
        "app.py",
        """
        import mmap
        with open("prompt.txt", "rb") as file:
            INDEX = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        def answer(x): return INDEX[:].decode()
        """,
    )
    script = """
        import app
        from sureval import evaluate
        from sureval.evaluators import ExactMatch
        result = evaluate(system=app.answer, dataset=[{"id": 1, "input": 1, "expected": "yes"}],
                          evaluators=[ExactMatch(criterion="correct")])
        result.to_bundle("bundle")
        print(result.metrics[0].estimate, result.run.spend.system_calls)
    """
    write("prompt.txt", "yes")
    assert [run_script(script), run_script(script)] == ["1.0 1", "1.0 0"]
    write("prompt.txt", "bad")
    assert run_script(script) == "0.0 1"


def test_the_version_of_an_installed_package_is_noticed(monkeypatch):
    def install(version, answer):
        shutil.rmtree("site-packages", ignore_errors=True)
        write("site-packages/vendor/__init__.py", f"def get(): return {answer!r}")
        write(f"site-packages/vendor_kit-{version}.dist-info/METADATA", f"Version: {version}")
        write(f"site-packages/vendor_kit-{version}.dist-info/RECORD", "vendor/__init__.py,,")

    install("1.0", "yes")
    monkeypatch.syspath_prepend(Path("site-packages").resolve())
    write("app.py", "import vendor\ndef answer(x): return vendor.get()")
    assert [calls(run(import_anew("app").answer)) for _ in range(2)] == [3, 0]
    install("2.0", "bad")
    assert accuracy(run(import_anew("app").answer)) == 0


@pytest.mark.parametrize("name", ["import", "import in the call"])
def test_a_module_global_set_in_memory_is_noticed(name):
    write("app.py", APPS[name][0])
    write("helper.py", "ANSWER = 'yes'")
    answer = import_anew("app").answer
    run(answer)
    __import__("helper").ANSWER = "bad"
    assert accuracy(run(answer)) == 0


class Bot:
    def __init__(self):
        self._reply = {"text": "yes"}
        self.lock = threading.Lock()

    def answer(self, _):
        return self._reply["text"]


def test_the_state_of_a_bound_object_is_noticed_and_a_lock_is_not():
    assert [calls(run(system(Bot().answer, version="1"))) for _ in range(2)] == [3, 0]
    bot = Bot()
    bot._reply["text"] = "bad"
    assert accuracy(run(system(bot.answer, version="1"))) == 0


def test_a_model_refitted_in_place_is_noticed():
    from sklearn.tree import DecisionTreeClassifier

    model = DecisionTreeClassifier(random_state=0).fit([[0], [9]], ["yes", "no"])

    def answer(x):
        return model.predict([[x]])[0]

    assert [calls(run(answer)), calls(run(answer))] == [3, 0]
    model.fit([[0], [9]], ["no", "yes"])
    assert accuracy(run(answer)) == 0


def test_closures_partials_defaults_and_namesakes_are_told_apart():
    def closure(text):
        return lambda _: text

    def default(text):
        return lambda _, reply=text: reply

    def partial(text):
        return functools.partial(lambda reply, _: reply, text)

    def namesake(text):
        return (lambda _: "yes") if text == "yes" else (lambda _: "bad")

    for make in (closure, default, partial, namesake):
        declare = system(name="same", version="1")
        assert [accuracy(run(declare(make(text)))) for text in ("yes", "bad")] == [1, 0]
        assert calls(run(declare(make("yes")))) == 0


def say_yes(_):
    return "yes"


@pytest.mark.parametrize(
    ("change", "called"),
    [
        ({"name": "other"}, 3),
        ({"version": "2"}, 3),
        ({"config": {"t": 1}}, 3),
        ({"cache": False}, 3),
        ({"records": ["trace"]}, 3),
        ({"timeout_s": 5}, 0),
    ],
)
def test_which_declarations_count(change, called):
    run(system(say_yes))
    assert calls(run(system(say_yes, **change))) == called


def test_only_a_changed_input_and_new_replicates_are_called():
    run(say_yes)
    edited = [
        row | {"id": row["id"] + "x", "expected": "no", "metadata": {"a": 1}} for row in rows(3)
    ]
    assert calls(run(say_yes, edited, concurrency={"system": 1})) == 0
    edited[0]["input"] = "new"
    assert calls(run(say_yes, edited)) == 1
    assert calls(run(say_yes, replicates=3)) == 6
    assert calls(run(say_yes, fresh=True)) == 3


def test_equal_inputs_each_get_their_own_call():
    same = [row | {"input": "same"} for row in rows(5)]
    run(say_yes, same[:2])
    result = run(say_yes, same)
    assert (calls(result), result.suite.distinct_inputs) == (3, 1)
    assert len({case.execution.id for case in result.cases()}) == 5


def test_a_reused_output_keeps_its_latency_and_the_report_says_so():
    first, second = run(say_yes), run(say_yes)
    assert [c.execution for c in first.cases()] == [c.execution for c in second.cases()]
    assert second.run.cache_counts.execution_hits == 3
    assert "Reused 3 stored outputs" in second.run.notes[0]


def test_a_cache_serves_a_checkout_in_another_folder(monkeypatch):
    write("a/app.py", f"def answer(x): return {READ}")
    write("a/prompt.txt", "yes")
    here = Path.cwd()
    for name, called in (("a", 3), ("b", 0)):
        monkeypatch.syspath_prepend(here / name)
        monkeypatch.chdir(here)
        answer = import_anew("app").answer
        monkeypatch.chdir(name)
        assert calls(run(answer)) == called
        shutil.copytree(here / name, here / "b", dirs_exist_ok=True) if name == "a" else None


def test_outputs_from_a_local_service_are_reused_only_on_request():
    with Server("yes") as server:
        write(
            "app.py",
            "import json, urllib.request\n"
            "opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))\n"
            f"def answer(x): return json.load(opener.open({server.url!r}))",
        )
        first = run(import_anew("app").answer)
        assert "local or private address" in first.run.notes[0]
        server.play("bad")
        assert accuracy(run(import_anew("app").answer)) == 0
        assert calls(run(system(import_anew("app").answer, cache=True))) == 0


def test_a_connection_kept_alive_from_before_the_run_is_a_local_service():
    with Server("yes") as server:
        write(
            "app.py",
            """
            import http.client, json
            link = None
            def connect(host):
                global link
                link = http.client.HTTPConnection(host)
                link.connect()
            async def answer(x):
                link.request("GET", "/")
                return json.load(link.getresponse())
            """,
        )
        app = import_anew("app")
        app.connect(server.url.removeprefix("http://"))
        assert accuracy(run(app.answer)) == 1
        server.play("bad")
        assert accuracy(run(app.answer)) == 0
        app.link.close()


def test_outputs_of_a_subprocess_are_not_reused():
    write(
        "app.py",
        "import subprocess\n"
        "def answer(x): return subprocess.check_output('cat p*', shell=True, text=True)",
    )
    write("prompt", "yes")
    assert accuracy(run(import_anew("app").answer)) == 1
    write("prompt", "bad")
    assert accuracy(run(import_anew("app").answer)) == 0
