"""Published and independently computed figures, reproduced by importing the scores.

BIG-Bench Hard (Suzgun et al. 2022), SQuAD and XQuAD (Rajpurkar et al. 2016, Artetxe et al. 2019)
and tau-bench (Yao et al. 2024).
"""

import csv
import os
from pathlib import Path

import pytest

from support.imports import imported, metrics
from sureval import ReleasePolicy


def data(name):
    return Path(os.environ["SUREVAL_DATA"], name)


def read(name):
    with data(name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def compare(folder, name, baseline, candidate, group=None, **options):
    """Two columns of one table, as two systems. Returns the overall difference and the result."""
    rows = read(name)
    files = [
        "id,correct,part\n" + "".join(f'{r["id"]},{r[c]},"{r.get(group, "")}"\n' for r in rows)
        for c in (baseline, candidate)
    ]
    rule = {"id": "gain", "metric": "correct", "kind": "superiority"}
    options.setdefault("columns", {"group_id": "part"} if group else {})
    policy = ReleasePolicy.model_validate({"rules": [rule]})
    result = imported(folder, *files, policy=policy, **options).comparison
    return result.comparison.differences[0], result


def width(estimate):
    return estimate.interval.upper - estimate.interval.lower


def test_bbh_accuracies_by_task(tmp_path):
    [run] = imported(tmp_path, data("bbh-codex/results.csv"), slices=["metadata.task"]).runs
    assert [round(each.estimate * 6511) for each in run.metrics] == [3408, 4816]
    ours = {(m.metric, m.scope.rpartition("=")[2]): m for m in run.run.slice_metrics}
    assert len(ours) == 54
    for task in read("bbh-codex/published.csv"):
        for prompt in ("direct", "cot"):
            found = ours[prompt, task["task"]]
            assert found.n_observed == int(task["n"])
            published = float(task[f"{prompt}_accuracy_pct"])
            assert 100 * found.estimate == pytest.approx(published, abs=0.05)


def test_bbh_gain_is_several_times_less_certain_by_task(tmp_path):
    name = "bbh-codex/results.csv"
    by_row, sliced = compare(tmp_path, name, "direct", "cot", "task", columns={})
    by_task, _ = compare(tmp_path, name, "direct", "cot", "task")
    for gain in (by_row, by_task):
        assert gain.estimate == pytest.approx(0.2162, abs=5e-5)
        assert (gain.candidate_only, gain.baseline_only) == (1981, 573)
    assert sum(each.estimate < 0 for each in sliced.comparison.differences[1:]) == 6
    assert width(by_row) == pytest.approx(2 * 1.96 * 0.0073, rel=0.1)
    assert by_task.n_clusters == 27
    assert width(by_task) > 2 * 1.96 * 0.0439 > 5 * width(by_row)


def test_squad_imports_as_it_is(tmp_path):
    path = data("squad-systems/exact_match.csv")
    [run] = imported(tmp_path, path, columns={"group_id": "article"}).runs
    found = {n: (round(m.estimate * m.n_observed), m.n_missing) for n, m in metrics(run).items()}
    assert found == {
        "logreg": (411, 2),
        "match_lstm": (727, 0),
        "slqa": (859, 0),
        "rnet": (866, 0),
        "bert": (891, 0),
    }
    assert {metric.n_clusters for metric in run.metrics} == {48}


@pytest.mark.parametrize("group", [None, "article"])
def test_the_squad_near_tie_is_no_win_for_either(group, tmp_path):
    tie, result = compare(tmp_path, "squad-systems/exact_match.csv", "rnet", "slqa", group)
    assert tie.estimate == pytest.approx(-0.0059, abs=5e-5)
    assert (tie.candidate_only, tie.baseline_only) == (54, 61)
    assert (tie.better, tie.worse, result.exit_code) == (False, False, 3)


def test_the_small_squad_gain_is_found(tmp_path):
    gain, result = compare(tmp_path, "squad-systems/exact_match.csv", "slqa", "bert")
    assert gain.estimate == pytest.approx(0.0269, abs=5e-5)
    assert (gain.candidate_only, gain.baseline_only) == (105, 73)
    assert width(gain) == pytest.approx(2 * 1.96 * 0.0112, rel=0.15)
    assert result.exit_code == 0


def test_tau_pass_hat_k(tmp_path):
    entries = [
        {"id": f"pass^{k}", "type": "pass_hat_k", "criterion": "reward", "k": k}
        for k in range(1, 5)
    ]
    columns = {"case_id": "task_id", "replicate": "trial"}
    [run] = imported(
        tmp_path, data("tau-airline/rewards.csv"), columns=columns, metrics=entries
    ).runs
    found = metrics(run)
    assert [round(found[each["id"]].estimate, 3) for each in entries] == [
        0.420,
        0.273,
        0.220,
        0.200,
    ]
    # Four trials of 50 tasks are not 200 independent rows, whose standard error would be 0.0350.
    assert found["reward"].n_observed == 50
    assert width(found["reward"]) > 2 * 1.96 * 0.0522


def test_no_tau_trial_beats_another(tmp_path):
    rows = read("tau-airline/rewards.csv")
    trials = [
        "id,reward\n" + "".join(f"{r['task_id']},{r['reward']}\n" for r in rows if r["trial"] == t)
        for t in "0123"
    ]
    for other, passes in zip(trials[1:], (22, 20, 21), strict=True):
        [difference] = imported(tmp_path, trials[0], other).comparison.comparison.differences
        assert difference.estimate == pytest.approx((passes - 21) / 50)
        assert not (difference.better or difference.worse)
