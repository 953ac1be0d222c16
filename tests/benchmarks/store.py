"""CPU time and peak memory of the store commands on two runs of many cases.

python tests/benchmarks/store.py [CASES]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

FILL = """
import sys
from sureval import evaluate
from sureval.evaluators import ExactMatch

async def answer(n):
    return f"answer {n}"

for _ in range(2):
    cases = ({"id": n, "input": n, "expected": f"answer {n}"} for n in range(int(sys.argv[1])))
    evaluate(system=answer, dataset=cases, evaluators=[ExactMatch(criterion="right")], fresh=True)
"""

with tempfile.TemporaryDirectory() as folder:
    place = {"cwd": folder, "env": os.environ | {"SUREVAL_HOME": folder}}
    Path(folder, "fill.py").write_text(FILL)
    subprocess.run([sys.executable, "fill.py", *(sys.argv[1:] or ["1000000"])], check=True, **place)
    for command in ("runs", "store", "store check", "store prune --keep 1"):
        arguments = [sys.executable, "-m", "sureval_cli", *command.split()]
        child = subprocess.Popen(arguments, stdout=subprocess.DEVNULL, **place)
        _, status, used = os.wait4(child.pid, 0)
        assert status == 0
        size = Path(folder, ".sureval", "store.sqlite").stat().st_size
        print(
            f"{command:22} {used.ru_utime + used.ru_stime:5.1f} s {used.ru_maxrss / 1024:4.0f} MB;"
            f" the file is then {size / 1e6:.0f} MB",
            flush=True,
        )
