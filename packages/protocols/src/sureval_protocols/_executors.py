"""What a run needs of worker processes or a cluster: somewhere to have its requests answered."""

from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from typing import Protocol, runtime_checkable


class WorkerService(Protocol):
    """The run's representative on a worker. It can be pickled until its first request."""

    def answer(self, request: bytes) -> bytes:
        """Blocks until the reply is ready. Several threads may ask at once."""

    def close(self) -> None:
        """End whatever it started, requests in progress included."""


class WorkerPool(Protocol):
    """An executor's workers, for the length of one run."""

    @property
    def slots(self) -> int:
        """How many requests they can work on at once, as of now."""

    @property
    def batch_s(self) -> float:
        """The seconds of work that make a request worth sending. Quicker calls are batched."""

    async def ask(self, request: bytes) -> tuple[str, bytes]:
        """The name and reply of any one worker. A lost worker's request goes to another."""

    async def ask_all(self, request: bytes) -> Mapping[str, bytes]:
        """Every worker's reply, by its name."""


@runtime_checkable
class Executor(Protocol):
    """Where a run's systems and custom evaluators are called."""

    def open(self, service: WorkerService) -> AbstractAsyncContextManager[WorkerPool]:
        """Give the workers the service, and close it on each when the block is left.

        Workers that cannot be reached are a `ConfigError`; losing them all is `RunStopped`.
        """
