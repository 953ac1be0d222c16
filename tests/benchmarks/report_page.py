"""Time each view of a large run, and the page in Chromium: `report_page.py [CASES]`."""

import contextlib
import io
import shutil
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from sureval_core import evaluate
from sureval_core.evaluators import ExactMatch
from sureval_reporting.page import to_html
from sureval_reporting.views import print_report, to_markdown

SEARCH = """(text) => {
  const start = performance.now(), box = document.getElementById("search");
  box.value = text;
  box.dispatchEvent(new Event("input"));
  document.body.offsetHeight;
  return performance.now() - start;
}"""


async def route(ticket):
    return "shipping" if ticket.endswith("0") else "billing"


def timed(name, view):
    start = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        value = view()
    print(f"{name}: {time.process_time() - start:.3f} s of CPU")
    return value


def main(cases, folder):
    dataset = (
        {"id": f"t{n}", "input": f"I was charged twice for order {n}", "expected": "billing"}
        for n in range(cases)
    )
    evaluators = [ExactMatch(criterion="correct")]
    result = evaluate(system=route, dataset=dataset, evaluators=evaluators, store=folder / "s.db")
    timed("terminal", lambda: print_report(result))
    timed("markdown", lambda: to_markdown(result))
    page = timed("html", lambda: to_html(result, include_content=True))
    path = folder / "page.html"
    path.write_text(page, encoding="utf-8")
    print(f"size: {path.stat().st_size / 1e6:.1f} MB")
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tab.goto(path.as_uri())
        loaded = tab.evaluate("performance.getEntriesByType('navigation')[0].domComplete")
        print(f"open: {loaded:.0f} ms")
        for name, text in (("first search", "order"), ("next search", "order 4990")):
            print(f"{name}: {tab.evaluate(SEARCH, text):.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(int(sys.argv[1]) if sys.argv[1:] else 50_000, Path(temporary))
