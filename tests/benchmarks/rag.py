"""Time one RAG program under sureval and under Oloproof, each in a fresh process and folder.

    python tests/benchmarks/rag.py PEER_PYTHON [--cases 10000] [--repeats 3]

PEER_PYTHON has oloproof installed. The stages answer at once, so the time is the tool's own. Each
tool runs the suite on an empty store, again unchanged, and again with another top_k.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DOCUMENTS = 5000
STEPS = {"cold": 5, "unchanged": 5, "new top_k": 8}
PROGRAM = """
import json
import sys

from TOOL import Passage, Retrieval, evaluate, rag_system
from TOOL.evaluators import MRR, NDCG, CitationValidity, ExactMatch, HitRate

TEXT = "Section %d covers delivery times, returns, repairs and the warranty of one product. " * 3


def build(top_k):
    @rag_system(name="bench", depth=20, top_k=top_k, index_version="1")
    class Search:
        def retrieve(self, input, depth):
            numbers = range(input["first"], input["first"] + depth)
            found = [Passage(doc_id=f"d{n}", score=1 / n, text=TEXT % (n, n, n)) for n in numbers]
            return Retrieval(depth=depth, candidates=tuple(found))

        def generate(self, input, context):
            ids = [passage.doc_id for passage in context]
            return {"answer": "yes" if input["needs"] in ids else "no", "citations": ids[:1]}

    return Search()


evaluators = [
    ExactMatch(criterion="correct", field="answer"),
    HitRate(5),
    MRR(10),
    NDCG(10),
    CitationValidity(),
]
result = evaluate(system=build(int(sys.argv[1])), dataset="suite.jsonl", evaluators=evaluators)
print(json.dumps({metric.metric: round(metric.estimate, 6) for metric in result.metrics}))
"""


def write_suite(path, cases):
    rng = random.Random(0)
    with path.open("w", encoding="utf-8") as file:
        for number in range(cases):
            first = rng.randint(1, DOCUMENTS)
            needs = f"d{first + int(rng.expovariate(0.25))}"
            given = {"question": f"Question {number}?", "first": first, "needs": needs}
            expected = {"answer": "yes", "relevant": [{"doc_id": needs}]}
            print(json.dumps({"id": f"q{number}", "input": given, "expected": expected}), file=file)


def cpu_of_children():
    times = os.times()
    return times.children_user + times.children_system


def run_steps(python, tool, cases):
    """For each step: wall seconds, CPU seconds, megabytes stored by then, and the estimates."""
    steps = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_suite(folder / "suite.jsonl", cases)
        (folder / "program.py").write_text(PROGRAM.replace("TOOL", tool), encoding="utf-8")
        for step, top_k in STEPS.items():
            wall, cpu = time.perf_counter(), cpu_of_children()
            command = [python, "program.py", str(top_k)]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            wall, cpu = time.perf_counter() - wall, cpu_of_children() - cpu
            if done.returncode:
                sys.exit(done.stderr)
            stored = sum(file.stat().st_size for file in (folder / f".{tool}").rglob("*"))
            steps[step] = wall, cpu, stored / 1e6, json.loads(done.stdout)
    return steps


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer_python", type=os.path.abspath)
    parser.add_argument("--cases", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    tools = {"sureval": sys.executable, "oloproof": options.peer_python}
    runs = {tool: [] for tool in tools}
    for _ in range(options.repeats):
        for tool, python in tools.items():
            runs[tool].append(run_steps(python, tool, options.cases))
    print(f"{'':10}{'':10}{'wall s':>8}{'CPU s':>8}{'store MB':>10}")
    for step in STEPS:
        medians = {}
        for tool, repeats in runs.items():
            columns = zip(*(steps[step][:3] for steps in repeats), strict=True)
            wall, cpu, stored = medians[tool] = list(map(statistics.median, columns))
            print(f"{step:10}{tool:10}{wall:8.2f}{cpu:8.2f}{stored:10.0f}")
        ratios = [b / a for a, b in zip(*medians.values(), strict=True)]
        print(f"{'':10}{'ratio':10}{ratios[0]:7.1f}x{ratios[1]:7.1f}x{ratios[2]:9.1f}x")
        ours, theirs = (repeats[0][step][3] for repeats in runs.values())
        if ours != theirs:
            sys.exit(f"The estimates differ: {ours} and {theirs}")


if __name__ == "__main__":
    main()
