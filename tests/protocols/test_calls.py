import asyncio
import random

import pytest

from sureval_protocols import RetryPolicy, RunContext, TransientError


@pytest.fixture
def waits(monkeypatch):
    asked = []

    async def sleep(seconds):
        asked.append(seconds)

    monkeypatch.setattr(asyncio, "sleep", sleep)
    return asked


def failing(*errors):
    left = list(errors)

    async def attempt():
        if left:
            raise left.pop(0)
        return "done"

    return attempt


async def test_four_attempts_with_growing_waits_that_leave_random_alone(waits):
    state = random.getstate()
    assert await RetryPolicy().run(failing(*[TransientError("busy")] * 3)) == "done"
    assert all(0 <= wait <= most for wait, most in zip(waits, [0.5, 1, 2], strict=True))
    assert random.getstate() == state
    with pytest.raises(TransientError):
        await RetryPolicy().run(failing(*[TransientError("busy")] * 4))


async def test_retry_after_is_the_least_wait(waits):
    await RetryPolicy().run(failing(TransientError("busy", retry_after=45)))
    assert waits == [45]


@pytest.mark.parametrize(
    "error",
    [KeyError(), TransientError("no", retryable=False), TransientError("no", retry_after=3600)],
)
async def test_other_failures_are_not_retried(waits, error):
    with pytest.raises(type(error)):
        await RetryPolicy().run(failing(error))
    assert waits == []


async def test_a_shared_resource_is_made_once_and_closed_with_the_run():
    class Client:
        closed = 0

        async def aclose(self):
            self.closed += 1

    async with RunContext() as context:
        client = context.shared("key", Client)
        assert context.shared("key", Client) is client and not client.closed
    assert client.closed == 1
