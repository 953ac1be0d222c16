"""Input past a limit is refused by the real command, in less memory than the input would take."""

import json
import sys
import zipfile
import zlib

import pytest

from support.cli import sureval, write
from support.confined import confined
from support.servers import Answer, Server

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap.")

MB = 2**20
CAP = f"AS={700 * MB}"
DEEP = "[" * 100_000 + "]" * 100_000
PROJECT = {
    "project": "limits",
    "dataset": "cases.jsonl",
    "system": {"name": "s", "callable": "app:answer"},
    "evaluators": [{"type": "exact_match", "criterion": "right"}],
    "concurrency": {"system": 1, "judge": 1},
}
APP = """
    async def answer(wanted):
        value = "x" * (65 * 2**20) if wanted == "large" else "yes"
        for _ in range(5000 * (wanted == "deep")):
            value = [value]
        return value
"""


def project(folder, inputs=("plain",), **keys):
    cases = [{"id": each, "input": each, "expected": "yes"} for each in inputs]
    files = {"sureval.yaml": json.dumps(PROJECT | keys), "app.py": APP, "cases.jsonl": cases}
    return write(folder, files)


def refusal(folder, *arguments):
    done = confined(CAP, *arguments, cwd=folder)
    assert done.code == 2, done
    return done.words


def errors(folder):
    """A run whose cases all went unscored, and what it says of them."""
    done = confined(
        CAP, "run", cwd=write(folder, {"release.yaml": "rules: [{id: a, metric: right, min: 0.1}]"})
    )
    assert done.code == 3, done
    return sureval("inspect", "--failures", cwd=folder).words


def endless(path, start):
    """Two gigabytes on one line, which take no room on the disk."""
    with path.open("wb") as file:
        file.write(start)
        file.truncate(2048 * MB)


def test_a_case_that_is_too_large(tmp_path):
    endless(project(tmp_path) / "cases.jsonl", b'{"input": "')
    assert "cases.jsonl:1: the row is larger than the limit of 64 MB" in refusal(tmp_path, "run")


def test_a_case_that_is_too_deep(tmp_path):
    write(project(tmp_path), {"cases.jsonl": f'{{"input": {DEEP}}}'})
    assert "cases.jsonl:1: nested deeper than the limit of 200" in refusal(tmp_path, "run")


def test_an_output_that_is_too_large_or_deep(tmp_path):
    said = errors(project(tmp_path, ["large", "deep"]))
    assert "limit of 64 MB" in said and "nested deeper" in said


@pytest.fixture(scope="module")
def server():
    """Answers `large` with a gigabyte that travels compressed, and anything else with depth."""
    packer = zlib.compressobj(wbits=31)
    first, again = (packer.compress(b" " * MB) + packer.flush(zlib.Z_FULL_FLUSH) for _ in "12")
    bomb = Answer(first + again * 1023, headers={"Content-Encoding": "gzip"})
    with Server(lambda request: bomb if b"large" in request.body else DEEP.encode()) as server:
        yield server


def test_a_reply_that_is_too_large_or_deep(tmp_path, server):
    system = {"name": "s", "version": "1", "http": {"url": server.url}}
    said = errors(project(tmp_path, ["large", "deep"], system=system))
    assert "limit of 64 MB" in said and "nested deeper" in said


def test_a_judges_reply_that_is_too_large_or_deep(tmp_path, server):
    judge = {"type": "rubric_judge", "criterion": "right", "rubric_text": "Is it right?"}
    judge |= {"provider": "openai_compatible", "model": "stub", "base_url": server.url}
    system = {"name": "s", "callable": "builtins:str.upper", "version": "1"}
    said = errors(project(tmp_path, ["large", "deep"], system=system, evaluators=[judge]))
    assert "limit of 64 MB" in said and "nested deeper" in said


def test_yaml_that_is_too_deep(tmp_path):
    write(tmp_path, {"sureval.yaml": "project: " + "[" * 500 + "]" * 500})
    assert "sureval.yaml:1: nested deeper than the limit of 200" in refusal(tmp_path, "run")


def test_yaml_whose_aliases_multiply(tmp_path):
    lines = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}' if n else 'x'] * 9)}]" for n in range(12)]
    write(project(tmp_path), {"release.yaml": "\n".join(lines)})
    assert "200,000 values, aliases expanded" in refusal(tmp_path, "run")


def test_a_bundle_that_is_too_large(tmp_path):
    (tmp_path / "bundle").mkdir()
    endless(tmp_path / "bundle" / "run.json", b'{"format": 1, "run": "')
    done = confined(CAP, "inspect", "bundle", cwd=tmp_path)
    assert done.code == 5 and "limit of 64 MB" in done.words, done


def test_an_archive_that_unpacks_to_too_much(tmp_path):
    with zipfile.ZipFile(tmp_path / "log.eval", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.json", " " * 40 * MB)
    assert "unpacks to more than the limit" in refusal(tmp_path, "scores", "import", "log.eval")
