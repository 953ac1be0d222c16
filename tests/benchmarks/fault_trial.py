"""The full fault trial; tests/faults is its short form. It exits 1 if a guarantee is broken.

python tests/benchmarks/fault_trial.py [--seed N] [--only NAME] [--tmpfs]
"""

import argparse
import random
import signal
import sys
import tempfile
import traceback
from collections import Counter
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support import faults
from support.damage import Victim

READING = (
    ("compare", "latest", "latest~1"),
    *(("runs",), ("usage",), ("store",), ("store", "check"), ("evaluators", "list")),
    *(("gate",), ("inspect", "--failures"), ("inspect", "--case", "3"), ("plan",)),
    *(("export", "latest", "--output", "out"), ("report", "latest", "--html", "page.html")),
    ("store", "prune", "--keep", "1", "--dry-run"),
)


def flipped_bytes(folder, rng, *, large):
    victim = Victim(folder, rng, large=large)
    return sum((victim.meet(victim.flipped(rng, page)) for page in range(victim.pages)), Counter())


def truncation(folder, rng, *, large):
    victim = Victim(folder, rng, large=large)
    lengths = [rng.randrange(2, len(victim.sound)) for _ in range(25)]
    return sum((victim.meet(victim.sound[:length]) for length in lengths), Counter())


TRIALS = {
    "kill": (40, partial(faults.interruptions, how=signal.SIGKILL)),
    "ctrl-c": (6, partial(faults.interruptions, how=signal.SIGINT)),
    "file-size-limit": (15, faults.file_size_limit),
    "full-disk": (15, faults.full_disk),
    "read-only": (1, partial(faults.read_only, commands=READING)),
    "eight-at-once": (5, faults.runs_at_once),
    "failing-server": (10, faults.failing_server),
    "killed-prune": (15, faults.killed_prune),
    "flipped-small": (8, partial(flipped_bytes, large=False)),
    "flipped-large": (8, partial(flipped_bytes, large=True)),
    "truncated-small": (1, partial(truncation, large=False)),
    "truncated-large": (1, partial(truncation, large=True)),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=TRIALS, action="append")
    parser.add_argument("--tmpfs", action="store_true", help="Mount and fill a small disk (root).")
    options = parser.parse_args()
    failures = 0
    for name in options.only or [name for name in TRIALS if options.tmpfs or name != "full-disk"]:
        rounds, trial = TRIALS[name]
        counts = Counter()
        for number in range(rounds):
            with tempfile.TemporaryDirectory() as folder:
                try:
                    counts += trial(Path(folder), random.Random(f"{options.seed} {name} {number}"))
                except Exception:
                    traceback.print_exc()
                    counts["FAILED ROUNDS"] += 1
        failures += counts["FAILED ROUNDS"]
        print(f"{name}, {rounds} rounds: {dict(sorted(counts.items()))}", flush=True)
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
