"""A service that is down ends a large run early, and never as a pass."""

import pytest

from support.runs import calls, floor, run
from sureval import RunStopped, TransientError, load_run


def failing(is_down, status=None):
    def answer(n):
        if is_down(n):
            raise TransientError("no answer", status=status)
        return "yes"

    return answer


def test_a_dead_service_stops_the_run():
    with pytest.raises(RunStopped, match="100 cases in a row"):
        run(failing(lambda n: n >= 500), 5000, policy=floor(0.01))
    assert load_run().gate.exit_code == 5
    assert calls(load_run()) < 1000


def test_scattered_failures_do_not_stop_it_when_the_rest_is_reused():
    for _ in range(2):
        assert run(failing(lambda n: n % 2), 300).metrics[0].n_missing == 150


def test_a_service_that_answers_with_errors_is_not_dead():
    assert run(failing(lambda _: True, 500), 150).metrics[0].n_missing == 150
