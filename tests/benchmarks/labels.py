"""Labels end to end: `errors [TRIALS]` checks the share of wrong passes, and `time` times them."""

import sys
import tempfile
import time
from contextlib import chdir, contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import sureval
from support.labelling import filled, floor, judged, passes_by_route, validate, write_csv


@contextmanager
def timed(step):
    started = time.process_time()
    yield
    print(f"  {step:<10}{time.process_time() - started:7.2f} s")


def time_steps(cases, labels):
    print(f"{cases:,} cases, {labels:,} labels, CPU time")
    result = judged(good=cases * 7 // 10, slick=cases // 20, bad=cases // 4)
    with timed("export"):
        path = sureval.export_labels(sureval.select_outputs(result, "right", sample=labels))
    write_csv(path, filled(path))
    with timed("import"):
        sureval.import_labels(path, by="benchmark")
    with timed("validate"):
        validate(result)
    with timed("gate"):
        sureval.load_run().decide(floor(0.5))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        if sys.argv[1:2] == ["errors"]:
            trials = int(sys.argv[2]) if sys.argv[2:] else 400
            print(f"Passes in {trials} trials with the true rate on the threshold")
            passes = passes_by_route(trials, rate=0.6, minimum=0.6, seed=1)
            for route, count in passes.items():
                print(f"  {route}: {count}")
            if max(passes["corrected"], passes["validated"]) > 0.025 * trials:
                sys.exit("More than 2.5% of the gates passed wrongly.")
        else:
            for sizes in ((1_000, 100), (100_000, 1_000), (100_000, 10_000)):
                time_steps(*sizes)
