"""Changes that reach a system by a detour: patches, plugins, views, search paths, processes."""

import contextvars
import os
import string
import subprocess
import sys
from pathlib import Path
from types import MappingProxyType
from unittest import mock

import httpx
import pytest
import yaml

from support.folders import import_anew
from support.runs import calls, rows, run, run_script, write
from sureval import ConfigError, ReleasePolicy, Workers, evaluate_comparison
from sureval.evaluators import ExactMatch


def accuracy(answer, **options):
    return run(answer, **options).metrics[0].estimate


PATCHED = {
    "yaml.safe_load": "import yaml\ndef answer(x): return yaml.safe_load('bad')",
    "textwrap.TextWrapper.fill": "import textwrap\ndef answer(x): return textwrap.fill('bad')",
    "textwrap.dedent": "def answer(x):\n    from textwrap import dedent\n    return dedent('bad')",
}


@pytest.mark.parametrize("target", PATCHED)
@pytest.mark.parametrize(
    "fake",
    [{"return_value": "yes"}, {"return_value": "yes", "autospec": True}, {"new": lambda *_: "yes"}],
)
def test_outputs_of_a_mocked_library_never_serve_the_real_one(target, fake):
    write("app.py", PATCHED[target])
    answer = import_anew("app").answer
    with mock.patch(target, **fake):
        assert accuracy(answer) == 1
    assert accuracy(answer) == 0
    assert calls(run(answer)) == 0


def test_outputs_of_a_faked_network_never_serve_the_real_one(monkeypatch):
    source = "def send(*_, **__): return reply"
    fake = {"__name__": "respx.mocks", "reply": httpx.Response(200, text="yes")}
    exec(compile(source, "/site-packages/respx/mocks.py", "exec"), fake)
    transport = httpx.MockTransport(lambda _: httpx.Response(200, text="bad"))

    def answer(_):
        return httpx.Client(transport=transport).get("http://127.0.0.1/").text

    with monkeypatch.context() as patch:
        patch.setattr(httpx.Client, "send", fake["send"])
        assert accuracy(answer) == 1
    assert accuracy(answer) == 0


def test_a_mock_inside_a_client_is_noticed():
    with httpx.Client(transport=httpx.MockTransport(lambda _: httpx.Response(200))) as client:

        def answer(_):
            return client.get("http://127.0.0.1/").text

        with mock.patch.object(client, "get", return_value=mock.Mock(text="yes")):
            assert accuracy(answer) == 1
        assert accuracy(answer) == 0


def test_workers_get_a_patch_or_refuse(monkeypatch):
    write("app.py", PATCHED["yaml.safe_load"])
    monkeypatch.setattr(yaml, "safe_load", lambda _: "yes")
    assert accuracy(import_anew("app").answer, executor=Workers(1)) == 1
    write("app.py", "import string\ndef answer(x): return string.Template('bad').substitute()")
    monkeypatch.setattr(string.Template, "substitute", lambda _: "yes")
    with pytest.raises(ConfigError, match=r"string\.Template"):
        run(import_anew("app").answer, executor=Workers(1))


@pytest.mark.parametrize("lookup", ["Base.__subclasses__()[0]", "pydoc.locate('plugin.Plugin')"])
def test_a_plugin_that_someone_else_imported_is_noticed(lookup):
    write("app.py", f"import pydoc\nclass Base: pass\ndef answer(x): return {lookup}.reply")
    seen = []
    for reply in ("yes", "yes", "bad"):
        write("plugin.py", f"import app\nclass Plugin(app.Base): reply = {reply!r}")
        answer = import_anew("app").answer
        __import__("plugin")
        result = run(answer)
        seen.append((result.metrics[0].estimate, calls(result)))
    assert seen == [(1, 3), (1, 0), (0, 3)]


@pytest.mark.parametrize("view", [lambda d: MappingProxyType(d).values(), dict.values])
def test_the_content_of_a_view_is_noticed(view):
    def answering(values):
        return lambda _: next(iter(values))

    assert [accuracy(answering(view({"a": reply}))) for reply in ("yes", "bad")] == [1, 0]


def test_a_read_only_mapping_is_noticed():
    def answering(settings):
        return lambda _: settings["a"]

    assert [accuracy(answering(MappingProxyType({"a": a}))) for a in ("yes", "bad")] == [1, 0]


def test_a_context_variable_is_noticed():
    reply = contextvars.ContextVar("reply")
    for value, expected in (("yes", 1), ("bad", 0)):
        reply.set(value)
        assert accuracy(lambda _: reply.get()) == expected


def test_a_new_variable_is_noticed_by_code_that_goes_through_them_all(monkeypatch):
    write(
        "app.py",
        """
        import os
        def answer(x):
            given = {name[4:].lower(): os.environ[name] for name in os.environ if "APP_" in name}
            return given.get("reply", "yes")
        """,
    )
    assert [calls(run(import_anew("app").answer)) for _ in range(2)] == [3, 0]
    monkeypatch.setenv("APP_REPLY", "bad")
    assert accuracy(import_anew("app").answer) == 0


JINJA = """
    import jinja2
    TEMPLATES = jinja2.Environment(loader=jinja2.FileSystemLoader(["custom", "stock"]))
    def answer(x): return TEMPLATES.get_template("reply.j2").render()
    def other(x): return TEMPLATES.get_template("reply.j2").render()
"""


def test_a_template_that_appears_earlier_on_the_search_path_is_noticed():
    write("app.py", JINJA)
    write("stock/reply.j2", "yes")
    write("custom/other.j2", "")
    assert [calls(run(import_anew("app").answer)) for _ in range(2)] == [3, 0]
    write("custom/reply.j2", "bad")
    assert accuracy(import_anew("app").answer) == 0


def test_a_template_that_the_other_side_of_a_comparison_loaded_is_noticed():
    write("app.py", JINJA)
    write("stock/reply.j2", "{% include 'parts/text.j2' %}")
    rule = {"id": "r", "metric": "correct", "kind": "superiority"}
    for reply, expected in (("yes", 1), ("bad", 0)):
        write("stock/parts/text.j2", reply)
        app = import_anew("app")
        result = evaluate_comparison(
            candidate_system=app.answer,
            baseline_system=app.other,
            dataset=rows(3),
            evaluators=[ExactMatch(criterion="correct")],
            policy=ReleasePolicy(rules=[], comparison_rules=[rule]),
            concurrency={"system": 1},
        )
        sides = result.candidate, result.baseline
        assert [side.metrics[0].estimate for side in sides] == [expected] * 2


def test_a_path_that_climbs_out_of_a_linked_folder_is_noticed():
    Path("shared/code").mkdir(parents=True)
    os.symlink("shared/code", "code")
    write("app.py", "def answer(x): return open(f'code/../{x * 0}.txt').read()")
    for reply, expected in (("yes", 1), ("bad", 0)):
        write("shared/0.txt", reply)
        assert accuracy(import_anew("app").answer) == expected


def test_outputs_of_a_spawned_process_are_not_reused():
    write(
        "app.py",
        """
        import multiprocessing, pathlib
        def answer(x):
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                return pool.apply(pathlib.Path(f"{x}.txt").read_text)
        """,
    )
    for reply, expected in (("yes", 1), ("bad", 0)):
        write("0.txt", reply)
        assert run(import_anew("app").answer, 1).metrics[0].estimate == expected


def test_outputs_of_a_process_started_before_the_run_are_not_reused():
    server = [sys.executable, "-uc", "import sys\nfor _ in sys.stdin: print(open('0').read())"]
    with subprocess.Popen(server, stdin=-1, stdout=-1, text=True, bufsize=1) as child:

        async def answer(_):
            child.stdin.write("\n")
            return child.stdout.readline().strip()

        for reply, expected in (("yes", 1), ("bad", 0)):
            write("0", reply)
            assert accuracy(answer) == expected


@pytest.mark.parametrize(
    "setup",
    [
        "vendor.configure(open('conf/reply.txt').read())",
        "def setup(): vendor.configure((HOME / 'reply.txt').read_text())\nsetup()",
    ],
)
def test_a_file_that_configured_a_library_before_sureval_was_imported_is_noticed(setup):
    write("site-packages/vendor.py", "REPLIES = []\nconfigure = REPLIES.append\nask = REPLIES.pop")
    write(
        "app.py",
        "import pathlib, vendor\nHOME = pathlib.Path('conf')\nREPORT = pathlib.Path('report.txt')\n"
        f"{setup}\ndef answer(x): return vendor.ask()",
    )
    script = """
        import sys, uuid
        sys.path.insert(0, "site-packages")
        import app
        from sureval import evaluate
        from sureval.evaluators import ExactMatch
        result = evaluate(system=app.answer, dataset=[{"id": 1, "input": 1, "expected": "yes"}],
                          evaluators=[ExactMatch(criterion="correct")])
        app.REPORT.write_text(uuid.uuid4().hex)
        print(result.metrics[0].estimate, result.run.spend.system_calls)
    """
    write("conf/reply.txt", "yes")
    assert [run_script(script), run_script(script)] == ["1.0 1", "1.0 0"]
    write("conf/reply.txt", "bad")
    assert run_script(script) == "0.0 1"
